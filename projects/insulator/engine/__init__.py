"""Configs, training and testing."""
