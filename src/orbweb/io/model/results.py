"""A result as four records: its space, its events, its method and its estimate."""

import dataclasses

from orbweb.answers.result import Result
from orbweb.core.records import Entries, Record
from orbweb.data.naming import Naming
from orbweb.data.records import restored_source, source_record
from orbweb.density import Density
from orbweb.exposure.measure import Exposure
from orbweb.io.model.exposure import exposure_record, restored_exposure
from orbweb.io.model.names import method_record, restored_method, restored_space, space_record
from orbweb.io.model.terms import field_record, restored_field, restored_term, term_record
from orbweb.methods.base import Fit
from orbweb.methods.fitting import restored_recipe


def result_record(result: Result) -> Entries:
    assert isinstance(result, Density)
    return {"kind": "density", **density_record(result)}


def restored_result(record: Record) -> Density:
    return record.choice("kind", {"density": restored_density})(record)


def density_record(density: Density) -> Entries:
    if density.source is None or density.method is None:
        raise ValueError("a density that was not estimated from events, such as one that holds code, cannot be saved")
    return {
        "space": space_record(density.space),
        "domain": None if density.domain is density.space else space_record(density.domain),
        "naming": dataclasses.asdict(density.naming),
        "events": source_record(density.source),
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


def restored_density(record: Record) -> Density:
    space = restored_space(record.record("space"))
    domain = space
    if record.has("domain"):
        domain = restored_space(record.record("domain"))
        record.require(type(domain) is type(space) and domain.dim == space.dim, "domain", "like the space")
    source = restored_source(domain, record.record("events"))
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
    return Density(space, method, fit, source, _restored_naming(record.record("naming")))


def _restored_naming(record: Record) -> Naming:
    for key, value in record.entries().items():
        texts = value if isinstance(value, tuple) else (value,)
        record.require(all(isinstance(text, str) for text in texts), key, "text")
    return Naming(**record.entries())
