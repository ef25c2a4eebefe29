"""Circles, tori, boxes and Euclidean space."""
