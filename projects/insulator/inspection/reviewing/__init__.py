"""What people say of a flight: the log of their edits, what the edits come to, and the server that takes them."""
