"""`insulator demo`: the whole path from labelled photos to a report, on synthetic scenes."""

from pathlib import Path

from insulator.apis import export, test, train
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.core.files import make_numbered_dir
from insulator.datasets.synthetic import write_flight, write_scenes
from insulator.inspection import inspect

_SCENES = {"train": 160, "val": 24, "test": 40}


def run_demo(work_dir: Path | None = None, epochs: int | None = None) -> Path:
    """Return the folder that holds all it made."""
    folder = work_dir or make_numbered_dir("demo")
    if folder.exists() and any(folder.iterdir()):
        raise InsulatorError(f"{folder} is not empty; give another --work-dir")
    config = load_config("demo", {"data_root": str(folder / "scenes"), **({"epochs": epochs} if epochs else {})})

    print(f"[1/4] Drawing {sum(_SCENES.values())} synthetic scenes")
    write_scenes(folder / "scenes", counts=_SCENES)
    print("\n[2/4] Training a small detector on them, from scratch")
    checkpoint = train(config, work_dir=folder / "train") / "best.pth"
    print("\n[3/4] Testing it on scenes that it has not seen")
    test(checkpoint, work_dir=folder / "test")
    print("\n[4/4] Exporting it, and inspecting a synthetic flight")
    [exported] = export(checkpoint, out=folder / "demo", precisions=["fp32"], formats=["onnx"], log=lambda line: None)
    write_flight(folder / "flight", folder / "towers.csv")
    print(inspect(folder / "flight", folder / "report", model=exported, towers=folder / "towers.csv").summary())
    print(
        "\nThe scenes are synthetic, so these figures say nothing about real photos.\n"
        f"  Training curves:    {folder / 'train' / 'curves.png'}\n"
        f"  Annotated pictures: {folder / 'test' / 'pictures'}\n"
        f"  Inspection report:  {folder / 'report' / 'report.html'}"
    )
    return folder
