"""From a public dataset's name to a folder that is ready to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.datasets.get.download import discard, download
from insulator.datasets.get.sources import CLASSES, SOURCES, Source, listed_splits
from insulator.datasets.get.unpack import BadArchiveError, unpack
from insulator.datasets.read import read
from insulator.datasets.record import Dataset, Record
from insulator.datasets.remarks import DatasetProblemsError, Remark
from insulator.datasets.split import resplit
from insulator.datasets.write import Output, publish, staging, write_dataset


def fetch(name: str, out: Path, *, archive: Path | None = None, url: str | None = None) -> list[str]:
    """Leave the dataset in `out` in YOLO layout, credited, with the shipped model's class names. Returns notes."""
    source = SOURCES[name]
    url = url or source.url
    downloaded = out.resolve().with_name(f".{name}.download")
    if archive is not None and not archive.is_file():
        raise InsulatorError(f"{archive} is not a file")
    if archive is None and url is None:
        raise InsulatorError(
            f"{name} has no direct link. Download it from {source.page}, then run "
            f"`insulator data get {name} --archive FILE`"
        )
    with staging(out) as temporary:
        if listed_splits(name) and _apart(out).exists():
            raise InsulatorError(f"{_apart(out)} is in the way of the unlisted photos: move it, or give another --out")
        if archive is None and url is not None:
            download(url, downloaded)
        try:
            unpack(archive or downloaded, temporary / name)
        except BadArchiveError:
            if archive is None:
                discard(downloaded)  # or the next run would resume it
            raise
        notes = _prepare(name, temporary / name, out)
    discard(downloaded)
    return notes


def credit(source: Source) -> str:
    return f"{source.title}\n\n- Credit: {source.credit}\n- Terms: {source.terms}\n- Source: {source.page}\n"


def _prepare(name: str, unpacked: Path, out: Path) -> list[str]:
    source, lists = SOURCES[name], listed_splits(name)
    reading = read(unpacked, source.rename, order=CLASSES)
    if problems := reading.remarks.problems:
        publish(unpacked, out)  # as it came, for the user to mend
        raise DatasetProblemsError(_moved(problems, unpacked, out))
    dataset = reading.dataset()
    notes = [note.replace(f"{unpacked}", "(archive)") for note in dataset.notes]
    splits, unlisted = _by_lists(dataset, lists)
    if splits:
        dataset = replace(dataset, splits=splits)
        notes.append(_fidelity(splits, lists))
        if unlisted:
            _write(replace(dataset, splits={"train": unlisted}), _apart(out), source)
            notes.append(f"{len(unlisted):,} files that the lists do not name are set apart in {_apart(out)}")
    elif source.shares:
        dataset = resplit(reading, source.shares)
        ratio = "/".join(f"{share:g}" for share in source.shares.values())
        notes.append(
            f"no photo has its published name, so these are not the splits behind this project's figures: "
            f"split {ratio} into {'/'.join(source.shares)}, with all copies of a photo kept together"
        )
    _write(dataset, out, source)
    return notes


def _by_lists(dataset: Dataset, lists: dict[str, list[str]]) -> tuple[dict[str, list[Record]], list[Record]]:
    """The listed photos by split, and all the others. A name that stands twice is taken once."""
    records = [record for records in dataset.splits.values() for record in records]
    named = {record.path.name: record for record in reversed(records)}
    splits = {split: [named[name] for name in names if name in named] for split, names in lists.items()}
    taken = {record for records in splits.values() for record in records}
    return {split: each for split, each in splits.items() if each}, [each for each in records if each not in taken]


def _fidelity(splits: dict[str, list[Record]], lists: dict[str, list[str]]) -> str:
    present = {record.path.name for records in splits.values() for record in records}
    if absent := [name for names in lists.values() for name in names if name not in present]:
        return (
            f"the archive lacks {len(absent)} of the {len(absent) + len(present)} listed photos, such as {absent[0]}, "
            "so scores on it cannot be compared with this project's figures"
        )
    return "these are the splits behind this project's figures"


def _apart(out: Path) -> Path:
    """Beside the dataset, since a reader would take labelled photos inside it for training photos."""
    return out.resolve().with_name(f"{out.resolve().name}-unlisted")


def _write(dataset: Dataset, out: Path, source: Source) -> None:
    write_dataset(dataset, out, outputs=lambda record: [Output(record, record.path.name, Path.rename)])
    (out / "CREDIT.md").write_text(credit(source), "utf-8")


def _moved(problems: Sequence[Remark], old: Path, new: Path) -> list[Remark]:
    return [problem._replace(file=new / problem.file.relative_to(old)) for problem in problems]
