"""The options that every command with a config shares."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from insulator.core.errors import InsulatorError

if TYPE_CHECKING:
    from mmengine import Config

_FLAGS = {
    "size": "image_size",
    "epochs": "epochs",
    "batch_size": "batch_size",
    "load_from": "load_from",
    "amp": "precision",
    "launcher": "launcher",
}


def add_config_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a config file, or the name of a packaged one")
    add_override_options(parser)


def add_model_options(parser: ArgumentParser, help: str) -> None:
    """With nargs="?", argparse would refuse a flag between the two."""
    parser.add_argument("first", metavar="[CONFIG]", help="default: what the model says of itself")
    parser.add_argument("second", metavar="CHECKPOINT", help=help).required = False
    add_override_options(parser)


def model_from(args: Namespace) -> tuple[str, str | None]:
    """The checkpoint, and the config if one was given."""
    if args.second is None and args.first.endswith(".py"):
        raise InsulatorError(f"{args.first} is a config: give a checkpoint after it")
    return (args.first, None) if args.second is None else (args.second, args.first)


def add_override_options(parser: ArgumentParser) -> None:
    parser.add_argument("--data", action="append", metavar="DIR", help="the dataset; repeat it to join several")
    parser.add_argument("--size", type=int, metavar="PX", help="the longer side at which photos are shown")
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="any setting"
    )


def overrides_from(args: Namespace) -> dict[str, Any]:
    from mmengine import DictAction

    overrides = {}
    for option in args.cfg_options:
        key, equals, value = option.partition("=")
        if not equals:
            raise InsulatorError(f"--cfg-options {option}: write it as KEY=VALUE")
        try:
            overrides[key] = DictAction._parse_iterable(value)
        except AssertionError as error:
            raise InsulatorError(f"--cfg-options {option}: its brackets do not match") from error
    if args.data:
        overrides["data_root"] = args.data[0] if len(args.data) == 1 else args.data
    return overrides | {key: value for flag, key in _FLAGS.items() if (value := getattr(args, flag, None)) is not None}


def config_from(args: Namespace) -> Config:
    from insulator.config.load import load_config

    return load_config(args.config, overrides_from(args))
