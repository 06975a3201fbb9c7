"""Training and testing: the loops, optimisers, hooks and checkpoints."""
