"""Places that flare up: more events in some place and period than the place and the period explain.

It is Kulldorff's space-time permutation test. Places stay as they are, and the moments are dealt among them.
"""

from orbweb.answers.flares.table import flares

__all__ = ["flares"]
