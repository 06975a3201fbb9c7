"""Networks and losses. `insulator.register` makes them known to MMEngine."""
