"""`insulator size`: parameters and GFLOPs, counted as ML-YOLOv5's tables count them."""

import argparse
import json

from insulator.cli.options import add_config_options, config_from
from insulator.core.errors import InsulatorError

_CLASSES, _SIZE = 4, 640


def configure(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument("--classes", type=int, metavar="N", help=f"default: as many as --data has, or else {_CLASSES}")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.epilog = (
        f"Batch norm is fused, a multiply-add is two FLOPs, and the input is {_SIZE} px unless you give --size."
    )


def run(args: argparse.Namespace) -> None:
    if args.classes is not None and (args.classes < 1 or args.data):
        raise InsulatorError("--classes takes a number from 1 up, and cannot be given with --data")
    config = config_from(args)

    from insulator.config.data import dataset_of
    from insulator.config.load import flags_of
    from insulator.engine.loading import build_model
    from insulator.models.size import measure

    classes = len(dataset_of(config).classes) if args.data else args.classes or _CLASSES
    side = config.image_size if "image_size" in flags_of(config) else _SIZE
    size = measure(build_model(config, classes), side)
    if args.json:
        print(json.dumps(size._asdict()))
    else:
        print(
            f"{size.parameters / 1e6:.2f} M parameters, {size.gflops:.1f} GFLOPs ({classes} classes, {side}×{side} px)"
        )
