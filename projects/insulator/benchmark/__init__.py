"""Training, testing and timing the rows of a table, and writing the table."""
