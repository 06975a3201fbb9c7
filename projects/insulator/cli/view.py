"""insulator view"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from insulator.apis import load_detector
from insulator.cli.options import add_config_options, config_from
from insulator.cli.predict import name_skipped
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.inference.exported import SHIPPED_PRESETS, SUFFIXES
from insulator.viewers import compare
from insulator.viewers.pictures import find_photos

if TYPE_CHECKING:
    from insulator.viewers.heat import HeatViewer


def configure(parser: ArgumentParser) -> None:
    views = parser.add_subparsers(required=True, metavar="VIEW")

    def view(name: str, summary: str, out: str) -> ArgumentParser:
        each = views.add_parser(name, help=summary, description=summary)
        each.add_argument("--out", type=Path, default=Path("work_dirs", out), help="default: %(default)s")
        each.set_defaults(view=name)
        return each

    batches = view("batches", "draw training batches as the network gets them", "batches")
    add_config_options(batches)
    batches.add_argument("--batches", type=int, default=2, metavar="N", help="how many (default: 2)")
    batches.add_argument("--epoch", type=int, default=1, metavar="N", help="the epoch to start at (default: 1)")

    cam = view("cam", "show by Grad-CAM what makes a model find each class", "cam")
    features = view("features", "draw a model's feature maps", "features")
    for add in (cam.add_argument, features.add_argument):
        add("model", metavar="MODEL", help="a .pth from training, or insulator_rt for the shipped model")
        add("photos", nargs="+", type=Path, metavar="PHOTO", help="photos, or folders to search for them")
        add("--layer", action="append", metavar="NAME", help="a module's dotted name; may be repeated (default: neck)")
        add("--preset", default="default", help="which of the model's presets to run")
        add("--config", metavar="CONFIG", help="for a .pth with a module of your own, or from release 0.1")
    cam.add_argument("--class", action="append", dest="classes", metavar="NAME", help="default: each defect")
    cam.add_argument("--method", choices=["gradcam", "layercam"], default="gradcam", help="default: gradcam")
    features.add_argument("--strongest", action="store_true", help="the strongest channel in place of the mean")

    add = view("compare", "draw several models' findings side by side", "compare.jpg").add_argument
    add("models", nargs="+", metavar="MODEL", help="each as for predict; NAME=MODEL gives it a caption")
    add("--photos", nargs="+", type=Path, required=True, metavar="PHOTO", help="photos, or folders of them")
    add("--score", type=float, metavar="T", help="one threshold in place of each model's own")
    add("--config", action="append", default=[], metavar="NAME=CONFIG", help="for a model that needs its config")


def run(args: Namespace) -> int:
    skipped: dict[str, str] = {}
    if args.view == "batches":
        config = config_from(args)
        from insulator.viewers.batches import write_batches

        write_batches(config, args.out, args.batches, args.epoch)
    elif args.view == "cam":
        skipped = _viewer(args).write_grad_cams(
            args.photos, args.out, args.classes or (), by_cell=args.method == "layercam"
        )
    elif args.view == "features":
        skipped = _viewer(args).write_feature_maps(args.photos, args.out, strongest=args.strongest)
    else:
        models, configs = _by_name(args.models), _by_name(args.config)
        if unknown := configs.keys() - models.keys():
            raise InsulatorError(f"--config {unknown.pop()}: write NAME=CONFIG, with the name of one of the models")
        find_photos(args.photos)  # so that a wrong path is reported before the slow imports
        detectors = {name: load_detector(model, config=configs.get(name)) for name, model in models.items()}
        for found in compare(detectors, args.photos, args.out, score=args.score).values():
            skipped |= found.skipped | found.set_aside
    print(f"Pictures: {args.out}")
    return name_skipped(skipped)


def _by_name(texts: list[str]) -> dict[str, str]:
    pairs = [(text, text) if "=" not in text or Path(text).exists() else text.split("=", 1) for text in texts]
    if len(named := {name: value for name, value in pairs}) < len(texts):
        raise InsulatorError(f"{' '.join(texts)}: each needs a name of its own, as in NAME=MODEL")
    return named


def _viewer(args: Namespace) -> HeatViewer:
    if args.model in SHIPPED_PRESETS or Path(args.model).suffix.lower() in SUFFIXES:
        raise InsulatorError(f"{args.model} is an export, whose layers are hidden: give a .pth, or insulator_rt")
    find_checkpoint(args.model)  # so that a wrong path is reported before the slow imports
    find_photos(args.photos)
    from insulator.config.load import load_config

    config = load_config(args.config) if args.config else None
    from insulator.engine.loading import load_trained
    from insulator.viewers.heat import HeatViewer

    return HeatViewer(load_trained(config, args.model), args.layer or ["neck"], args.preset)
