"""From a user's folders to the dataset that training and testing use."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo, is_photo
from insulator.datasets.record import Dataset, Record


def load_dataset(
    root: str | Path | Sequence[str | Path],
    *,
    rename: Mapping[str, str | None] | None = None,
    keep_split: bool = False,
    seed: int = 0,
) -> Dataset:
    classes: list[str] = []
    splits: dict[str, list[Record]] = {}
    for given in [root] if isinstance(root, str | Path) else root:
        folder = Path(given).absolute()
        if not (folder / "images").is_dir():
            raise InsulatorError(f"{given}: no dataset here")
        described = folder / "data.yaml"
        names = yaml.safe_load(described.read_text())["names"] if described.exists() else ["0", "1"]
        names = [(rename or {}).get(name, name) for name in names]
        classes += [name for name in dict.fromkeys(names) if name is not None and name not in classes]
        for path in filter(is_photo, sorted(folder.glob("images/*/*"))):
            photo = Photo(path)
            text = (folder / "labels" / path.parent.name / f"{path.stem}.txt").read_text()
            rows = np.array(text.split(), np.float32).reshape(-1, 5)
            rows = rows[[names[int(label)] is not None for label in rows[:, 0]]]
            boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2]).clip(0, 1)
            boxes *= np.array([photo.width, photo.height] * 2, np.float32)
            labels = np.array([classes.index(names[int(label)]) for label in rows[:, 0]], np.int64)
            splits.setdefault(path.parent.name, []).append(Record(path, photo.width, photo.height, boxes, labels))
    if "val" not in splits:
        splits["val"] = splits["train"][::5]
        del splits["train"][::5]
    return Dataset(tuple(classes), splits)
