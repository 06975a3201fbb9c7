import sys

from insulator.cli.main import main

sys.exit(main())
