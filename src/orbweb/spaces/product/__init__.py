"""Products of two spaces, such as streets and time."""
