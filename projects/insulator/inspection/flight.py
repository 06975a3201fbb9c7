"""The outcome of an inspection, put together from its journal."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from insulator.inspection.findings import collect_findings
from insulator.inspection.journal import Journal
from insulator.inspection.records import Coverage, Finding, Position, Shot, Tower, TowerResult
from insulator.inspection.towers import TowerIndex, rank_towers


@dataclass(frozen=True)
class Settings:
    """What the reports need to know of how the flight was inspected."""

    model: str
    preset: str
    runtime: str
    thresholds: dict[str, float]  # for each of the model's classes, in their order
    string_class: str
    severity: list[str]
    formats: list[str]
    towers: list[tuple[str, float, float]]
    tower_distance: float
    frame_interval: float


class Flight:
    folder: Path  # of the reports
    settings: Settings
    shots: list[Shot]  # the photos and video frames that were examined
    skipped: list[Shot]  # the files that could not be read, each with its `problem`
    findings: list[Finding]  # the worst first, and the rejected last
    towers: list[TowerResult]  # in the order to visit them; empty without a tower list

    def __init__(self, journal: Journal) -> None:
        self.folder, self._paths = journal.folder, journal.paths()
        self.settings = settings = Settings(**journal.recall("settings"))
        everything = list(journal.shots())
        self.shots = [shot for shot in everything if not shot.problem]
        self.skipped = [shot for shot in everything if shot.problem]
        towers = [Tower(name, Position(*position)) for name, *position in settings.towers]
        self._tower_of: dict[str, Tower] = {}
        self._closest: float | None = None
        if towers:
            self._assign(everything, TowerIndex(towers))
        self._verdicts = journal.recall("verdicts")
        self.findings = collect_findings(
            self.shots,
            self._tower_of,
            self._verdicts,
            string_class=settings.string_class,
            severity=settings.severity,
        )
        photos = ((self.tower_of(shot), self.coverage(shot)) for shot in everything)
        self.towers = rank_towers(towers, self.standing, photos)

    def _assign(self, shots: list[Shot], index: TowerIndex) -> None:
        for shot in shots:
            if position := shot.capture.position:
                tower, distance = index.nearest(position)
                self._closest = distance if self._closest is None else min(distance, self._closest)
                if distance <= self.settings.tower_distance:
                    self._tower_of[shot.name] = tower

    def path_of(self, shot: Shot) -> Path:
        return Path(self._paths[shot.file])

    def tower_of(self, shot: Shot) -> Tower | None:
        return self._tower_of.get(shot.name)

    def coverage(self, shot: Shot) -> Coverage:
        return Coverage.of(shot, self.settings.string_class)

    @cached_property
    def standing(self) -> list[Finding]:
        """The findings that nobody has rejected."""
        return [finding for finding in self.findings if finding.verdict != "rejected"]

    @cached_property
    def not_inspected(self) -> list[Shot]:
        """The photos that cannot clear a tower, and one frame of each video of which no frame can."""
        inspected = {shot.file for shot in self.shots if self.coverage(shot).clears}
        chosen: dict[str, Shot] = {}
        for shot in sorted(self.shots, key=lambda shot: not self.coverage(shot).has_string):
            if shot.file not in inspected:
                chosen.setdefault(shot.file, shot)
        return [chosen[file] for file in sorted(chosen)]

    @cached_property
    def notes(self) -> list[str]:
        """What limits the result, for the engineer to read."""
        notes, reach = [], self.settings.tower_distance
        if self.settings.string_class not in self.settings.thresholds:
            notes.append(f"The model has no class {self.settings.string_class!r}, so no photo counts as inspected.")
        if unused := sum(map(bool, self._verdicts.values())) - sum(bool(each.verdict) for each in self.findings):
            notes.append(f"Kept but not applied, for findings that this run did not make: {_count(unused, 'verdict')}.")
        if unexamined := tuple(why for shot in self.shots for why in self.coverage(shot).unexamined):
            notes.append(f"In all photos together, {Coverage(0, unexamined).reason}.")
        if not self.towers:
            return notes
        if unplaced := sum(shot.capture.position is None for shot in self.shots):
            notes.append(f"Without a position, and so without a tower: {_count(unplaced, 'photo')}.")
        if self._closest is not None and self._closest > reach:
            notes.append(
                f"No photo is within {reach:g} m of a tower; the closest is {self._closest:,.0f} m away. "
                "Check the tower list, the order of its latitude and longitude, and --tower-distance."
            )
        elif far := sum(self.tower_of(shot) is None for shot in self.shots) - unplaced:
            notes.append(f"More than {reach:g} m from every tower: {_count(far, 'photo')}.")
        if homeless := sum(finding.tower is None for finding in self.standing):
            notes.append(f"Not in the tower ranking, for want of a tower: {_count(homeless, 'finding')}.")
        return notes

    def summary(self) -> str:
        frames = sum(shot.frame is not None for shot in self.shots)
        examined = _count(len(self.shots) - frames, "photo") + (f", {_count(frames, 'video frame')}" if frames else "")
        labels = ", ".join(f"{n:,} {label}" for label, n in Counter(f.box.label for f in self.standing).items())
        lines = [f"{examined}: {_count(len(self.standing), 'finding')}" + (f" ({labels})" if labels else "")]
        if verdicts := Counter(finding.verdict for finding in self.findings if finding.verdict):
            lines.append(f"Reviewed: {verdicts['confirmed']:,} confirmed, {verdicts['rejected']:,} rejected")
        if self.towers:
            states = Counter(result.status for result in self.towers)
            lines.append(
                f"Towers: {states['defects']:,} to visit, {states['not inspected']:,} not inspected, "
                f"{states['no findings']:,} with no findings"
            )
            for rank, result in enumerate(self.towers[: min(5, states["defects"])], 1):
                worst = result.findings[0].box
                lines.append(f"  {rank}. {result.tower.id}: {worst.label} {worst.score:.2f}")
        causes = Counter(self.coverage(shot).has_string for shot in self.not_inspected)
        for has_string, cause in ((False, "no string was found"), (True, "strings were not examined")):
            if causes[has_string]:
                lines.append(f"Not inspected, because {cause}: {_count(causes[has_string], 'file')}")
        if self.skipped:
            lines.append(f"Skipped: {_count(len(self.skipped), 'file')}; see {self.folder / 'skipped.csv'}")
        return "\n".join(lines + self.notes)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
