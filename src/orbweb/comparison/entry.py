"""The entry point of a comparison."""

from collections.abc import Hashable
from typing import Any

from orbweb.comparison.fitting import fitted
from orbweb.comparison.labels import Labelled, code_of
from orbweb.comparison.pool import Pool
from orbweb.comparison.result import Comparison
from orbweb.core.space import Space
from orbweb.data.prepared import settled
from orbweb.data.source import InMemory, Needs
from orbweb.errors import plural, whole

SPREAD = ", and were spread over their cells"
FEWEST_UNITS = 4  # of a label; three against three are told apart by chance one time in ten


def compare(
    space: Space,
    points: Any,
    labels: Any = None,
    *,
    reference: Hashable = None,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    order: Any = None,
    seed: int = 0,
) -> Comparison:
    """Find where each label is more or less common than the others: cases among controls, say.

    All labels are fitted together, and nothing needs tuning. Where they do not differ, the risk stays near 1.

    Args:
        space: Where the events lie.
        points: The events of all labels, in the form that the space takes, or as `read_events` returns them.
        labels: One for each point, or the name of a column of the points. Events that were read with `by` need none.
        reference: The label that the others are compared with. By default each is compared with all the rest.
        weights: Each event's importance or severity.
        counts: How many events each row stands for, as if it were repeated.
        groups: Labels of events that are not independent. Those of one group and label count once as evidence.
        order: Times or sequence numbers of rows that may depend on the rows before them, such as GPS fixes.
        seed: Fixes the folds and the shuffles, so the same call gives the same result.

    Raises:
        ValueError: For bad input. A `RowsError` names the rows, and `OutOfReach` a limit.

    Examples:
        >>> import numpy as np
        >>> import orbweb as ow
        >>> rng = np.random.default_rng(0)
        >>> hours = np.append(rng.normal(2, 2, 100), rng.uniform(0, 24, 300)) % 24
        >>> seen = ow.compare(ow.Circle(24), hours, ["owl"] * 100 + ["other"] * 300, reference="other")
        >>> seen.relative_risk([2, 14], "owl") > 1
        array([ True, False])
        >>> seen.p_value
        0.001
    """
    if not isinstance(space, Space):
        raise ValueError(f"space must be a space such as orbweb.Sphere(), got {type(space).__name__}")
    whole(seed, "seed")
    space = settled(space, points)
    given = Labelled.of(space, points, labels, weights, counts, groups, order)
    if reference is not None:
        reference = given.labels[code_of(reference, given.labels, "reference")]
    source = InMemory(space, given.events, Needs(), seed)
    pool = Pool.of(source.space, source.reading, given.codes)
    # The ratio of two labels has no ripples, so rounded values stay where they are.
    notes = [*given.notes, *(note.removesuffix(SPREAD) for note in source.reading.notes)]
    for label, units in zip(given.labels, pool.units.astype(int), strict=True):
        if units < FEWEST_UNITS:
            notes.append(f"{label} has only {units} independent {plural('unit', units)}, too few to show a difference")
    odds = fitted(source.space, pool, seed)
    return Comparison(space, source, given.codes, given.labels, reference, odds, given.naming, notes)
