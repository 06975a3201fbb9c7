"""Labelled photos: readers, checks, splits and the batches that training draws."""
