"""The public datasets that `insulator data get` knows: who made them, on what terms, and how they are prepared."""

from dataclasses import dataclass
from pathlib import Path

CLASSES = ("insulator", "broken", "flashover")  # as the shipped model has them
_LISTS = Path(__file__).with_name("splits")


@dataclass(frozen=True)
class Source:
    title: str
    credit: str
    terms: str
    page: str
    url: str | None  # None where the download needs a browser
    rename: dict[str, str]  # to CLASSES
    shares: dict[str, float] | None  # for an archive with none of the listed names; None keeps the published split


def listed_splits(name: str) -> dict[str, list[str]]:
    """The splits behind this project's figures, by the photos' published file names. Empty if we have none."""
    paths = {split: _LISTS / name / f"{split}.txt" for split in ("train", "val", "test")}
    return {split: path.read_text("utf-8").splitlines() for split, path in paths.items() if path.exists()}


SOURCES = {
    "cplid": Source(
        title="Chinese Power Line Insulator Dataset (848 photos)",
        credit="Tao et al., IEEE Trans. SMC: Systems, 2018. Made by Wang Zi-Hao from photos of the State Grid "
        "Corporation of China",
        terms="none stated; ask the authors before any use beyond research",
        page="https://github.com/InsulatorData/InsulatorDataSet",
        url="https://github.com/InsulatorData/InsulatorDataSet/archive/HEAD.zip",
        rename={"defect": "broken"},
        shares={"train": 7, "val": 1, "test": 2},
    ),
    "idid": Source(
        title="Zheng et al.'s insulator defect set (1,440 files of 400 photos, apparently most from EPRI's IDID)",
        credit="Zheng et al., Sensors 2022, 22(22), 8801",
        terms="CC BY 4.0",
        page="https://github.com/supervisely-ecosystem/aerial-power-infrastructure-detection-train-dataset",
        url="https://github.com/supervisely-ecosystem/aerial-power-infrastructure-detection-train-dataset/archive/HEAD.zip",
        rename={"pollution-flashover": "flashover"},
        shares={"train": 70, "val": 15, "test": 15},  # as published, val is made of flipped train photos
    ),
    "sfid": Source(
        title="Synthetic Foggy Insulator Dataset (about 13,700 photos, 5.9 GB)",
        credit="Zhang et al., FINet, IEEE Trans. Instrum. Meas., 2022",
        terms="non-commercial use only",
        page="https://github.com/zhangzhengde0225/FINet/blob/master/docs/datasets.md",
        url=None,
        rename={"0": "insulator", "1": "broken"},
        shares=None,
    ),
}
