"""The same as `insulator view cam`; `--help` lists the options."""

import sys

from insulator.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["view", "cam", *sys.argv[1:]]))
