"""All videos here are synthetic."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from insulator.core.photo import Photo
from insulator.inspection import Box, Shot, inspect, review
from insulator.inspection.defects import Tracker
from insulator.inspection.looking import Looker
from insulator.inspection.media import sample_frames
from insulator.inspection.store import Journal


def texture(seed, width, height=240):
    grey = np.random.default_rng(seed).integers(40, 200, (height // 4, width // 4), np.uint8)
    return np.dstack([cv2.resize(grey, (width, height), interpolation=cv2.INTER_CUBIC)] * 3)


def fly_past():
    """4 s along two strings, each with a broken disc. The picture moves by twice a disc's width between samples."""
    ground = texture(0, 960)
    for left in (150, 640):
        ground[100:140, left : left + 120] = (0, 0, 230)
        ground[100:140, left : left + 120, :2] = 70 * ((np.indices((40, 120, 1)) // 8).sum(0) % 2)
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
    assert len(list(flight.folder.rglob("*_.jpg"))) == 8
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
    detected, add, frame = [], Journal.add, Looker.frame
    monkeypatch.setattr(Looker, "frame", lambda *given: detected.append(given[2].index) or frame(*given))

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
    tracker, found = Tracker(["broken"]), []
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


def encode(path, times, codec="mpeg4", *, sound=0, rotation=0):
    """A frame at each of `times`, and so many seconds of silence."""
    with av.open(path, "w") as media:
        video = media.add_stream(codec, rate=25, width=320, height=240, time_base=Fraction(1, 25))
        if rotation:
            video.set_display_rotation(rotation)
        audio = sound and media.add_stream("pcm_s16le", rate=8000, layout="mono")
        pixels = np.ascontiguousarray(fly_past()[0])
        for seconds in times:
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = round(seconds * 25), Fraction(1, 25)
            media.mux(video.encode(frame))
        media.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            media.mux(audio.encode(silence))
    return path


STEADY, UNEVEN = np.arange(50) / 25, [*np.arange(25) / 25, 1, 1.52]


@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("uneven.mp4", UNEVEN, {}),
        ("uneven.webm", UNEVEN, {"codec": "libvpx"}),
        ("longer sound.mkv", STEADY, {"sound": 6}),
        ("stream.ts", STEADY + 9, {"codec": "mpeg2video"}),
        ("old.mpg", STEADY, {"codec": "mpeg2video"}),
        ("turned.mp4", STEADY, {"rotation": 90}),
    ],
)
def test_a_video_is_sampled_by_its_own_clock(tmp_path, model, name, times, options):
    flight = inspect(encode(tmp_path / name, times, **options), tmp_path / "out", model=model, formats=[])
    assert not flight.skipped
    assert [shot.seconds for shot in flight.shots] == pytest.approx([0, 0.5, 1, 1.5], abs=0.03)
    assert (flight.shots[0].width, len(flight.findings)) == (240 if "rotation" in options else 320, 1)
    review(flight.folder)  # it goes back to the video for the pictures
    assert len(list(flight.folder.glob("report_files/*/*_.jpg"))) == 4


def test_a_verdict_keeps_its_frame_at_another_interval(tmp_path, model, video):
    first, _ = inspect(video, tmp_path / "out", model=model, frame_interval=0.35, score=0.3).findings
    (tmp_path / "v.json").write_text(json.dumps({"version": 1, "verdicts": {first.id: "confirmed"}}))
    review(tmp_path / "out", tmp_path / "v.json")
    again = inspect(video, tmp_path / "out", model=model, frame_interval=0.9)
    assert [(each.shot.frame, each.verdict) for each in again.findings][:1] == [(first.shot.frame, "confirmed")]
    assert len(again.findings) == 2


AUTEL = "1\n00:00:00,000 --> 00:00:09,000\nHOME(E: 8.5, S: 47.5) 2026-05-04 10:20:30\nGPS(E: 8.25, S: 47.25, 310.00m)\n"


@pytest.mark.parametrize(
    ("text", "position"), [(AUTEL, (-47.25, 8.25)), (AUTEL.replace("GPS", "WHERE"), None), ("\0nonsense", None)]
)
def test_subtitles_are_read_or_named(tmp_path, model, video, text, position):
    video.with_suffix(".SRT").write_text(text)
    flight = inspect(video, tmp_path / "out", model=model, formats=[])
    assert flight.shots[3].capture.drone == position
    assert ("DJI_0001.MP4, the video's subtitles give no position" in flight.summary()) == (position is None)


def test_real_cuts_and_embedded_subtitles(tmp_path, model, shared):
    flights = shared / "cases/flights"
    flight = inspect(flights / "videos", tmp_path, model=model, towers=flights / "towers.csv", formats=[])
    assert not flight.skipped
    assert {shot.file for shot in flight.shots if flight.tower_of(shot)} == {"embedded.mp4"}
    assert [shot.seconds for shot in flight.shots if shot.file == "vfr.mp4"] == [n / 2 for n in range(24)]
