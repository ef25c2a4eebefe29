"""The saved record of the events, or of the bins that stand for them."""

from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.repeats import Rule
from orbweb.data.sample import Sample
from orbweb.data.source import InMemory, Source, Streamed


def source_record(source: Source) -> Entries:
    totals = {"count": source.count, "total": source.total, "seed": source.seed}
    if isinstance(source, InMemory):
        events = source.events
        rows = {"points": events.points, "weights": events.weights, "counts": events.counts, "groups": events.groups}
        return {"kind": "rows", **totals, **rows}
    if source.kept is None:
        return {"kind": "totals", **totals}
    sample = source.tuning[0]
    bins = {"points": sample.points, "batches": sample.table, "effective": sample.effective, "finest": sample.finest}
    return {"kind": "bins", **totals, **bins}


def restored_source(space: Space, record: Record) -> Source:
    """`space` is the model's domain."""
    kinds: dict[str, type[Source]] = {"rows": InMemory, "bins": Streamed, "totals": Streamed}
    kind = record.choice("kind", kinds)
    seed = record.whole("seed")
    source = object.__new__(kind)._with(
        space=space, count=record.whole("count", 1), total=record.positive("total"), seed=seed
    )
    if record.text("kind") == "totals":
        return source._with(found=[])
    points = space.restored_points(record, "points")
    if record.text("kind") == "rows":
        rows = (len(points),)
        weights = record.optional(record.array, "weights", rows)
        counts = record.optional(record.array, "counts", rows)
        events = Events.validated(points, weights, counts)
        return source._with(events=events._with(groups=record.optional(record.array, "groups", rows, "iu")))
    table = record.matrix("batches", (len(points), None))
    record.require(table.shape[1] <= table.nnz and table.data.min() >= 0, "batches", "filled with weights")
    sample = Sample(space, points, table, None, record.positive("effective"), record.positive("finest"), Rule(), seed)
    return source._with(found=[(sample, [])])
