"""Finding copies of a photo by their content."""
