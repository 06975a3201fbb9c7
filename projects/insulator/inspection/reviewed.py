"""The reviewed photos as a dataset for fine-tuning."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.core.labels import yolo_yaml
from insulator.inspection.flight import Flight
from insulator.inspection.records import Shot
from insulator.inspection.reports.labels import unique_stems, write_yolo_label
from insulator.inspection.reports.rows import VerdictLookup
from insulator.inspection.video import sample_frames

_LONGEST_NAME = 80  # characters, of three bytes at most in most scripts, where file systems allow 255 bytes


def reviewed_shots(flight: Flight) -> list[Shot]:
    """Those whose every defect has a verdict: an unjudged box can be taught neither as a defect nor as background."""
    verdict_of, string_class = VerdictLookup(flight), flight.settings.string_class
    with_findings = {finding.shot.name for finding in flight.findings}
    shots = [
        shot
        for shot in flight.shots
        if shot.name in with_findings and all(verdict_of(shot, box) for box in shot.boxes if box.label != string_class)
    ]
    for shot in shots:
        if not flight.path_of(shot).is_file():
            raise InsulatorError(
                f"{flight.path_of(shot)} is gone, so the reports have the verdicts but the dataset was not written. "
                "Put the photos back, or run `insulator inspect` on their new place with the same --out, and repeat"
            )
    return shots


def write_dataset(flight: Flight, shots: Sequence[Shot], folder: Path) -> None:
    """YOLO layout. The labels are the model's strings and the confirmed defects."""
    images, labels = folder / "images" / "train", folder / "labels" / "train"
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    (folder / "data.yaml").write_text(yolo_yaml(list(flight.settings.thresholds), ["train"]), encoding="utf-8")
    verdict_of = VerdictLookup(flight)
    frames: dict[Path, dict[int, Path]] = defaultdict(dict)
    names = (shot.name.replace("/", "_")[-_LONGEST_NAME:].lstrip(".") for shot in shots)
    for shot, stem in zip(shots, unique_stems(names), strict=True):
        write_yolo_label(labels / f"{stem}.txt", shot, flight, verdict_of)
        source = flight.path_of(shot)
        if shot.frame is None:
            shutil.copyfile(source, images / f"{stem}{source.suffix}")
        else:
            frames[source][shot.frame] = images / f"{stem}.jpg"
    for video, wanted in frames.items():
        for frame in sample_frames(video, flight.settings.frame_interval):
            if frame.index in wanted:
                Image.fromarray(frame.pixels).save(wanted.pop(frame.index), quality=95)
            if not wanted:
                break
