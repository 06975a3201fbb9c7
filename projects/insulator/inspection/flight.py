"""The outcome of an inspection, put together from its journal and its log of edits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from insulator.inspection import summary
from insulator.inspection.findings import collect_findings
from insulator.inspection.journal import Journal
from insulator.inspection.records import Coverage, Finding, Position, Shot, Tower, TowerResult
from insulator.inspection.repeats import link_repeats
from insulator.inspection.reviewing.log import Log
from insulator.inspection.reviewing.resolve import apply_edits
from insulator.inspection.towers import Placing, TowerIndex, defective_before, find_sites, rank_towers

_Towers = list[tuple[str, float, float]]


@dataclass(frozen=True)
class Settings:
    """What the reports need to know of how the flight was inspected."""

    model: str
    preset: str
    runtime: str
    thresholds: dict[str, float]  # for each of the model's classes, in their order
    string_class: str
    severity: list[str]  # defect classes, the worst first
    formats: list[str]
    towers: _Towers
    tower_distance: float
    frame_interval: float
    grades: dict[str, int] | None = None  # the same as numbers, where some classes are equal
    neither: list[str] = field(default_factory=list)  # the classes that are no string and no defect
    previous: _Towers | None = None  # the towers that had defects in an earlier flight
    notes: list[str] = field(default_factory=list)

    def is_defect(self, label: str) -> bool:
        """So is a class that only a reviewer, or an earlier model, has named."""
        return label != self.string_class and label not in self.neither

    @property
    def grade_of(self) -> dict[str, int]:
        return self.grades or {label: len(self.severity) - place for place, label in enumerate(self.severity)}


class Flight:
    folder: Path  # of the reports
    settings: Settings
    shots: list[Shot]  # the photos and video frames that were examined
    skipped: list[Shot]  # the files that could not be read, each with its `problem`
    set_aside: list[Shot]  # those that were left out on purpose, such as thermal photos
    findings: list[Finding]  # the worst first, and the rejected last
    towers: list[TowerResult]  # in the order to visit them; without a tower list, the sites that the photos form

    def __init__(self, journal: Journal) -> None:
        self.folder, self.paths = journal.folder, journal.paths()
        self.settings = settings = Settings(**journal.recall("settings"))
        everything = journal.shots()
        towers, self.placings = self._place(everything)
        everything = [self._without_stray_hit(shot) for shot in everything]
        self.skipped = [shot for shot in everything if shot.problem and not shot.aside]
        self.set_aside = [shot for shot in everything if shot.aside]
        self.edits, self.edit_number = Log(self.folder).read()
        self.unplaced_verdicts = sum(map(bool, journal.recall("verdicts").values()))  # of format 1
        defects = set(filter(settings.is_defect, settings.thresholds))
        linked = link_repeats([shot for shot in everything if not shot.problem], defects)
        self.shots, self.stray_edits = apply_edits(linked, self.edits)
        self._coverage = {shot.name: Coverage.of(shot, settings.string_class) for shot in self.shots}
        self.findings = collect_findings(
            self.distinct,
            {name: placing.tower for name, placing in self.placings.items()},
            string_class=settings.string_class,
            is_defect=settings.is_defect,
            grades=settings.grade_of,
        )
        defective = None
        if settings.previous is not None:
            defective, lost = defective_before(towers, _towers(settings.previous), settings.tower_distance)
            towers, defective = towers + lost, defective.union(lost)
        evidence = ((shot, self.coverage(shot)) for shot in (*self.distinct, *self.skipped, *self.set_aside))
        self.towers = rank_towers(towers, self.standing, evidence, self.placings, defective)

    def _place(self, shots: list[Shot]) -> tuple[list[Tower], dict[str, Placing]]:
        if not (towers := _towers(self.settings.towers)):
            return find_sites(shots, self.settings.tower_distance)
        index = TowerIndex(towers)
        placings = ((shot.name, index.place(shot.capture, self.settings.tower_distance)) for shot in shots)
        return towers, {name: placing for name, placing in placings if placing}

    def _without_stray_hit(self, shot: Shot) -> Shot:
        placing = self.placings.get(shot.name)
        return replace(shot, capture=shot.capture._replace(target=None)) if placing and placing.stray else shot

    def path_of(self, shot: Shot) -> Path:
        return Path(self.paths[shot.file])

    def tower_of(self, shot: Shot) -> Tower | None:
        return placing.tower if (placing := self.placings.get(shot.name)) else None

    def coverage(self, shot: Shot) -> Coverage:
        return self._coverage.get(shot.name, Coverage(0, ()))

    @cached_property
    def distinct(self) -> list[Shot]:
        """The shots that are no copy of another."""
        return [shot for shot in self.shots if not shot.copy_of]

    @cached_property
    def standing(self) -> list[Finding]:
        """The findings that nobody has rejected, or that someone else has confirmed."""
        return [finding for finding in self.findings if finding.verdict != "rejected"]

    @cached_property
    def not_inspected(self) -> list[Shot]:
        """The photos that cannot clear a tower, and one frame of each video of which no frame can."""
        inspected = {shot.file for shot in self.distinct if self.coverage(shot).clears}
        chosen: dict[str, Shot] = {}
        for shot in sorted(self.distinct, key=lambda shot: not self.coverage(shot).has_string):
            if shot.file not in inspected:
                chosen.setdefault(shot.file, shot)
        return [chosen[file] for file in sorted(chosen)]

    @cached_property
    def notes(self) -> list[str]:
        """What limits the result, for the engineer to read."""
        return list(summary.notes(self))

    def summary(self) -> str:
        return "\n".join([*summary.lines(self), *self.notes])


def _towers(listed: _Towers) -> list[Tower]:
    return [Tower(name, Position(*position)) for name, *position in listed]
