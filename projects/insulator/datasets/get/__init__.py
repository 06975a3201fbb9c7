"""Fetching the public datasets."""
