"""The records of a comparison: its labels, and the corrections that make up its estimate."""

from collections.abc import Hashable

import numpy as np

from orbweb.comparison.odds import Corrections, Odds, Pass, Rung
from orbweb.comparison.result import Comparison
from orbweb.comparison.smoothers import Direct
from orbweb.core.fields import Field, Gridded
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.data.source import InMemory, Source
from orbweb.io.model.terms import restored_term, term_record

PLAIN = (str, bool, int, float)  # labels of any other type are saved as their text


def comparison_record(comparison: Comparison) -> Entries:
    labels = comparison.labels
    odds = comparison.odds
    reference = None if comparison.reference is None else labels.index(comparison.reference)
    return {
        "labels": {"names": [_plain(label) for label in labels], "codes": comparison.codes, "reference": reference},
        "estimate": {
            "corrections": _corrections_record(odds.corrections),
            "pooled": term_record(odds.pooled),
            "structure": odds.structure,
            "offsets": odds.offsets,
            "notes": list(comparison.notes),
        },
    }


def _plain(label: Hashable) -> Hashable:
    return label if type(label) in PLAIN and label not in (np.inf, -np.inf) else str(label)


def _corrections_record(field: Field) -> Entries:
    if isinstance(field, Gridded):
        layout = field.grid.record(field.values[:, 0])
        others = [field.grid.record(column)["values"] for column in field.values.T[1:]]
        return {"kind": "nodal", **layout, "further": others}
    assert isinstance(field, Corrections)
    scales = [_rung_record(rung) for rung in field.rungs]
    return {"kind": "kernels", "points": field.points, "masses": field.masses, "scales": scales}


def _rung_record(rung: Rung) -> Entries:
    passes = [{"expected": each.expected, "labels": each.labels, "priors": each.priors} for each in rung.passes]
    return {"bandwidth": rung.scale, "height": rung.height, "passes": passes}


def restored_comparison(record: Record, space: Space, source: Source, naming: Naming) -> Comparison:
    record.require(isinstance(source, InMemory), "events", "rows")
    assert isinstance(source, InMemory)
    record.require(source.events.mass.min() > 0, "events", "rows with some weight")
    labels = record.record("labels")
    names = tuple(labels.value("names", list))
    plain = all(isinstance(name, PLAIN) for name in names)
    labels.require(plain and len(set(names)) == len(names) > 1, "names", "two or more different texts or numbers")
    codes = labels.indices("codes", (len(source.events),), len(names)).astype(np.intp)
    labels.require(len(np.unique(codes)) == len(names), "codes", "of every label")
    reference = names[labels.whole("reference", 0, len(names) - 1)] if labels.has("reference") else None
    estimate = record.record("estimate")
    odds = _restored_odds(source.space, estimate, len(names))
    return Comparison(space, source, codes, names, reference, odds, naming, estimate.texts("notes"))


def _restored_odds(domain: Space, record: Record, labels: int) -> Odds:
    own = record.record("corrections")
    corrections = own.choice("kind", {"nodal": _nodal, "kernels": _kernels})(domain, own, labels)
    structure = record.array("structure", (labels,))
    offsets = record.array("offsets", (labels,))
    return Odds(corrections, structure, offsets, restored_term(domain, record.record("pooled")))


def _nodal(domain: Space, record: Record, labels: int) -> Field:
    layout, first = domain.grids.restore(record)
    further = record.value("further", list)
    record.require(len(further) == 2 * labels - 1, "further", "the rest of two columns for each label")
    columns = [domain.grids.restore(Record(record.entries() | {"values": each}, "'further'"))[1] for each in further]
    return Gridded(layout, np.column_stack([first, *columns]), signed=True)


def _kernels(domain: Space, record: Record, labels: int) -> Field:
    points = domain.restored_points(record, "points")
    masses = record.array("masses", (len(points), labels))
    record.require(masses.min() >= 0, "masses", "never negative")
    rungs = [_restored_rung(each, len(points), labels) for each in record.records("scales")]
    record.require(rungs, "scales", "a list of at least one")
    return Corrections(Direct(domain), points, masses, rungs)


def _restored_rung(record: Record, sites: int, labels: int) -> Rung:
    passes = [_restored_pass(each, sites, labels) for each in record.records("passes")]
    record.require(passes, "passes", "a list of at least one")
    return Rung(record.positive("bandwidth"), record.positive("height"), passes)


def _restored_pass(record: Record, sites: int, labels: int) -> Pass:
    expected = record.array("expected", (sites, labels))
    record.require(expected.min() >= 0, "expected", "never negative")
    corrected = record.indices("labels", (None,), labels)
    priors = record.array("priors", corrected.shape)
    record.require((priors > 0).all(), "priors", "positive")
    return Pass(expected, corrected, priors)
