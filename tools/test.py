"""The same as `insulator test`; `--help` lists the options."""

import sys

from insulator.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
