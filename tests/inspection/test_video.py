"""All videos here are synthetic."""

import json

import cv2
import numpy as np
import pytest

from insulator.core.photo import Photo
from insulator.inspection import Box, Shot, inspect, review
from insulator.inspection.examine import Examiner
from insulator.inspection.journal import Journal
from insulator.inspection.tracking import Tracker
from insulator.inspection.video import sample_frames


def texture(seed, width, height=240):
    grey = np.random.default_rng(seed).integers(40, 200, (height // 4, width // 4), np.uint8)
    return np.dstack([cv2.resize(grey, (width, height), interpolation=cv2.INTER_CUBIC)] * 3)


def fly_past():
    """4 s along two strings, each with a broken disc. The picture moves by twice a disc's width between samples."""
    ground = texture(0, 960)
    for left in (150, 640):
        ground[100:140, left : left + 120] = (0, 0, 230)
        ground[108:132, left + 40 : left + 72] = (220, 0, 0)
    return [ground[:, 8 * index : 8 * index + 320] for index in range(80)]


@pytest.fixture
def video(tmp_path, film):
    path = film(tmp_path / "Flüge/DJI_0001.MP4", fly_past())
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{1},000\n[latitude: 47.00{0}] [longitude: 8.0]\n\n"
    path.with_suffix(".SRT").write_text("".join(cue.format(second, second + 1) for second in range(4)))
    return path


def test_each_defect_is_one_finding_with_the_position_of_its_frame(tmp_path, model, video):
    flight = inspect(video.parent, tmp_path / "out", model=model)
    assert [shot.seconds for shot in flight.shots] == [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5]
    assert [finding.sightings for finding in flight.findings] == [3, 3]
    for finding in flight.findings:
        assert finding.shot.capture.drone == (47 + int(finding.shot.seconds) / 1000, 8)
    assert len(list(flight.folder.rglob("*.jpg"))) == 2
    assert not flight.not_inspected


def test_one_verdict_covers_every_sighting_and_the_frame_joins_the_dataset(tmp_path, model, video):
    first, second = inspect(video, tmp_path / "out", model=model).findings
    (tmp_path / "v.json").write_text(json.dumps({"version": 1, "verdicts": {first.id: "rejected"}}))
    review(tmp_path / "out", tmp_path / "v.json")
    detections = json.loads((tmp_path / "out/detections.json").read_text())
    assert [each["track"] for each in detections if each["label"] == "broken"] == [second.box.track] * 3
    (frame,) = tmp_path.glob("out/reviewed/images/train/*")
    assert np.abs(Photo(frame).pixels().astype(int) - fly_past()[first.shot.frame]).mean() < 6


def test_a_video_resumes_without_detecting_a_frame_twice(tmp_path, model, video, monkeypatch):
    detected, add, frame = [], Journal.add, Examiner.frame
    monkeypatch.setattr(Examiner, "frame", lambda *given: detected.append(given[2].index) or frame(*given))

    def add_and_interrupt(journal, shot):
        add(journal, shot)
        if shot.frame == 10:
            monkeypatch.setattr(Journal, "add", add)
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "add", add_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        inspect(video, tmp_path / "out", model=model, workers=1)
    resumed = inspect(video, tmp_path / "out", model=model, workers=1)
    assert detected == list(range(0, 80, 10))
    assert resumed.findings == inspect(video, tmp_path / "whole", model=model, workers=1).findings


def test_a_cut_off_video_keeps_its_frames_and_is_listed(tmp_path, model, film):
    for name, codec in (("a.avi", "MJPG"), ("b.mp4", "mp4v")):
        path = film(tmp_path / "in" / name, fly_past(), codec)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    flight = inspect(tmp_path / "in", tmp_path / "out", model=model)
    assert [(shot.file, shot.problem[:9]) for shot in flight.skipped] == [
        ("a.avi", "truncated"),
        ("b.mp4", "not a vid"),
    ]
    assert len(flight.findings) == 1


def tracks(path, boxes_at):
    tracker, found = Tracker("insulator"), []
    for frame in sample_frames(path, 0.5):
        boxes = tuple(Box("broken", 0.9, corners) for corners in boxes_at(frame.index))
        shot = tracker.follow(Shot("a", frame.index, frame.seconds, 320, 240, boxes=boxes), frame.motion)
        found.append([box.track for box in shot.boxes])
    return found


def test_neighbours_on_a_near_string_keep_apart_through_a_miss(tmp_path, film):
    """The ground stands still while the string moves by the gap between its two defects from sample to sample."""
    frames = [texture(0, 320) for _ in range(41)]
    for index, frame in enumerate(frames):
        frame[90:150, 10 + 4 * index : 138 + 4 * index] = texture(1, 128, 60)

    def boxes_at(index):
        return [] if index == 20 else [(x + 4 * index, 110, x + 4 * index + 20, 130) for x in (45, 85)]

    assert tracks(film(tmp_path / "a.mp4", frames), boxes_at) == [[0, 1], [0, 1], [], [0, 1], [0, 1]]


def test_a_cut_to_another_scene_starts_a_new_finding(tmp_path, film):
    path = film(tmp_path / "a.mp4", [texture(index // 15, 320) for index in range(30)])
    assert tracks(path, lambda index: [(100, 100, 200, 200)]) == [[0], [0], [1]]
