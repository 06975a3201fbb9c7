"""Write the manual's two reference pages from the code, and build the manual as a site in build/manual/site.

A dead link fails the build. `--check`, which CI gives, also fails if a reference page is not what the code says.
"""

import argparse
import ast
import inspect
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from insulator.cli.main import COMMANDS
from insulator.config import settings
from insulator.datasets.batches.augment import Augment, Synthetic, Windows
from insulator.datasets.source import Source
from insulator.inference.letterbox import Enhancement
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import ORDERS, MapLook

ROOT = Path(__file__).parents[1]
SITE = ROOT / "build" / "manual"
PAGES = ("*.md", "LICENSE", "docs/**/*.*", "data/README.md", "results/README.md")
GENERATED = "<!-- tools/manual.py writes this page from the code. -->"


def options_page() -> str:
    lines = ["# Commands and options", GENERATED, "`insulator COMMAND --help` prints the same."]
    said: dict[str, str] = {}
    for name, summary in COMMANDS.items():
        parser = argparse.ArgumentParser(prog=f"insulator {name}", description=summary, color=False)
        import_module(f"insulator.cli.{name}").configure(parser)
        lines += _command(parser, said)
    return "\n\n".join(lines) + "\n"


def _command(parser: argparse.ArgumentParser, said: dict[str, str]) -> Iterator[str]:
    """`said` holds the command under which each option was first explained, so that it is explained once."""
    items, again = [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield from _command(each, said)
            return
        if action.help == argparse.SUPPRESS or action.dest == "help":
            continue
        formatter = parser._get_formatter()
        value = formatter._format_args(action, action.dest.upper())
        name = f"`{' '.join(filter(None, (*action.option_strings[:1], re.sub(r' \[\S+ \.\.\.\]', '...', value))))}`"
        item = f"- {name}: {formatter._expand_help(action)}{' (required)' * (action.required and '--' in name)}"
        if item in said and action.option_strings:
            again.setdefault(said[item], []).append(f"`{action.option_strings[0]}`")
        else:
            items.append(item)
            said[item] = parser.prog.removeprefix("insulator ")
    items += [f"- {', '.join(names)}: as for `{command}`" for command, names in again.items()]
    summary = str(parser.description)
    yield f"## {parser.prog}"
    yield f"{summary[0].upper()}{summary[1:]}. {parser.epilog or ''}".strip()
    yield "\n".join(items)


def settings_page() -> str:
    stages = dict.fromkeys(kind for order in ORDERS for kind in order)
    sections = {
        "## data": _fields(Source, "root"),
        "## augment": _fields(Augment),
        "## synthetic": _fields(Synthetic),
        "## windows": _fields(Windows),
        "## inference": _fields(ModelSpec, "classes", "size"),
        "## inference.enhancement": _fields(Enhancement),
        "## Stages": "`Glance` and `OneLook` both take these settings. A default such as `BandRules()` is a further "
        f"section, which `tools/print_config.py CONFIG --full` prints.\n\n{_fields(MapLook)}",
        **{f"### {kind.__name__}": _fields(kind) for kind in stages},
    }
    start = "[Configs](configs.md) explains how these work together. A packaged config may set other defaults."
    table = "\n".join(["| Setting | Meaning |", "|---|---|", *_described()])
    return "\n\n".join(["# Settings", GENERATED, start, table, *map("\n\n".join, sections.items())]) + "\n"


def _described() -> Iterator[str]:
    """A row for each key of `SETTINGS` that has a comment. The defaults are those of runtime.py."""
    defaults, section = runpy.run_path(str(ROOT / "configs" / "_base_" / "runtime.py")), ""
    source = inspect.getsource(settings).partition("\nSETTINGS: ")[2].partition("\n)\n")[0]
    for indent, key, comment in re.findall(r"^( +)(\w+)=.*?(?:  # (.*))?$", source, re.MULTILINE):
        if len(indent) == 4:
            section = key
        else:
            key = f"{section}.{key}"
        if comment:
            default = f" (default: {defaults[key]})" if key in defaults else ""
            yield f"| `{key}` | {comment[0].upper() if comment.isascii() else comment[0]}{comment[1:]}{default} |"


def _fields(section: type, *but: str) -> str:
    """A class's fields with their defaults and comments."""
    source = textwrap.dedent(inspect.getsource(section))
    (body,), lines, shown = [node.body for node in ast.parse(source).body], source.splitlines(), []
    fields = [node for node in body if isinstance(node, ast.AnnAssign)]
    for node, before in zip(fields, [None, *fields], strict=False):
        above = lines[before.end_lineno if before else node.lineno - 1 : node.lineno - 1]
        if node.target.id not in but:
            value = ast.unparse(node.value).replace("field(default_factory=dict)", "{}").replace("'", '"')
            comment = "".join(lines[node.end_lineno - 1].partition("  # ")[1:])
            shown += [*map(str.strip, above), f"{node.target.id} = {value}{comment}"]
    return "\n".join(["```python", *shown, "```"])


def build_site() -> int:
    """The pages keep their places in the checkout, so that a link works in both."""
    shutil.rmtree(SITE, ignore_errors=True)
    for path in {path for pattern in PAGES for path in ROOT.glob(pattern)}:
        (copy := SITE / "pages" / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        path.copy(copy)
    (SITE / "pages" / "docs" / "zensical.toml").move_into(SITE)
    for page in SITE.rglob("*.md"):  # Zensical checks links to pages, anchors and images, but to no other file
        for target in re.findall(r"\]\(([^:#)\s]+)\)", page.read_text("utf-8")):
            if not (page.parent / target).is_file():
                sys.exit(f"{page.relative_to(SITE / 'pages')} links to {target}, which is no part of the manual")
    return subprocess.run([sys.executable, "-m", "zensical", "build", "--strict"], cwd=SITE).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change no page")
    check = parser.parse_args().check
    for name, text in {"options.md": options_page(), "settings.md": settings_page()}.items():
        if not check:
            (ROOT / "docs" / name).write_text(text, "utf-8")
        elif (ROOT / "docs" / name).read_text("utf-8") != text:
            sys.exit(f"docs/{name} is not what the code says: run python tools/manual.py")
    return build_site()


if __name__ == "__main__":
    sys.exit(main())
