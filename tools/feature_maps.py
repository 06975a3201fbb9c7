"""The same as `insulator view features`; `--help` lists the options."""

import sys

from insulator.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["view", "features", *sys.argv[1:]]))
