"""Discretised spaces, and the one place that decides how fine they may be."""
