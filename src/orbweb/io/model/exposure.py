"""The saved record of an exposure and of the effects of covariates."""

from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.exposure.factors import AtJunctions, ByField, ByRow, Factor
from orbweb.exposure.features import Features, Lines, features_of
from orbweb.exposure.lifted import Lifted
from orbweb.exposure.measure import Exposure
from orbweb.io.model.names import restored_space, space_record
from orbweb.io.model.terms import field_record, restored_field


def exposure_record(exposure: Exposure) -> Entries:
    if isinstance(exposure, Lifted):
        return {"first_factor": exposure_record(exposure.own)}
    return {
        "level": exposure.level and _factor_record(exposure.level),
        "effects": [_factor_record(factor) for factor in exposure.effects],
        "table": exposure.table,
        "mean": exposure.mean,
        "focus": exposure.focus,
    }


def _factor_record(factor: Factor) -> Entries:
    match factor:
        case ByRow():
            return {"kind": "rows", "values": factor.values, "per": factor.per}
        case AtJunctions():
            return {"kind": "junctions", "values": factor.values, "reach": factor.reach}
        case ByField() if factor.plain:
            terms = field_record(factor.field)
            return {"kind": "intensity", "domain": space_record(factor.domain), "terms": terms, "total": factor.total}
    raise ValueError(
        "this model cannot be saved, since its exposure or a covariate is a function, or has an exposure of its own"
    )


def restored_exposure(domain: Space, record: Record) -> Exposure:
    import pandas as pd

    if domain.factors is not None and record.has("first_factor"):
        return Lifted(domain, restored_exposure(domain.factors.spaces[0], record.record("first_factor")))
    features = features_of(domain)
    level = record.optional(record.record, "level")
    return Exposure(
        domain,
        features,
        _restored_factor(features, level) if level else None,
        tuple(_restored_factor(features, effect) for effect in record.records("effects")),
        record.optional(record.value, "table", pd.DataFrame),
        record.positive("mean"),
        domain.restored_points(record, "focus"),
    )


def _restored_factor(features: Features | None, record: Record) -> Factor:
    match record.text("kind"):
        case "rows" if features:
            values = record.array("values", (len(features.table),))
            record.require(values.min() >= 0, "values", "zero or more")
            return ByRow(values, record.text("per"))
        case "junctions" if isinstance(features, Lines):
            return AtJunctions(record.array("values", (3,)), record.positive("reach"))
        case "intensity":
            domain = restored_space(record.record("domain"))
            return ByField(domain, restored_field(domain, record, "terms"), record.positive("total"))
    raise ValueError(f"its space has no exposure of the kind {record.text('kind')!r}")
