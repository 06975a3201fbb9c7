"""The same as `insulator view batches`; `--help` lists the options."""

import sys

from insulator.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["view", "batches", *sys.argv[1:]]))
