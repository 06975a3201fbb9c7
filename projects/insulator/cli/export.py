"""`insulator export`."""

import argparse
from pathlib import Path

from insulator.cli.options import add_model_options, model_from, overrides_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, "a .pth file from training")
    parser.add_argument(
        "--out", type=Path, metavar="STEM", help="the files' path without an extension (default: the checkpoint's)"
    )
    parser.add_argument("--precision", choices=["fp32", "int8"], help="default: both")
    parser.add_argument("--format", choices=["onnx", "openvino"], help="default: both")


def run(args: argparse.Namespace) -> None:
    from insulator.apis import export

    export(
        *model_from(args),
        overrides_from(args),
        out=args.out,
        precisions=[args.precision] if args.precision else ["fp32", "int8"],
        formats=[args.format] if args.format else ["onnx", "openvino"],
    )
