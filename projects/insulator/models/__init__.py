"""Networks and losses. `insulator.register` makes them known to MMEngine."""

import insulator.compat  # noqa: F401
