"""The saved record of the events, or of the bins that stand for them."""

import numpy as np

from orbweb.arrays import Array
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.excess import Excess
from orbweb.data.sample import Sample
from orbweb.data.source import InMemory, Source, Streamed


def source_record(source: Source) -> Entries:
    totals = {"count": source.count, "total": source.total, "seed": source.seed}
    if isinstance(source, InMemory):
        events = source.events
        rows = {"points": events.points, "weights": events.weights, "counts": events.counts, "groups": events.groups}
        return {"kind": "rows", **totals, **rows, **_order_record(events.order)}
    if source.kept is None:
        return {"kind": "totals", **totals}
    sample = source.tuning[0]
    bins = {"points": sample.points, "batches": sample.table, "effective": sample.effective, "finest": sample.finest}
    return {"kind": "bins", **totals, **bins, "sharpest": sample.sharpest or None, **_excess_record(sample.excess)}


def _order_record(order: Array | None) -> Entries:
    if order is None:
        return {}
    return {"microseconds": order.astype(np.int64)} if order.dtype.kind in "mM" else {"order": order}


def _restored_order(record: Record, rows: tuple[int]) -> Array | None:
    times = record.optional(record.array, "microseconds", rows, "i")
    return record.optional(record.array, "order", rows) if times is None else times.astype("timedelta64[us]")


def _excess_record(excess: Excess | None) -> Entries:
    if excess is None:
        return {}
    amounts = {"excess_shares": excess.shares, "excess_counts": excess.counts}
    return {"excess_points": excess.points, **amounts, "excess_scale": excess.scale}


def _restored_excess(space: Space, record: Record) -> Excess | None:
    scale = record.optional(record.positive, "excess_scale")
    if scale is None:
        return None
    points = space.restored_points(record, "excess_points")
    shares = record.array("excess_shares", (len(points),))
    counts = record.array("excess_counts", (len(points),))
    record.require(shares.min() > 0 and shares.sum() < 1, "excess_shares", "positive, with a sum below 1")
    record.require(counts.min() > 0, "excess_counts", "positive")
    return Excess(points, shares, counts, scale)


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
        groups = record.optional(record.array, "groups", rows, "iu")
        return source._with(events=events._with(groups=groups, order=_restored_order(record, rows)))
    table = record.matrix("batches", (len(points), None))
    record.require(table.shape[1] <= table.nnz and table.data.min() >= 0, "batches", "filled with weights")
    scales = record.positive("finest"), record.optional(record.positive, "sharpest") or 0.0
    excess = _restored_excess(space, record)
    sample = Sample(space, points, table, record.positive("effective"), *scales, seed, excess=excess)
    return source._with(found=[(sample, [])])
