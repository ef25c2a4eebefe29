"""The theory, runnable: risks, rates, regularity, and the conditions on a space.

Lengths are in units of the space's diameter and the measure is scaled to mass 1, so that nothing depends
on the user's unit. On an unbounded space, a window around the mass stands for the whole.
"""

from orbweb.theory.conditions import Report, check
from orbweb.theory.covering import covering_number
from orbweb.theory.minimax import minimax_bandwidth, minimax_exponent, minimax_rate
from orbweb.theory.norms import distance
from orbweb.theory.risks import Rate, Risk, bias, rate, risk
from orbweb.theory.smoothness import Needlets, besov_density, besov_norm, lipschitz_norm, needlets, regularity

__all__ = [
    "Needlets",
    "Rate",
    "Report",
    "Risk",
    "besov_density",
    "besov_norm",
    "bias",
    "check",
    "covering_number",
    "distance",
    "lipschitz_norm",
    "minimax_bandwidth",
    "minimax_exponent",
    "minimax_rate",
    "needlets",
    "rate",
    "regularity",
    "risk",
]
