"""All that is judged from the events, or from a random part of them, before a sample is made."""

from dataclasses import dataclass, replace
from typing import Self

from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.groups import separation
from orbweb.data.order import Dependence
from orbweb.data.paired import PairedRule
from orbweb.data.repeats import Rule, find_rule
from orbweb.data.sites import Sites


@dataclass(frozen=True, eq=False)
class Reading:
    """`events` have their blocks as groups, if there is any `dependence`. They are the share `seen` of the rows."""

    events: Events
    seen: float
    dependence: Dependence | None
    sites: Sites
    rule: Rule
    notes: list[str]

    @classmethod
    def of(cls, space: Space, events: Events, seen: float = 1.0) -> Self:
        notes = []
        if dependence := Dependence.of(space, events):
            notes.append(dependence.note(events))
            events = dependence.blocked(events)
        else:
            notes += ["rows do not depend on those before them"] * (events.order is not None)
            notes += ["each group counts once as evidence"] * (events.groups is not None)
        sites = Sites.of(space, events)
        complete = seen == 1
        rule = (
            PairedRule.of(space.factors, events, sites, complete)
            if space.factors
            else find_rule(space, sites, complete)
        )
        rule = replace(rule, separation=separation(space, events, sites), drift=dependence.drift if dependence else 0.0)
        return cls(events, seen, dependence, sites, rule, [*notes, *rule.notes])
