"""Boxes written as YOLO and COCO labels, for datasets and for an inspection's pre-labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import yaml


class Labelled(Protocol):
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def boxes(self) -> np.ndarray: ...  # (N, 4): x1, y1, x2, y2 in the upright photo
    @property
    def labels(self) -> np.ndarray: ...  # (N,)


def yolo_text(photo: Labelled) -> str:
    corners = photo.boxes.astype(np.float64).reshape(-1, 2, 2) / (photo.width, photo.height)
    rows = np.hstack([corners.mean(axis=1), corners[:, 1] - corners[:, 0]])
    return "".join(
        f"{label} {x:.7f} {y:.7f} {w:.7f} {h:.7f}\n" for label, (x, y, w, h) in zip(photo.labels, rows, strict=True)
    )


def yolo_yaml(classes: Sequence[str], splits: Iterable[str], place: str = "images/{}") -> str:
    """The `data.yaml` of a dataset. `place`, with a split's name in its braces, says where that split's photos are."""
    places = {split: place.format(split) for split in splits}
    content = {**places, "names": dict(enumerate(classes))}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def coco_document(photos: Mapping[str, Labelled], classes: Sequence[str]) -> dict[str, Any]:
    """`photos` go by file name. Every identifier starts at 1."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, photo) in enumerate(photos.items(), 1):
        images.append({"id": number, "file_name": name, "width": photo.width, "height": photo.height})
        for (x1, y1, x2, y2), label in zip(photo.boxes.tolist(), photo.labels.tolist(), strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": label + 1,
                    "bbox": [round(value, 3) for value in (x1, y1, x2 - x1, y2 - y1)],
                    "area": round((x2 - x1) * (y2 - y1), 3),
                    "iscrowd": 0,
                    "segmentation": [],  # CVAT refuses a box without it
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}
