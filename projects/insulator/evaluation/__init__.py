"""Metrics, plots and tables."""
