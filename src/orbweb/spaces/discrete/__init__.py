"""Spaces with finitely many nodes."""
