import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.datasets.load import load_dataset
from insulator.datasets.record import Record
from insulator.datasets.split import deal
from insulator.datasets.synthetic import write_scenes


def stems(dataset):
    return {split: sorted(record.path.stem for record in records) for split, records in dataset.splits.items()}


def add_twin(build, of, stem):
    build.yolo(stem)
    flipped = Image.open(build.path(f"images/{of}.jpg")).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    flipped.save(build.path(f"images/{stem}.jpg"))


@pytest.fixture
def leaking(build):
    for stem in ("train/a", "train/b", "val/v", "test/t"):
        build.yolo(stem)
    for of, stem in (("val/v", "train/x"), ("test/t", "train/y"), ("test/t", "val/z"), ("train/a", "train/a2")):
        add_twin(build, of, stem)
    return build.root


def test_twins_of_held_out_photos_are_left_out(leaking):
    dataset = load_dataset(leaking)
    assert stems(dataset) == {"train": ["a", "a2", "b"], "val": ["v"], "test": ["t"]}
    assert not dataset.leaky
    assert [note[:19] for note in dataset.notes] == ["1 of 2 val photos a", "2 of 5 train photos"]


def test_a_kept_split_is_marked_only_if_it_leaks(leaking):
    dataset = load_dataset(leaking, keep_split=True)
    assert stems(dataset) == {"train": ["a", "a2", "b", "x", "y"], "val": ["v", "z"], "test": ["t"]}
    assert dataset.leaky
    for stem in ("train/x", "train/y", "val/z"):
        (leaking / f"images/{stem}.jpg").unlink()
        (leaking / f"labels/{stem}.txt").unlink()
    assert not load_dataset(leaking, keep_split=True).leaky


def test_validation_is_carved_from_train_by_seed_alone(build, tmp_path):
    for index in range(20):
        build.yolo(f"train/{index}")
        add_twin(build, f"train/{index}", f"train/{index}h")
    build.yolo("test/t")
    split = stems(load_dataset(build.root))
    assert (len(split["train"]), len(split["val"]), split["test"]) == (34, 6, ["t"])
    assert len({stem.rstrip("h") for stem in split["val"]}) == 3
    assert stems(load_dataset(shutil.copytree(build.root, tmp_path / "moved"))) == split
    assert stems(load_dataset(build.root, seed=1)) != split


def test_validating_on_the_training_folder_becomes_a_real_split(build):
    for index in range(7):
        build.yolo(f"all/{index}")
    build.text("data.yaml", "train: images/all\nval: images/all\nnames: [a]")
    split = stems(load_dataset(build.root))
    assert (sorted(split["train"] + split["val"]), len(split["val"])) == (list("0123456"), 1)


def test_classes_are_joined_renamed_and_dropped_by_name(build, tmp_path):
    scenes = write_scenes(tmp_path / "scenes", counts={"train": 3, "val": 2})
    build.text("classes.txt", "bird\ndefect\ncrack\nnest")
    for stem in "ab":
        build.yolo(stem, "".join(f"{label} 0.{label + 1} 0.5 0.1 0.1\n" for label in range(4)))
    dataset = load_dataset([scenes, build.root], rename={"bird": None, "defect": "broken", "crack": "broken", 7: "x"})
    assert dataset.classes == ("insulator", "broken", "nest")
    assert [len(records) for records in dataset.splits.values()] == [4, 3]
    assert dataset.splits["train"][-1].labels.tolist() == [1, 1, 2]
    assert dataset.splits["train"][-1].boxes[:, 0] == pytest.approx([15, 25, 35])
    assert "no class '7'" in dataset.notes[0]
    assert "'bird' were dropped" in dataset.notes[1]


def test_what_cannot_be_trained_on_says_why(build):
    with pytest.raises(InsulatorError, match="run `insulator data get cplid`"):
        load_dataset(build.root / "cplid")
    build.yolo("test/t")
    with pytest.raises(InsulatorError, match="no train split"):
        load_dataset(build.root)
    add_twin(build, "test/t", "train/a")
    with pytest.raises(InsulatorError, match="is a copy of a test photo"):
        load_dataset(build.root)
    with pytest.raises(InsulatorError, match="two different labelled photos"):
        load_dataset(build.root, keep_split=True)
    with pytest.raises(InsulatorError, match="no box is left"):
        load_dataset(build.root, rename={"0": None})


def test_loading_needs_no_torch():
    code = "import sys, insulator.datasets.load; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def records_of(labels):
    return [
        Record(Path(str(index)), 9, 9, np.zeros((len(of_photo), 4)), np.array(of_photo, np.int64))
        for index, of_photo in enumerate(labels)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_each_class_is_dealt_in_proportion(seed):
    records = records_of([[0]] * 140 + [[0, 1]] * 40 + [[0, 2, 2]] * 10 + [[]] * 10)
    parts = deal(records, (7, 1, 2), seed=seed, groups={record.path: int(record.path.name) for record in records})
    assert [len(part) for part in parts] == [140, 20, 40]
    for label, expected in ((1, [28, 4, 8]), (2, [7, 1, 2])):
        assert [sum(label in record.labels for record in part) for part in parts] == expected


@given(st.lists(st.tuples(st.integers(0, 12), st.lists(st.integers(0, 2), max_size=3)), max_size=40), st.integers(0, 9))
def test_dealing_loses_nothing_and_parts_no_copies(photos, seed):
    photos = [(0, []), (1, []), (2, []), *photos]
    records = records_of([labels for _, labels in photos])
    groups = {record.path: group for record, (group, _) in zip(records, photos, strict=True)}
    parts = deal(records, (70, 15, 15), seed=seed, groups=groups)
    assert all(parts)
    assert sorted(record.path for part in parts for record in part) == sorted(groups)
    assert sum(len({groups[record.path] for record in part}) for part in parts) == len(set(groups.values()))


def test_roboflows_versions_of_a_photo_stay_together_unless_all_have_one_name():
    def sources_by_part(names):
        paths = [Path(f"{name}_jpg.rf.{index:032x}.jpg") for index, name in enumerate(names)]
        records = [Record(path, 9, 9, np.float32([[1, 1, 5, 5]]), np.array([0])) for path in paths]
        parts = deal(records, (1, 1), groups={path: index for index, path in enumerate(paths)})
        return [[record.path.name.partition("_")[0] for record in part] for part in parts]

    first, second = sources_by_part([*range(10)] * 3)
    assert (len(first), len(second), set(first) & set(second)) == (15, 15, set())
    assert sources_by_part(["image"] * 8) == [["image"] * 4] * 2
