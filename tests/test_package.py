"""The installed package is whole. That says most after a plain `pip install .`, as in CI."""

import tomllib
from pathlib import Path

import insulator
from insulator.config.load import CONFIGS

ROOT = Path(__file__).parents[1]


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts and not path.name.startswith(".")}


def test_every_source_page_weight_and_config_is_installed():
    assert files_in(ROOT / "projects" / "insulator") <= files_in(Path(insulator.__file__).parent)
    assert files_in(ROOT / "configs") <= files_in(CONFIGS)


def test_the_light_install_asks_for_the_same_versions_as_the_whole():
    whole, light = (
        set(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])
        for folder in (ROOT, ROOT / "laptop")
    )
    assert {each.replace("-headless", "") for each in light} < whole
