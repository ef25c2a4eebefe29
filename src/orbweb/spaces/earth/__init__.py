"""The surface of the Earth, or of another body, in metres."""
