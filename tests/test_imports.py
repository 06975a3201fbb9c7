"""Imports run one way, and the light parts stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "projects" / "insulator"
HEAVY = {"torch", "torchvision", "timm", "mmcv", "mmdet", "mmengine", "mmyolo"}
# A part may import itself and the layers below its own.
LAYERS = [
    {"__init__"},
    {"core", "compat"},
    {"inference"},
    {"datasets", "review"},
    {"models", "evaluation"},
    {"config"},
    {"engine", "deploy", "inspection"},
    {"register", "apis"},
    {"benchmark", "viewers"},
    {"app", "demo", "learn"},
    {"cli"},
    {"__main__"},
]
ALLOWED = {part: {part}.union(*LAYERS[:level]) for level, layer in enumerate(LAYERS) for part in layer}
ALLOWED["benchmark"] |= {"register"}
ALLOWED["inspection"] = {"inspection", "review", "inference", "core", "__init__", "apis"}
ALLOWED["config"] |= {"register"}  # it builds components by name
ALLOWED["engine"] |= {"register"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def files_of(part):
    return [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    return {name.partition(".")[0] for name in printed.split()}


def test_every_part_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} == set(ALLOWED)


@pytest.mark.parametrize("part", sorted(ALLOWED))
def test_imports_run_one_way(part):
    for path in files_of(part):
        ours = {name.split(".")[1] for name in imports_of(path) if name.startswith("insulator.")}
        assert ours - {"__version__"} <= ALLOWED[part], path


def test_the_parts_of_an_inspection_import_one_way():
    order = [
        "media",
        "towers",
        "records",
        "defects",
        "store",
        "flight",
        "settling",
        "reports",
        "looking",
        "scanning",
        "api",
    ]
    for place, part in enumerate(order):
        for path in files_of(f"inspection/{part}"):
            ours = {name.split(".")[2] for name in imports_of(path) if name.startswith("insulator.inspection.")}
            assert ours <= set(order[: place + 1]), path


@pytest.mark.parametrize("part", ["core", "inference", "review", "inspection", "app"])
def test_no_line_of_inspection_imports_torch_or_openmmlab(part):
    for path in files_of(part):
        assert not HEAVY & {name.partition(".")[0] for name in imports_of(path)}, path


def test_nor_does_anything_that_it_imports():
    modules = [path.relative_to(PACKAGE.parent).with_suffix("").parts for path in files_of("inspection")]
    names = [".".join(parts).removesuffix(".__init__") for parts in modules]
    assert not HEAVY & loaded_by(
        f"import insulator.app.server, insulator.cli.inspect, insulator.cli.review, {', '.join(names)}"
    )


def test_the_package_and_its_command_import_only_the_standard_library():
    added = loaded_by("import insulator, insulator.cli.main, insulator.cli.train") - loaded_by("")
    assert added - sys.stdlib_module_names == {"insulator"}


@pytest.mark.slow
def test_one_import_registers_the_components():
    check = "assert MODELS.get('MFPN') and HOOKS.get('DistillationHook')"
    assert "mmdet" in loaded_by(f"import insulator.register\nfrom mmyolo.registry import HOOKS, MODELS\n{check}")
