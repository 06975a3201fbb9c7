"""From a folder of photos to findings and reports."""
