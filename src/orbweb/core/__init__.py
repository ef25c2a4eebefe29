"""The interfaces between spaces, methods and answers."""
