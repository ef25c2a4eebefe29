"""A field as a flat list of kernel, nodal and reference terms."""

import numpy as np

from orbweb.core.fields import Clipped, Field, Gridded, Mixture, Summary
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.core.terms import Reference, Smoothed
from orbweb.filters import GAUSSIAN, PHI, SHARP, Filter
from orbweb.io.model.names import profile_record, restored_profile

SHAPES = {"heat": GAUSSIAN, "series": SHARP, "littlewood-paley": PHI}


def field_record(field: Field) -> list[Entries]:
    return [{"weight": weight, **term_record(part)} for weight, part in field.parts()]


def term_record(part: Field) -> Entries:
    match part:
        case Reference():
            return {"kind": "reference"}
        case Gridded():
            return {"kind": "nodal", "signed": part.signed, **part.grid.record(part.values[:, 0])}
        case Clipped():
            support = None if part.support is None else np.array(part.support)
            return term_record(part.field) | {"cut": float(part.level[0]), "support": support}
        case Smoothed():
            shape = next((name for name, shape in SHAPES.items() if shape == part.g.shape), "littlewood-paley")
            kernel = {"filter": shape, "profile": profile_record(part.g.shape), "bandwidth": part.g.scale}
            return {"kind": "kernel", **kernel, "points": part.source.points, "masses": part.source.weights[:, 0]}
    raise ValueError("a density made by from_function holds code, so it cannot be saved")


def restored_field(space: Space, record: Record, key: str) -> Field:
    terms = [(term.number("weight", 0), restored_term(space, term)) for term in record.records(key)]
    record.require(any(weight for weight, _ in terms), key, "a list of terms with some weight")
    return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else Mixture(terms)


def restored_term(space: Space, term: Record) -> Field:
    return term.choice("kind", {"reference": _reference, "nodal": _nodal, "kernel": _kernel})(space, term)


def _reference(space: Space, term: Record) -> Field:
    return Reference(space)


def _nodal(space: Space, term: Record) -> Field:
    layout, values = space.grids.restore(term)
    return Gridded(layout, values[:, None], term.value("signed", bool))


def _kernel(space: Space, term: Record) -> Field:
    shape = restored_profile(term) if term.has("profile") else term.choice("filter", SHAPES)
    points = space.restored_points(term, "points")
    masses = Summary(points, term.array("masses", (len(points),)))
    field = space.smooth(masses, Filter(shape, term.positive("bandwidth")))
    if not term.has("cut"):
        return field
    corners = term.optional(term.array, "support", (2, points.shape[1]))
    return Clipped(field, np.array([term.number("cut")]), None if corners is None else (corners[0], corners[1]))
