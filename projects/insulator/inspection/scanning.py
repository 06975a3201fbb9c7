"""Running the detector over a flight: several photos at once, each journalled as soon as it is done."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from insulator.core.photo import UnreadablePhotoError
from insulator.core.wording import short_hash
from insulator.inspection.defects import Tracker
from insulator.inspection.flight import Flight
from insulator.inspection.looking import NOT_A_FILE, VERSION, Looker
from insulator.inspection.media import THERMAL, Capture, Source, Subtitles, digest_of, sample_frames, subtitles_of
from insulator.inspection.records import Shot
from insulator.inspection.store import File, Journal

_Job = tuple[Callable[[], Shot], Callable[[Shot], None]]  # for a worker; then, in order, for the main thread


class Scanner:
    def __init__(self, looker: Looker, journal: Journal, known: Flight, *, frame_interval: float, workers: int) -> None:
        named = [
            *((edit.photo, edit.file) for edit in known.edits),
            *((each.shot.key, each.shot.name) for each in known.sightings),
        ]
        self._frames = [(key.partition("-"), name.rpartition("/")[2]) for key, name in named if "-" in key]
        self._looker, self._journal, self._interval, self._workers = looker, journal, frame_interval, workers

    def scan(self, sources: Mapping[str, Source], model_digest: str, progress: bool) -> None:
        """Examine every file that the journal does not already hold, unchanged and under the same settings."""
        settings = short_hash(VERSION, model_digest, self._looker.detector.spec, self._looker.thresholds)
        done = self._journal.begin({name: self._file(source, settings) for name, source in sources.items()})
        with tqdm(total=len(sources), initial=len(done), unit="file", disable=not progress, smoothing=0.05) as bar:
            self._run(self._jobs({name: source for name, source in sources.items() if name not in done}, bar))

    def _file(self, source: Source, settings: str) -> File:
        try:
            state, subtitles = _state(source.path), source.kind == "video" and subtitles_of(source.path)
            of_video = (subtitles and _state(subtitles), self._interval) if source.kind == "video" else ()
        except OSError:
            return File(source.path, 0, "")  # examining it will give the cause
        return File(source.path, state[0], short_hash(settings, state, *of_video))

    def _run(self, jobs: Iterator[_Job]) -> None:
        """Only a few jobs wait at any time, which keeps memory flat."""
        waiting: deque[tuple[Future[Shot], Callable[[Shot], None]]] = deque()

        def finish_until(left: int) -> None:
            while len(waiting) > left or (waiting and waiting[0][0].done()):
                shot = waiting[0][0].result()
                waiting.popleft()[1](shot)

        with ThreadPoolExecutor(self._workers) as pool, closing(jobs):  # type: ignore[type-var]
            try:
                for work, finish in jobs:
                    waiting.append((pool.submit(work), finish))
                    finish_until(2 * self._workers)
                finish_until(0)
            except KeyboardInterrupt:
                finish_until(0)  # keep what is under way
                raise

    def _jobs(self, sources: Mapping[str, Source], bar: tqdm) -> Iterator[_Job]:
        def finish_file(shot: Shot) -> None:
            if shot.problem or shot.width:
                self._journal.add(shot)
            else:
                self._journal.finish_video(shot.file)
                bar.set_postfix_str("", refresh=False)
            bar.update()

        for name, source in sources.items():
            if source.kind != "video":
                yield partial(self._looker.photo, name, source), finish_file
            elif not os.path.isfile(source.path):  # noqa: PTH113  (opening a pipe would wait for ever)
                yield partial(Shot, name, problem=NOT_A_FILE), finish_file
            else:
                ending = yield from self._frame_jobs(name, source, bar)
                yield partial(replace, ending), finish_file

    def _frame_jobs(self, name: str, source: Source, bar: tqdm) -> Generator[_Job, None, Shot]:
        """A resumed video is decoded from its start, to pick up the tracks, but no frame is detected twice.

        The result stands for the file as a whole, with the problem that ended it early.
        """
        tracker, path, capture = Tracker(self._looker.detector.spec.roles.defects), source.path, Capture()

        def finish(motion: np.ndarray | None, shot: Shot) -> None:
            self._journal.add(tracker.follow(shot, motion))
            bar.set_postfix_str(f"video at {shot.seconds:.0f} s")

        try:
            subtitles = Subtitles(subtitles_of(path), path)
            capture, digest = subtitles.at(0), digest_of(path, is_video=True)
            if source.has_thermal_name:
                return Shot(name, capture=capture, problem=THERMAL, aside=True)
            for frame in sample_frames(path, self._interval, self._known_frames(digest, path)):
                known, capture = self._journal.frame(name, frame.index), subtitles.at(frame.seconds)
                fresh = partial(self._looker.frame, name, frame, capture, digest)
                yield partial(replace, known) if known else fresh, partial(finish, frame.motion)
        except UnreadablePhotoError as error:
            return Shot(name, capture=capture, problem=error.cause)
        except OSError as error:
            return Shot(name, capture=capture, problem=error.strerror or str(error))
        return Shot(name)

    def _known_frames(self, digest: str, path: Path) -> set[int]:
        """They are examined at any interval, so that no edit or defect loses its frame. Some formats had no digest."""
        return {
            int(frame)
            for (key, _, frame), name in self._frames
            if frame.isdecimal() and (key == digest or (len(key) < len(digest) and name.startswith(path.name)))
        }


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
