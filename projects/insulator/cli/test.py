"""insulator test"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from insulator.cli.options import add_model_options, model_from, overrides_from


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser, "a .pth from training, or an .onnx or .xml export")
    parser.add_argument("--split", help="the split to score (default: test, or val if the dataset has none)")
    parser.add_argument("--preset", default="default", help="which of the model's presets to run")
    parser.add_argument("--out", type=Path, metavar="FILE.json", help="write every detection here")
    parser.add_argument("--show-dir", type=Path, metavar="DIR", help="draw every photo here (default: 16 examples)")
    parser.add_argument(
        "--work-dir", type=Path, metavar="DIR", help="for metrics and plots (default: work_dirs/test/…)"
    )


def run(args: Namespace) -> None:
    from insulator.apis import test

    test(
        *model_from(args),
        overrides_from(args),
        split=args.split,
        preset=args.preset,
        out=args.out,
        show_dir=args.show_dir,
        work_dir=args.work_dir,
    )
