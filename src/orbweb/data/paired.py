"""How events on a product were recorded: each factor in its own way, such as places at junctions and whole hours."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.factors import Factors
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.repeats import Rule, find_rule
from orbweb.data.sites import Sites, copies_in


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedRule(Rule):
    """Events at one place and moment are independent if the recording can explain that, and are never an excess."""

    factors: Factors[Space]
    rules: tuple[Rule, Rule]

    @classmethod
    def of(cls, factors: Factors[Space], events: Events, sites: Sites, complete: bool) -> Self:
        sides = zip(factors.spaces, factors.split(events.points), strict=True)
        first, second = (find_rule(own, Sites.of(own, events._with(points=x)), complete) for own, x in sides)
        counted = all(space.coordinates is None for space in factors.spaces)
        copies = copies_in(sites.counts) if complete and not counted else 1
        notes = [f"every row is there {copies:,} times, and counts once as evidence"] * (copies > 1)
        rules = replace(first, notes=()), replace(second, notes=())
        independent = first.independent or second.independent
        return cls(independent=independent, copies=copies, notes=tuple(notes), factors=factors, rules=rules)

    @property
    def blurred(self) -> bool:
        return super().blurred or any(rule.blurred for rule in self.rules)

    @property
    def peaked(self) -> bool:
        return False

    def _sides(self, points: Array) -> list[tuple[Rule, Space, Array]]:
        return list(zip(self.rules, self.factors.spaces, self.factors.split(points), strict=True))

    def spread(self, space: Space, points: Array, place: Array, rng: Random) -> Array:
        """Each factor takes the rows in an order of its own, or the two would move in step."""
        moved = []
        for rule, own, x in self._sides(points):
            order = rng.permutation(len(x))
            moved.append(rule.spread(own, x[order], rule.geocoded(own, x[order]), rng)[np.argsort(order)])
        return super().spread(space, self.factors.join(moved[0], moved[1]), place, rng)

    def record(self, space: Space, points: Array, rng: Random) -> Array:
        first, second = (rule.record(own, x, rng) for rule, own, x in self._sides(points))
        return self.factors.join(first, second)
