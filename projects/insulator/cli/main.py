"""The `insulator` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from insulator import __version__
from insulator.core.errors import InsulatorError

# Each is a module of this package with `configure(parser)` and `run(args)`. Only the chosen one is imported.
COMMANDS = {
    "app": "inspect, review and get the work order, all in the browser",
    "inspect": "find defects in a flight's photos and videos, and write reports",
    "review": "go through a flight in the browser, or merge saved verdicts",
    "learn": "teach the model from reviewed flights, and compare it with the old one",
    "predict": "run a model on photos, and draw what it finds",
    "train": "train a config",
    "test": "score a checkpoint or an exported model",
    "export": "write a checkpoint as ONNX and OpenVINO",
    "size": "count a config's parameters and GFLOPs",
    "view": "draw training batches, Grad-CAM, feature maps, or models side by side",
    "benchmark": "train, test and time every row of a table",
    "data": "get, check, split, convert, fog or render a dataset",
    "demo": "train, test and inspect on synthetic scenes, with no download",
}
# What an install for inspection leaves out, by the names under which it is imported.
_TRAINING_PACKAGES = {
    *("torch", "torchvision", "timm", "mmcv", "mmdet", "mmengine", "mmyolo"),
    *("loky", "matplotlib", "nncf", "onnx", "pycocotools", "rich", "scipy"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' file and tower names may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="insulator", description="Find insulator defects in drone photos.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if name in arguments[:1]:
                module = import_module(f"insulator.cli.{name}")
                module.configure(command)
                command.set_defaults(run=module.run)
        args = parser.parse_args(arguments)
        return args.run(args) or 0
    except (InsulatorError, OSError) as error:
        message = str(error)
    except ImportError as error:
        name = str(error.name).partition(".")[0]
        if isinstance(error, ModuleNotFoundError) and name in _TRAINING_PACKAGES:
            message = (
                f"this needs {name}, and this install is for inspection only. "
                "`pip install .` in the clone adds training"
            )
        elif "libGL" in str(error) or "libgthread" in str(error):
            message = "OpenCV needs two system libraries. On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0"
        else:
            raise
    except KeyboardInterrupt:
        return 130
    print(f"error: {message}", file=sys.stderr)
    return 1
