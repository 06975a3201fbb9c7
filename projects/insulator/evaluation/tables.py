"""Tables of text as Markdown and LaTeX, and of values as CSV. Names from users stay text in each."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from insulator.core.files import as_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # they would be arguments of the line break before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "✓": r"$\surd$",
}


class Section(NamedTuple):
    title: str
    columns: Mapping[str, Sequence[str]]  # cells by heading
    notes: Sequence[str] = ()

    def rows(self) -> list[Sequence[str]]:
        """The headings come first."""
        return [list(self.columns), *zip(*self.columns.values(), strict=True)]


def markdown(title: str, sections: Sequence[Section], figures: Sequence[str] = ()) -> str:
    blocks = [f"# {_escaped(title)}"]
    for section in sections:
        blocks += [f"## {_escaped(section.title)}", markdown_table(section)]
    if figures:
        blocks += ["## Figures", *(f"![{Path(name).stem.replace('_', ' ')}]({name})" for name in figures)]
    return "\n\n".join(blocks) + "\n"


def markdown_table(section: Section) -> str:
    """With its notes, but not its title."""
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in section.rows()]
    lines.insert(1, "|---" * len(section.columns) + "|")
    return "\n".join([*lines, "", *(f"- {_escaped(note)}" for note in section.notes)]).rstrip()


def _escaped(plain: str) -> str:
    return re.sub(r"[\\`*|<&$]|(?<=\])\(|\b_|_\b", r"\\\g<0>", " ".join(plain.split()))


def latex(title: str, sections: Sequence[Section]) -> str:
    def text(plain: str) -> str:
        return " ".join(plain.split()).translate(str.maketrans(_LATEX))

    lines = [r"% Needs \usepackage{adjustbox,booktabs}"]
    for section in sections:
        head, *body = [" & ".join(map(text, row)) + r" \\" for row in section.rows()]
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{text(' '.join([f'{title}. {section.title}.', *section.notes]))}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(section.columns) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def write_csv(rows: Sequence[Mapping[str, float | str]], path: Path) -> None:
    def cell(value: float | str) -> float | str:
        return as_text(value) if isinstance(value, str) else round(value, 4)

    columns = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows(
            [map(cell, columns), *([cell(row.get(key, "")) for key in columns] for row in rows)]
        )
