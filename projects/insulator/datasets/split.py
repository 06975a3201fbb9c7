"""Dealing photos into parts that share no copies and hold each class in proportion."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.datasets.leaks.survey import survey
from insulator.datasets.read import Reading
from insulator.datasets.record import Dataset, Record
from insulator.datasets.remarks import Remarks

_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9A-Za-z]{20,}")  # the uploaded photo's name, and a hash for each version
_MOST_VERSIONS = 50  # a name that more files share, such as "image", tells nothing


def copy_groups(records: Sequence[Record]) -> dict[Path, int]:
    """A number for each photo, the same for all copies of it."""
    remarks = Remarks()
    photos = survey((record.path for record in records), remarks)
    remarks.stop_on_problems()
    return {path: photo.group for path, photo in photos.items()}


def resplit(reading: Reading, shares: Mapping[str, float], seed: int = 0) -> Dataset:
    """Pool all photos, whatever split they were in, and deal them anew."""
    reading.remarks.stop_on_problems()
    pooled = {record.path: record for records in reading.splits.values() for record in records}
    parts = deal(list(pooled.values()), list(shares.values()), seed=seed, groups=reading.groups)
    for split, records in zip(shares, parts, strict=True):
        if not any(len(record.labels) for record in records):
            raise InsulatorError(f"there are too few labelled photos to give the {split} split one")
    return reading.dataset(dict(zip(shares, parts, strict=True)))


def deal(
    records: Sequence[Record], shares: Sequence[float], *, seed: int = 0, groups: Mapping[Path, int] | None = None
) -> list[list[Record]]:
    """One part for each share, none of them empty. Equal shares give the folds of a cross-validation.

    This is iterative stratification (Sechidis et al., 2011) over groups of copies: the groups with the rarest class go
    first, each to the part that is furthest from its share of that class.
    """
    groups = _with_versions(records, copy_groups(records) if groups is None else groups)
    members = defaultdict(list)
    for record in records:
        members[groups[record.path]].append(record)
    if len(members) < len(shares):
        raise InsulatorError(f"{len(shares)} splits need {len(shares)} different photos, but there are {len(members)}")
    counts = np.zeros((len(members), 2 + max(record.labels.max(initial=0) for record in records)))
    for row, copies in zip(counts, members.values(), strict=True):  # photos with each class, then all photos
        for record in copies:
            row[np.append(record.labels, -1)] += 1
    parts = _assign(counts, np.array(shares) / sum(shares), np.random.default_rng(seed))
    part_of = dict(zip(members, parts.tolist(), strict=True))
    return [[record for record in records if part_of[groups[record.path]] == part] for part in range(len(shares))]


def _with_versions(records: Sequence[Record], groups: Mapping[Path, int]) -> dict[Path, int]:
    """Roboflow's cropped and rotated versions of a photo do not look like copies, but their names tell."""
    numbers, versions = np.array([groups[record.path] for record in records]), defaultdict(list)
    for index, record in enumerate(records):
        if named := _ROBOFLOW.fullmatch(record.path.stem):
            versions[named[1]].append(index)
    for indices in versions.values():
        if 1 < len(indices) <= min(_MOST_VERSIONS, len(records) / 2):
            numbers[np.isin(numbers, numbers[indices])] = numbers[indices[0]]
    return dict(zip((record.path for record in records), numbers.tolist(), strict=True))


def _assign(counts: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    totals = counts.sum(0)
    rarest = np.where(counts > 0, totals, np.inf).argmin(1)
    order = rng.permutation(len(counts))
    order = order[np.argsort(totals[rarest[order]], kind="stable")]
    held = np.zeros((len(shares), counts.shape[1]))
    parts = np.zeros(len(counts), int)
    for group in order:
        column = rarest[group]
        # Sainte-Laguë's quotient keeps the parts in proportion at every step, so that large groups favour none.
        fullness = (held[:, column] + counts[group, column] / 2) / shares
        parts[group] = np.lexsort((held[:, -1] / shares, fullness.round(6)))[0]
        held[parts[group]] += counts[group]
    # With very few photos a part may have no box, or no photo: it takes a group from the part with the most.
    for wanted in (counts[:, :-1].any(1), np.ones(len(counts), bool)):
        for part in range(len(shares)):
            sizes = np.bincount(parts[wanted], minlength=len(shares))
            if not sizes[part] and sizes.max() > 1:
                parts[order[(wanted & (parts == sizes.argmax()))[order]][-1]] = part
    return parts
