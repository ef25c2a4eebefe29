"""A result as records: its space, its events, its method or its labels, and its estimate."""

import dataclasses
from collections.abc import Callable

from orbweb.answers.result import Result
from orbweb.comparison.result import Comparison
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.data.records import restored_source, source_record
from orbweb.data.source import Source
from orbweb.density import Density
from orbweb.exposure.measure import Exposure
from orbweb.io.model.comparison import comparison_record, restored_comparison
from orbweb.io.model.exposure import exposure_record, restored_exposure
from orbweb.io.model.names import method_record, restored_method, restored_space, space_record
from orbweb.io.model.terms import field_record, restored_field, restored_term, term_record
from orbweb.methods.base import Fit
from orbweb.methods.fitting import restored_recipe

type Restore = Callable[[Record, Space, Source, Naming], Density | Comparison]


def result_record(result: Result) -> Entries:
    if isinstance(result, Comparison):
        return {"kind": "comparison", **_shared_record(result, result.source), **comparison_record(result)}
    assert isinstance(result, Density)
    return {"kind": "density", **density_record(result)}


def restored_result(record: Record) -> Density | Comparison:
    kinds: dict[str, Restore] = {"density": restored_density, "comparison": restored_comparison}
    restore = record.choice("kind", kinds)
    space = restored_space(record.record("space"))
    domain = space
    if record.has("domain"):
        domain = restored_space(record.record("domain"))
        record.require(type(domain) is type(space) and domain.dim == space.dim, "domain", "like the space")
    source = restored_source(domain, record.record("events"))
    return restore(record, space, source, _restored_naming(record.record("naming")))


def _shared_record(result: Result, source: Source) -> Entries:
    return {
        "space": space_record(result.space),
        "domain": None if result.domain is result.space else space_record(result.domain),
        "naming": dataclasses.asdict(result.naming),
        "events": source_record(source),
    }


def density_record(density: Density) -> Entries:
    if density.source is None or density.method is None:
        raise ValueError("a density that was not estimated from events, such as one that holds code, cannot be saved")
    return {
        **_shared_record(density, density.source),
        "exposure": exposure_record(density.measure) if isinstance(density.measure, Exposure) else None,
        "method": method_record(density.method),
        "estimate": _estimate_record(density.fit),
    }


def _estimate_record(fit: Fit) -> Entries:
    return {
        "terms": field_record(fit.field),
        "bandwidth": fit.scale,
        "log_bandwidth": fit.local and term_record(fit.local),
        "shares": fit.shares,
        "notes": list(fit.notes),
        "posterior": fit.times and {"time": fit.times[0], "probability": fit.times[1]},
    }


def restored_density(record: Record, space: Space, source: Source, naming: Naming) -> Density:
    domain = source.space
    exposure = restored_exposure(domain, record.record("exposure")) if record.has("exposure") else None
    source = source.relative_to(exposure) if exposure else source
    method = restored_method(record.record("method"))
    estimate = record.record("estimate")
    scale = estimate.positive("bandwidth")
    local = estimate.optional(estimate.record, "log_bandwidth")
    shares = estimate.optional(estimate.record, "shares")
    times = None
    if posterior := estimate.optional(estimate.record, "posterior"):
        time = posterior.array("time", (None,))
        times = time, posterior.array("probability", time.shape)
    fit = Fit(
        restored_recipe(source, method, scale),
        restored_field(domain, estimate, "terms", exposure),
        scale,
        estimate.texts("notes"),
        local=restored_term(domain, local) if local else None,
        shares={name: shares.number(name, 0) for name in shares.entries()} if shares else None,
        times=times,
    )
    return Density(space, method, fit, source, naming)


def _restored_naming(record: Record) -> Naming:
    for key, value in record.entries().items():
        texts = value if isinstance(value, tuple) else (value,)
        record.require(all(isinstance(text, str) for text in texts), key, "text")
    return Naming(**record.entries())
