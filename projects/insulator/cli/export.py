"""`insulator export`."""

import argparse
from pathlib import Path

from insulator.cli.options import add_config_options, config_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument("checkpoint", help="a .pth file from training")
    parser.add_argument(
        "--out", type=Path, metavar="STEM", help="the files' path without an extension (default: the checkpoint's)"
    )
    parser.add_argument("--precision", choices=["fp32", "int8"], help="default: both")
    parser.add_argument("--format", choices=["onnx", "openvino"], help="default: both")


def run(args: argparse.Namespace) -> None:
    from insulator.config.data import dataset_of
    from insulator.deploy.export import export
    from insulator.engine.loading import load_trained

    config = config_from(args)
    trained = load_trained(config, args.checkpoint)
    stem = args.out or trained.path.with_suffix("")
    export(
        trained.model,
        trained.presets,
        dataset_of(config),
        stem / trained.path.stem if stem.is_dir() else stem,
        precisions=[args.precision] if args.precision else ["fp32", "int8"],
        formats=[args.format] if args.format else ["onnx", "openvino"],
        log=print,
    )
