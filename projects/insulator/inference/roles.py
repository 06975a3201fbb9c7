"""What each class of a model stands for: the string, a defect of some severity, or neither."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Words in a class's name. A name with none of them is taken for a defect, so that nothing is hidden by a guess.
_SEVERITY_BY_WORD = {
    **dict.fromkeys(("broken", "breakage", "missing", "defect", "defective", "damage", "damaged"), 3),
    **dict.fromkeys(("flashover", "flashed", "crack", "cracked", "burn", "burnt", "chip", "chipped"), 2),
    **dict.fromkeys(("rust", "rusty", "corrosion", "corroded", "pollution", "dirty", "nest", "loose", "bent"), 1),
}
_SOUND_WORDS = {"intact", "good", "normal", "healthy", "ok"}
_PARTS = {
    *("insulator", "string", "disc", "disk", "shed", "glass", "porcelain", "ceramic", "polymer", "composite"),
    *("damper", "hammer", "vibration", "stockbridge", "spacer", "clamp", "yoke", "shackle", "ring", "grading"),
    *("tower", "pylon", "pole", "crossarm", "conductor", "cable", "wire", "line", "power", "plate", "id"),
}


class Roles(NamedTuple):
    string: str
    defects: dict[str, int]  # each one's severity; the higher is the worse
    neither: tuple[str, ...]

    @classmethod
    def of(cls, classes: Sequence[str], string: str, defects: Mapping[str, int] | None = None) -> Roles:
        """Without `defects`, the names of the classes decide."""
        others = [name for name in classes if name != string]
        severities = {name: _guess(name) if defects is None else defects.get(name, 0) for name in others}
        worst_first = sorted(filter(severities.get, others), key=lambda name: -severities[name])
        neither = tuple(name for name in others if not severities[name])
        return cls(string, {name: severities[name] for name in worst_first}, neither)

    def __str__(self) -> str:
        parts = {"String": [self.string], "Defects, the worst first": self.defects, "Neither": self.neither}
        return " ".join(f"{role}: {', '.join(names)}." for role, names in parts.items() if names)


def _guess(name: str) -> int:
    """0 is for a class that is no defect."""
    words = {word.removesuffix("s") if word[:-1] in _PARTS else word for word in re.findall(r"[^\W\d_]+", name.lower())}
    if known := [_SEVERITY_BY_WORD[word] for word in words if word in _SEVERITY_BY_WORD]:
        return max(known)
    return 0 if words and words <= _PARTS | _SOUND_WORDS else 1
