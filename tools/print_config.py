"""Print a config with all that it inherits, or with --full the complete one that MMEngine's runner would get."""

import argparse
import sys

from insulator.cli.options import add_config_options, config_from
from insulator.config.data import dataset_of
from insulator.core.errors import InsulatorError

parser = argparse.ArgumentParser(description=__doc__)
add_config_options(parser)
parser.add_argument("--epochs", type=int, metavar="N")
parser.add_argument("--full", action="store_true", help="also derive the model's widths and the loops; reads the data")
args = parser.parse_args()

try:
    config = config_from(args)
    if args.full:
        dataset = dataset_of(config)
        for note in dataset.notes:
            print(f"note: {note}", file=sys.stderr)
        from insulator.config.expand import resolve

        config = resolve(config, dataset)
except InsulatorError as error:
    sys.exit(f"error: {error}")
print(config.pretty_text)
