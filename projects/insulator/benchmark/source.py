"""A Python file as statements that are free of comments, docstrings and layout, each with the names that it uses."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from typing import NamedTuple

_SCOPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_NEVER_RUN = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'")


class Target(NamedTuple):
    module: str
    name: str | None  # None for all of the module


@dataclass(frozen=True, eq=False)
class Statement:
    form: str
    names: frozenset[str]
    strings: frozenset[str]
    imports: tuple[Target, ...]


@dataclass
class Source:
    definitions: dict[str, list[Statement]] = field(default_factory=lambda: defaultdict(list))
    effects: list[Statement] = field(default_factory=list)  # these act on import, as a patch of a library does
    imports: list[Target] = field(default_factory=list)


@cache
def parse(text: bytes, package: str) -> Source:
    """`package` anchors relative imports."""
    tree, source = ast.parse(text), Source()
    _strip(tree)
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for bound, target in _imports(node, package):
                statement = Statement(f"{bound} = {tuple(target)}", frozenset(), frozenset(), (target,))
                (source.effects if bound == "*" else source.definitions[bound]).append(statement)
                source.imports.append(target)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_RUN and not node.orelse):
            inner = list(ast.walk(node))
            statement = Statement(
                _form(node),
                frozenset(each.id for each in inner if isinstance(each, ast.Name)),
                frozenset(each.value for each in inner if isinstance(each, ast.Constant) and type(each.value) is str),
                tuple(target for each in inner for _, target in _imports(each, package)),
            )
            for name in (defined := _defined(node)):
                source.definitions[name].append(statement)
            if not defined or _replaces_a_component(node):
                source.effects.append(statement)
    return source


def _strip(tree: ast.Module) -> None:
    """Take out what changes no figure: docstrings, functions' annotations and the wording of errors."""
    for node in ast.walk(tree):
        if isinstance(node, _SCOPES) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func


def _form(node: object) -> str:
    """Like `ast.dump`, but the same in each version of Python, which adds empty fields."""
    if isinstance(node, ast.AST):
        fields = (f"{name}={_form(value)}" for name, value in ast.iter_fields(node) if value not in (None, []))
        return f"{type(node).__name__}({','.join(fields)})"
    return f"[{','.join(map(_form, node))}]" if isinstance(node, list) else repr(node)


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, Target]]:
    if isinstance(node, ast.Import):
        yield from ((alias.asname or alias.name.partition(".")[0], Target(alias.name, None)) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        module = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield alias.asname or alias.name, Target(module, None if alias.name == "*" else alias.name)


def _defined(node: ast.stmt) -> list[str]:
    """The names that a statement binds, if that is all that it does."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return [node.name]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = [part for target in targets for part in ast.walk(target)]
        if not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts):
            return [part.id for part in parts if isinstance(part, ast.Name)]
    return []


def _replaces_a_component(node: ast.stmt) -> bool:
    """A library may then build it by a name that stands in no config."""
    return any("force=True" in ast.unparse(decorator) for decorator in getattr(node, "decorator_list", ()))
