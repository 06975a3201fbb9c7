"""Export and quantisation."""
