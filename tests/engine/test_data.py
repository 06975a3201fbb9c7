"""The cache, the sampler, and which photos a run is given."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulator.core.errors import InsulatorError
from insulator.datasets.batches import sampler
from insulator.datasets.batches.photos import PixelCache
from insulator.datasets.source import Source
from insulator.datasets.synthetic import write_scenes


class Weighted(SimpleNamespace):
    def __len__(self):
        return len(self.weights)


def draws(weights, batch_size, epoch=0, seed=0):
    drawn = sampler.FullBatchSampler(Weighted(weights=np.array(weights, float)), batch_size, seed)
    drawn.set_epoch(epoch)
    return list(drawn)


@pytest.fixture(scope="module")
def more_scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("more"), counts={"train": 21, "val": 3}, size=(128, 96), seed=1)


def test_the_cache_decodes_once_and_spills_past_its_budget_with_equal_pixels(tmp_path):
    photos = [np.random.default_rng(n).integers(256, size=(10 + n, 10, 3), dtype="u1")[:, ::-1] for n in range(6)]
    decoded = []
    cache = PixelCache(lambda index: decoded.append(index) or photos[index], 700, tmp_path)
    for index in (0, 1, 2, 3, 2, 4, 5, 3, 0, 5, 4, 1):
        np.testing.assert_array_equal(cache[index], photos[index])
    assert decoded == [0, 1, 2, 3, 4, 5]
    assert [cache[index] is cache[index] for index in range(6)] == [True] * 2 + [False] * 4  # 300 + 330 bytes fit
    assert list(tmp_path.iterdir()) == []


def test_a_run_with_no_memory_for_the_cache_is_the_same_run(train, unbroken, tmp_path):
    train(tmp_path, "cache_gb=0").assert_equals(unbroken)


@given(st.lists(st.floats(0.01, 10), min_size=1, max_size=40), st.integers(1, 16), st.integers(0, 9))
def test_batches_are_full_and_each_photo_comes_as_often_as_its_share(weights, batch_size, epoch):
    drawn = Counter(draw.item for draw in draws(weights, batch_size, epoch))
    assert drawn.total() % batch_size == 0
    assert 0 <= drawn.total() - len(weights) < batch_size
    for item, weight in enumerate(weights):
        assert abs(drawn[item] - drawn.total() * weight / sum(weights)) <= 1


def test_an_epoch_shows_every_photo_in_an_order_of_its_seed_and_number():
    orders = [[draw.item for draw in draws([1] * 20, 4, *key)] for key in ((0, 0), (0, 0), (1, 0), (0, 1))]
    assert all(sorted(order) == list(range(20)) for order in orders)
    assert orders[0] == orders[1] and orders[0] not in orders[2:]


def test_processes_divide_what_one_would_draw(monkeypatch):
    alone, parts = draws([1] * 22, 6), []
    for rank in range(3):
        monkeypatch.setattr(sampler, "get_dist_info", lambda rank=rank: (rank, 3))
        parts.append(draws([1] * 22, 2))
    assert parts == [[draw._replace(serial=n) for n, draw in enumerate(alone[rank::3])] for rank in range(3)]


def test_shares_divide_the_steps_between_datasets(scenes, more_scenes):
    source = Source([str(scenes), str(more_scenes)], shares=[3, 1])
    records = source.load().splits["train"]
    drawn = [draw.item for epoch in range(50) for draw in draws(source.weights(records), 4, epoch)]
    assert np.mean([records[item].path.is_relative_to(scenes) for item in drawn]) == pytest.approx(0.75, abs=0.02)
    with pytest.raises(InsulatorError, match="3 entries for 2 datasets"):
        Source(source.root, shares=[1, 1, 1]).weights(records)


def paths(dataset, *splits):
    return sorted(record.path for split in splits for record in dataset.splits[split])


def test_folds_partition_train_and_val_and_leave_test_alone(scenes, more_scenes):
    roots = [str(scenes), str(more_scenes)]
    whole, folds = Source(roots).load(), [Source(roots, fold=(k, 3)).load() for k in range(3)]
    assert sorted(path for fold in folds for path in paths(fold, "val")) == paths(whole, "train", "val")
    for k, fold in enumerate(folds):
        assert paths(fold, "train", "val") == paths(whole, "train", "val")
        assert paths(fold, "test") == paths(whole, "test")
        own = [path for path in paths(fold, "val") if path.is_relative_to(scenes)]
        assert own == paths(Source(str(scenes), fold=(k, 3)).load(), "val")


def test_train_on_val_pools_them_and_takes_no_fold(scenes):
    pooled = Source(str(scenes), train_on_val=True).load()
    assert (paths(pooled, "train"), paths(pooled, "val")) == (paths(Source(str(scenes)).load(), "train", "val"), [])
    with pytest.raises(InsulatorError, match="would do nothing"):
        Source(str(scenes), train_on_val=True, fold=(0, 2)).load()
