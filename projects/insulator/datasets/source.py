"""Which photos a run trains and validates on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from insulator.core.errors import InsulatorError
from insulator.core.kinds import Count, Positive, Some, Text, Whole
from insulator.datasets.load import load_dataset
from insulator.datasets.record import Dataset, Record
from insulator.datasets.split import deal

# The packaged configs rename these classes of the public datasets. That another dataset lacks them is not worth a note.
_PUBLIC = ("defect", "pollution-flashover", "intact", "0", "1")

type _Fold = Annotated[tuple[Whole, Count], Meta(description="(k, n)")]


@dataclass(frozen=True)
class Source:
    """A config's `data_root` and `data`."""

    root: str | Sequence[str]
    rename: Mapping[Any, Text | None] | None = None  # old class name to new, or to None to drop the class
    keep_split: bool = False  # keep copies of held-out photos in train, and mark the results as leaky
    seed: Whole = 0  # of carved splits and folds; apart from the run's seed, so that all seeds are scored alike
    shares: Some[Positive] | None = None  # of the steps, for each dataset; your own `data_root` inherits none
    fold: _Fold | None = None  # (k, n): pool train and val, and validate on part k of n, counted from 0
    train_on_val: bool = False  # pool train and val, and do not validate; best.pth then has no thresholds

    def load(self) -> Dataset:
        dataset = load_dataset(
            self.root,
            rename=self.rename,
            keep_split=self.keep_split,
            seed=self.seed,
            optional=_PUBLIC,
            pooled=self.train_on_val or bool(self.fold),
        )
        pooled = dataset.splits["train"] + dataset.splits["val"]
        if self.train_on_val:
            if self.fold:
                raise InsulatorError("data.fold would do nothing, because data.train_on_val leaves nothing out")
            return replace(dataset, splits={**dataset.splits, "train": pooled, "val": []})
        if self.fold is None:
            return dataset
        index, count = self.fold
        if not 0 <= index < count or count < 2:
            raise InsulatorError(f"data.fold is {self.fold}: give (k, n), with n at least 2 and k from 0 to n - 1")
        # Each root is dealt alone, so its folds are the same whatever it is joined with.
        homes = self.homes(pooled)
        by_root = ([r for r, home in zip(pooled, homes, strict=True) if home == root] for root in np.unique(homes))
        held = [record for records in by_root for record in deal(records, [1] * count, seed=self.seed)[index]]
        held_out = set(held)
        return replace(
            dataset, splits={**dataset.splits, "train": [r for r in pooled if r not in held_out], "val": held}
        )

    @property
    def roots(self) -> list[str]:
        return [self.root] if isinstance(self.root, str) else list(self.root)

    def homes(self, records: Sequence[Record]) -> np.ndarray:
        """For each record, the index of the root that holds it."""
        roots = [(Path(root).absolute(), Path(root).resolve()) for root in self.roots]
        return np.argmax([[any(map(r.path.is_relative_to, forms)) for forms in roots] for r in records], axis=1)

    def weights(self, records: Sequence[Record]) -> np.ndarray:
        """How often to draw each record, relative to the others."""
        if self.shares is None or len(self.roots) == 1:
            return np.ones(len(records))
        if len(self.shares) != len(self.roots):
            raise InsulatorError(
                f"data.shares has {len(self.shares)} entries for {len(self.roots)} datasets: give one for each, or None"
            )
        homes = self.homes(records)
        return np.array(self.shares)[homes] / np.bincount(homes)[homes]
