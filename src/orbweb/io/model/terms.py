"""A field as a flat list of kernel, nodal and reference terms."""

import numpy as np

from orbweb.core.factors import Factors
from orbweb.core.fields import Clipped, Field, Gridded, Mixture, Summary
from orbweb.core.measure import TimesWeight, Volume
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.core.terms import Reference, Smoothed
from orbweb.exposure.fields import Ratio, Weighted
from orbweb.exposure.lifted import OnFirst
from orbweb.exposure.measure import Exposure
from orbweb.filters import GAUSSIAN, PHI, SHARP, Filter
from orbweb.grids.coupled import Coupled, Margin, Modulated
from orbweb.io.model.names import profile_record, restored_profile, restored_space, space_record
from orbweb.methods.ellipses.fields import Gaussians, Whitened
from orbweb.spaces.surface.inland import Inland
from orbweb.spaces.surface.region import Region

SHAPES = {"heat": GAUSSIAN, "series": SHARP, "littlewood-paley": PHI}


def field_record(field: Field) -> list[Entries]:
    return [{"weight": weight, **term_record(part)} for weight, part in field.parts()]


def term_record(part: Field) -> Entries:
    match part:
        case TimesWeight():
            return term_record(part.relative)
        case Weighted():
            return term_record(part.relative) | {"factor": part.factor}
        case Ratio():
            return term_record(part.events) | {"over": term_record(part.weight), "floor": part.floor}
        case Reference():
            return {"kind": "reference"}
        case Gridded():
            return {"kind": "nodal", "signed": part.signed, **part.grid.record(part.values[:, 0])}
        case Gaussians():
            shapes = {"shares": part.shares, "means": part.means, "roots": part.roots}
            return {"kind": "gaussians", **shapes, "scale": part.scale}
        case Whitened():
            linear = {"centre": part.centre, "matrix": part.matrix, "scale": part.scale}
            return {"kind": "whitened", **linear, "domain": space_record(part.domain), "term": term_record(part.field)}
        case Inland():
            masses = {"points": part.source.points, "masses": part.source.weights[:, 0]}
            shore = {"ashore": np.flatnonzero(part.ashore), "shore": part.shore and term_record(part.shore)}
            return {"kind": "inland", "bandwidth": part.scale, **masses, **shore}
        case OnFirst():
            return {"kind": "first-factor", "term": term_record(part.field)}
        case Modulated():
            return {"kind": "modulated", "terms": field_record(part.margin.field), "change": term_record(part.change)}
        case Coupled():
            a, b = (field_record(margin.field) for margin in part.margins)
            return {"kind": "coupled", "a": a, "b": b, "change": part.change and term_record(part.change)}
        case Clipped():
            support = None if part.support is None else np.array(part.support)
            return term_record(part.field) | {"cut": float(part.level[0]), "support": support}
        case Smoothed():
            shape = next((name for name, shape in SHAPES.items() if shape == part.g.shape), "littlewood-paley")
            kernel = {"filter": shape, "profile": profile_record(part.g.shape), "bandwidth": part.g.scale}
            return {"kind": "kernel", **kernel, "points": part.source.points, "masses": part.source.weights[:, 0]}
    raise ValueError("a density made by from_function holds code, so it cannot be saved")


def restored_field(space: Space, record: Record, key: str, weight: Exposure | None = None) -> Field:
    """With a `weight`, the terms are relative to it."""
    terms = []
    for term in record.records(key):
        part = restored_term(space, term)
        term.require(term.has("factor") == (weight is not None), "factor", "given just when there is an exposure")
        terms.append((term.number("weight", 0), weight.weighted(part, term.positive("factor")) if weight else part))
    record.require(any(share for share, _ in terms), key, "a list of terms with some weight")
    return Volume(space).absolute(terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else Mixture(terms))


def restored_term(space: Space, term: Record) -> Field:
    part = term.choice("kind", KINDS)(space, term)
    return Ratio(part, restored_term(space, term.record("over")), term.positive("floor")) if term.has("over") else part


def _gaussians(space: Space, term: Record) -> Field:
    dim = int(space.dim)
    shares = term.array("shares", (None,))
    roots = term.array("roots", (len(shares), dim, dim))
    term.require(space.window.linear and shares.min() > 0, "shares", "positive, and on a space without walls")
    term.require(roots.diagonal(axis1=1, axis2=2).min() > 0, "roots", "positive on their diagonals")
    return Gaussians(shares, term.array("means", (len(shares), dim)), roots, term.positive("scale"))


def _whitened(space: Space, term: Record) -> Field:
    dim = int(space.dim)
    domain = restored_space(term.record("domain"))
    term.require(space.window.linear and type(domain) is type(space) and domain.dim == dim, "domain", "like the space")
    matrix = term.array("matrix", (dim, dim))
    term.require(abs(np.linalg.slogdet(matrix)[1]) < 1e-6, "matrix", "one that keeps volumes")
    inner = restored_term(domain, term.record("term"))
    return Whitened(inner, domain, term.array("centre", (dim,)), matrix, term.positive("scale"))


def _reference(space: Space, term: Record) -> Field:
    return Reference(space)


def _nodal(space: Space, term: Record) -> Gridded:
    layout, values = space.grids.restore(term)
    return Gridded(layout, values[:, None], term.value("signed", bool))


def _inland(space: Space, term: Record) -> Field:
    term.require(isinstance(space, Region), "kind", "one that this space can have")
    points = space.restored_points(term, "points")
    masses = Summary(points, term.array("masses", (len(points),)))
    ashore = np.isin(np.arange(len(points)), term.indices("ashore", (None,), len(points)))
    term.require(not ashore.all(), "ashore", "only some of the points")
    shore = _nodal(space, term.record("shore")) if ashore.any() else None
    return Inland(space, masses, term.positive("bandwidth"), ashore, shore)


def _modulated(space: Space, term: Record) -> Field:
    return Modulated(Margin(space, restored_field(space, term, "terms")), _nodal(space, term.record("change")))


def _factors(space: Space, term: Record) -> Factors[Space]:
    term.require(space.factors, "kind", "one that a space without factors can have")
    assert space.factors is not None
    return space.factors


def _on_first(space: Space, term: Record) -> Field:
    factors = _factors(space, term)
    return OnFirst(factors, restored_term(factors.spaces[0], term.record("term")))


def _coupled(space: Space, term: Record) -> Field:
    factors = _factors(space, term)
    a, b = (Margin(own, restored_field(own, term, key)) for own, key in zip(factors.spaces, "ab", strict=True))
    return Coupled(factors, (a, b), _nodal(space, term.record("change")) if term.has("change") else None)


def _kernel(space: Space, term: Record) -> Field:
    shape = restored_profile(term) if term.has("profile") else term.choice("filter", SHAPES)
    points = space.restored_points(term, "points")
    masses = Summary(points, term.array("masses", (len(points),)))
    field = space.smooth(masses, Filter(shape, term.positive("bandwidth")))
    if not term.has("cut"):
        return field
    corners = term.optional(term.array, "support", (2, points.shape[1]))
    return Clipped(field, np.array([term.number("cut")]), None if corners is None else (corners[0], corners[1]))


KINDS = {
    "reference": _reference,
    "nodal": _nodal,
    "kernel": _kernel,
    "inland": _inland,
    "gaussians": _gaussians,
    "whitened": _whitened,
    "modulated": _modulated,
    "coupled": _coupled,
    "first-factor": _on_first,
}
