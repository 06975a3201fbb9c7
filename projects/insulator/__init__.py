"""Find insulator defects in drone photos of power lines."""

__version__ = "0.3.0"
