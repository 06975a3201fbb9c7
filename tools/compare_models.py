"""The same as `insulator view compare`; `--help` lists the options."""

import sys

from insulator.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["view", "compare", *sys.argv[1:]]))
