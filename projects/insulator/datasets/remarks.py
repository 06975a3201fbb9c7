"""What reading a dataset has to tell the user: problems, which stop the work, and notes, which do not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from insulator.core.errors import InsulatorError

_EXAMPLES = 3


class Remark(NamedTuple):
    file: Path
    line: int | None
    cause: str

    @property
    def place(self) -> str:
        return str(self.file) if self.line is None else f"{self.file}:{self.line}"

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class DatasetProblemsError(InsulatorError):
    def __init__(self, problems: Sequence[Remark]) -> None:
        heading = [] if len(problems) == 1 else [f"the dataset has {len(problems)} problems:"]
        super().__init__("\n  ".join(heading + [str(problem) for problem in problems]))
        self.problems = problems


@dataclass
class Remarks:
    _problems: set[Remark] = field(default_factory=set)
    notes: list[Remark] = field(default_factory=list)

    def problem(self, file: Path, cause: str, line: int | None = None) -> None:
        self._problems.add(Remark(file, line, cause))

    def note(self, file: Path, cause: str, line: int | None = None) -> None:
        """Keep `cause` free of particulars where it can recur, so that the summary can count it."""
        self.notes.append(Remark(file, line, cause))

    def extend(self, other: Remarks) -> None:
        self._problems |= other._problems
        self.notes += other.notes

    @property
    def problems(self) -> list[Remark]:
        return sorted(self._problems, key=lambda problem: (problem.file, problem.line or 0, problem.cause))

    def stop_on_problems(self) -> None:
        if self._problems:
            raise DatasetProblemsError(self.problems)

    def summary(self) -> tuple[str, ...]:
        """The notes, one line for each cause."""
        by_cause = defaultdict(list)
        for note in self.notes:
            by_cause[note.cause].append(note)
        return tuple(
            str(notes[0])
            if len(notes) == 1
            else f"{len(notes):,} × {cause}: {', '.join(note.place for note in notes[:_EXAMPLES])}"
            + (", ..." if len(notes) > _EXAMPLES else "")
            for cause, notes in by_cause.items()
        )
