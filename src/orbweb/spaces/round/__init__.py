"""Spheres and their quotients, which include the rotations."""
