"""Networks of lines, with events anywhere along them."""
