"""The peaks of a density.

Points are spread where the mass is, and linked to their neighbours. Each belongs to the summit that its links lead
up to. A summit with only a shallow dip between it and a higher one is a ripple on that one.
"""

from orbweb.answers.modes.search import modes

__all__ = ["modes"]
