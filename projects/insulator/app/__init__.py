"""`insulator app`: from a card to the work order in the browser. It imports neither torch nor OpenMMLab."""
