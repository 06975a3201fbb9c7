"""From a config file and its flags to one complete MMEngine config."""
