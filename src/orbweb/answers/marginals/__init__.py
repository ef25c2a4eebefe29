"""The density on some axes of a flat space or a ball, or on some parts of a composition."""

from orbweb.answers.marginals.estimate import marginal

__all__ = ["marginal"]
