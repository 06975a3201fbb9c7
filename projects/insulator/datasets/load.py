"""From a user's folders to the dataset that training and testing use: with a validation split, and with no leak."""

from collections.abc import Sequence
from dataclasses import replace

from insulator.core.errors import InsulatorError
from insulator.datasets.read import Reading, Rename, Roots, read
from insulator.datasets.record import Dataset, Record
from insulator.datasets.split import deal

VAL_SHARE = 0.15


def load_dataset(
    root: Roots,
    *,
    rename: Rename | None = None,
    keep_split: bool = False,
    seed: int = 0,
    optional: Sequence[str] = (),
    pooled: bool = False,
) -> Dataset:
    """Read and join datasets. The result always has "train" and "val", and "test" is never changed.

    `rename` maps a class to its new name, or to None to drop it. `keep_split` leaves copies of held-out photos where
    they are. `seed` chooses the validation photos of a dataset that has none. `optional` is as for `read`.
    `pooled` says that the caller will join train and val again.
    """
    reading = read(root, rename, optional=optional)
    reading.remarks.stop_on_problems()
    if "train" not in reading.splits:
        raise InsulatorError(f"{root} has no train split: `insulator data split` makes one")
    train, val, test = (reading.splits.get(split, []) for split in ("train", "val", "test"))
    notes = []

    def without_twins(name: str, records: list[Record], held_out: str, others: list[Record]) -> list[Record]:
        kept = records if keep_split else _without_copies(records, others, reading)
        if len(kept) < len(records):
            notes.append(
                f"{len(records) - len(kept):,} of {len(records):,} {name} photos are copies of {held_out} photos and "
                f"were left out; `insulator data check` lists them"
            )
        return kept

    val = without_twins("val", val, "test", test)
    unsplit = {record for part in reading.parts if "val" not in part or not val for record in part.get("train", ())}
    if keep_split or _has_boxes(_without_copies(train, val + test, reading)) or not val:
        train = without_twins("train", train, "val or test", val + test)
    else:
        notes.append("every train photo is a copy of a held-out one, so train and val were pooled and split again")
        both = list({record.path: record for record in train + val}.values())
        train, val = without_twins("train", both, "test", test), []
        unsplit = set(train)
    if not _has_boxes(train):
        raise InsulatorError(
            f"every labelled train photo of {root} is a copy of a test photo: `insulator data split` makes an honest "
            "split, and data.keep_split=True keeps this one"
        )
    if carved := _carve([record for record in train if record in unsplit], reading, seed, needed=not val):
        notes += [] if pooled else [f"{len(carved):,} train photos were set aside for validation (seed {seed})"]
        train, val = _without_copies(train, carved, reading), val + carved
    dataset = reading.dataset({"train": train, "val": val} | ({"test": test} if test else {}))
    if dataset.leaky:
        notes.append("the splits share copies of photos and were kept, so scores are inflated")
    return replace(dataset, notes=dataset.notes + tuple(notes))


def _has_boxes(records: Sequence[Record]) -> bool:
    return any(len(record.labels) for record in records)


def _without_copies(records: Sequence[Record], others: Sequence[Record], reading: Reading) -> list[Record]:
    taken = {reading.groups[record.path] for record in others}
    return [record for record in records if reading.groups[record.path] not in taken]


def _carve(records: list[Record], reading: Reading, seed: int, *, needed: bool) -> list[Record]:
    if len({reading.groups[record.path] for record in records if len(record.labels)}) >= 2:
        return deal(records, (1 - VAL_SHARE, VAL_SHARE), seed=seed, groups=reading.groups)[1]
    if needed:
        raise InsulatorError("training needs two different labelled photos, one of them for validation")
    return []
