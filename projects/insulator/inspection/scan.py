"""Running the detector over a flight: several photos at once, each journalled as soon as it is done."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from insulator.core.photo import UnreadablePhotoError
from insulator.inspection.examine import Examiner
from insulator.inspection.journal import Journal
from insulator.inspection.records import Shot, short_hash
from insulator.inspection.sources import VIDEO_SUFFIXES
from insulator.inspection.subtitles import Subtitles, subtitles_of
from insulator.inspection.tracking import Tracker
from insulator.inspection.video import sample_frames

_Job = tuple[Callable[[], Shot], Callable[[Shot], None]]  # for a worker; then, in order, for the main thread


class Scanner:
    def __init__(self, examiner: Examiner, journal: Journal, *, frame_interval: float, workers: int) -> None:
        self._examiner, self._journal, self._interval, self._workers = examiner, journal, frame_interval, workers

    def scan(self, sources: Mapping[str, Path], model_digest: str, progress: bool) -> None:
        """Examine every file that the journal does not already hold, unchanged and under the same settings."""
        settings = short_hash(model_digest, self._examiner.detector.spec, self._examiner.thresholds)
        stamps = {name: self._stamp(path, settings) for name, path in sources.items()}
        done = self._journal.begin(sources, stamps, self._examiner.pictures is not None)
        with tqdm(total=len(sources), initial=len(done), unit="file", disable=not progress, smoothing=0.05) as bar:
            self._run(self._jobs({name: path for name, path in sources.items() if name not in done}, bar))

    def _stamp(self, path: Path, settings: str) -> str:
        try:
            if path.suffix.lower() not in VIDEO_SUFFIXES:
                return short_hash(settings, _state(path))
            subtitles = subtitles_of(path)
            return short_hash(settings, _state(path), subtitles and _state(subtitles), self._interval)
        except OSError:
            return ""  # examining it will give the cause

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

    def _jobs(self, sources: Mapping[str, Path], bar: tqdm) -> Iterator[_Job]:
        def finish_file(shot: Shot) -> None:
            if shot.problem or shot.width:
                self._journal.add(shot)
            else:
                self._journal.finish_video(shot.file)
                bar.set_postfix_str("", refresh=False)
            bar.update()

        for name, path in sources.items():
            if path.suffix.lower() not in VIDEO_SUFFIXES:
                yield partial(self._examiner.photo, name, path), finish_file
                continue
            problem = None
            try:
                yield from self._frame_jobs(name, path, bar)
            except UnreadablePhotoError as error:
                problem = error.cause
            except OSError as error:
                problem = error.strerror
            yield partial(Shot, name, problem=problem), finish_file

    def _frame_jobs(self, name: str, path: Path, bar: tqdm) -> Iterator[_Job]:
        """A resumed video is decoded from its start, to pick up the tracks, but no frame is detected twice."""
        subtitles, tracker = Subtitles(subtitles_of(path)), Tracker(self._examiner.detector.spec.string_class)

        def finish(motion: np.ndarray | None, shot: Shot) -> None:
            self._journal.add(tracker.follow(shot, motion))
            bar.set_postfix_str(f"video at {shot.seconds:.0f} s")

        for frame in sample_frames(path, self._interval):
            known = self._journal.frame(name, frame.index)
            fresh = partial(self._examiner.frame, name, frame, subtitles.at(frame.seconds))
            yield partial(replace, known) if known else fresh, partial(finish, frame.motion)


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
