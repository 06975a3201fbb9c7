"""From a public dataset's name to a folder that is ready to train on."""

from collections.abc import Sequence
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.datasets.findings import DatasetProblemsError, Finding
from insulator.datasets.get.download import discard, download
from insulator.datasets.get.sources import CLASSES, SOURCES, Source
from insulator.datasets.get.unpack import BadArchiveError, unpack
from insulator.datasets.read import read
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
        if archive is None and url is not None:
            download(url, downloaded)
        try:
            unpack(archive or downloaded, temporary / name)
        except BadArchiveError:
            if archive is None:
                discard(downloaded)  # or the next run would resume it
            raise
        notes = _prepare(source, temporary / name, out)
    (out / "CREDIT.md").write_text(credit(source), "utf-8")
    discard(downloaded)
    return notes


def credit(source: Source) -> str:
    return f"{source.title}\n\n- Credit: {source.credit}\n- Terms: {source.terms}\n- Source: {source.page}\n"


def _prepare(source: Source, unpacked: Path, out: Path) -> list[str]:
    reading = read(unpacked, source.rename, order=CLASSES)
    if problems := reading.findings.problems:
        publish(unpacked, out)  # as it came, for the user to mend
        raise DatasetProblemsError(_moved(problems, unpacked, out))
    dataset = resplit(reading, source.shares) if source.shares else reading.dataset()
    write_dataset(dataset, out, outputs=lambda record: [Output(record, record.path.name, Path.rename)])
    notes = [note.replace(f"{unpacked}", "(archive)") for note in dataset.notes]
    if source.shares:
        ratio = "/".join(f"{share:g}" for share in source.shares.values())
        notes.append(f"split {ratio} into {'/'.join(source.shares)}, with all copies of a photo kept together")
    return notes


def _moved(problems: Sequence[Finding], old: Path, new: Path) -> list[Finding]:
    return [problem._replace(file=new / problem.file.relative_to(old)) for problem in problems]
