"""A new run never overwrites an old one."""

from pathlib import Path

import pytest
from filelock import FileLock

from insulator.engine.workdir import choose_work_dir


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new(name):
    return choose_work_dir(None, name, resume=False).name


def resumed(name):
    return choose_work_dir(None, name, resume=True).name


def test_runs_are_numbered_and_the_latest_is_resumed():
    assert [new("a") for _ in range(11)] == ["a", *(f"a_{number}" for number in range(2, 12))]
    assert (resumed("a"), resumed("b")) == ("a_11", "b")


def test_a_config_never_takes_the_folder_of_one_with_a_longer_name():
    assert [new(name) for name in ("yolov5s", "yolov5s_2", "yolov5s_640")] == ["yolov5s", "yolov5s_2", "yolov5s_640"]
    assert resumed("yolov5s") == "yolov5s"
    assert (new("yolov5s"), resumed("yolov5s")) == ("yolov5s_3", "yolov5s_3")
    assert (resumed("yolov5s_3"), resumed("yolov5s_2")) == ("yolov5s_3_2", "yolov5s_2")


def test_the_same_command_twice_makes_two_runs(train, run_in):
    train(None, "epochs=1")
    first = run_in("work_dirs/tiny").files()
    train(None, "epochs=1")
    assert run_in("work_dirs/tiny").files() == first
    assert [len(list(Path("work_dirs", name).glob("*/*.log"))) for name in ("tiny", "tiny_2")] == [1, 1]


def test_a_folder_with_a_run_is_refused(command, refusal, finished):
    before = finished.files()
    assert "holds a run already" in refusal(command(finished.folder))
    assert finished.files() == before


def test_best_is_kept_when_last_was_deleted(command, refusal, finished):
    (finished / "last.pth").unlink()
    assert "would replace its best.pth" in refusal(command(finished.folder, "--resume"))


def test_a_users_own_config_py_is_kept(command, refusal, child, tmp_path):
    config = child("", name="config")
    assert "would replace" in refusal(command(tmp_path, config=config))
    assert config.read_text().startswith("_base_")


def test_two_runs_cannot_share_a_folder(command, refusal, finished):
    with FileLock(finished / ".lock"):
        assert "another run is writing" in refusal(command(finished.folder, "--resume"))
