"""How surprising the weight in a window is."""

import numpy as np

from orbweb.arrays import Array

TILTS = 600  # in the table; interpolating between them is right within 0.1%
GENTLEST = 1e-4  # tilt, over the heaviest mark: a surplus that no sample of our sizes could show
STEEPEST = 40.0  # tilt, over the lightest mark: every slot is then filled
MARK_STEP = 0.03  # marks within this ratio are tabulated as one


class Evidence:
    """Chernoff's bound on the chance of so much weight, in nats, if units are dealt to slots at random.

    With equal marks it is Kulldorff's log likelihood ratio for cases among controls. With unequal ones, a heavy
    unit is still one unit: a single fatal crash is no hotspot, whatever its weight.

    Args:
        marks: The weight of each unit.
        slots: How many slots there are in all.
    """

    def __init__(self, marks: Array, slots: float) -> None:
        self.slots = slots
        kind = np.unique(np.rint(np.log(marks) / MARK_STEP), return_inverse=True)[1]
        counts = np.bincount(kind)
        values = np.append(np.bincount(kind, marks) / counts, 0)
        chances = np.append(counts, max(slots - len(marks), 0.5)) / slots
        tilts = np.append(0, np.geomspace(GENTLEST / values.max(), STEEPEST / np.median(marks), TILTS))
        exponents = tilts[:, None] * (values - values.max())
        tilted = chances / chances.sum() * np.exp(exponents)
        total = tilted.sum(axis=1)
        self._mean = np.maximum.accumulate(tilted @ values / total)  # of the weight in a slot, under each tilt
        self._nats = np.maximum.accumulate(tilts * (self._mean - values.max()) - np.log(total))

    def _worth(self, held: Array) -> Array:
        """A large window's surplus also shows as a lack outside it."""
        return held * self.slots / np.maximum(self.slots - held, 1)

    def nats(self, weight: Array, held: Array) -> Array:
        """For windows with that weight in `held` slots."""
        return self._worth(held) * np.interp(weight / held, self._mean, self._nats)

    def weight(self, nats: Array, held: Array) -> Array:
        """The inverse of `nats`. Infinite where no weight is enough."""
        return held * np.interp(nats / self._worth(held), self._nats, self._mean, right=np.inf)
