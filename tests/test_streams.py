"""Data in partitions: Dask collections, large files and large arrays."""

import json
import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from zoo import CASES

import orbweb as ow
from orbweb.data import source
from orbweb.data.events import Events
from orbweb.data.partitions import Chunks


@pytest.fixture
def small_pilot(monkeypatch):
    """So that modest inputs take the streaming path."""
    monkeypatch.setattr("orbweb.data.reductions.PILOT", 2000)
    monkeypatch.setattr("orbweb.data.partitions.ROWS", 7000)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_summaries_of_partitions_add_up_to_the_whole(case, small_pilot):
    points, places = case.events(20_000 if case.space.dim < 4 else 8000), case.events(100, 1)
    weights = np.random.default_rng(0).random(len(points))
    chunks = Chunks.of(Events.checked(case.space, points, weights))
    for method in (ow.Heat(case.bandwidth), ow.LittlewoodPaley(case.bandwidth, nonnegative=False)):
        whole, streamed = (
            ow.estimate(case.space, points, method, weights=weights),
            ow.estimate(case.space, chunks, method),
        )
        assert isinstance(streamed.source, source.Streamed)
        assert streamed.intensity(places) == pytest.approx(
            whole.intensity(places), abs=1e-4 * whole.intensity(places).max()
        )
    tuned = ow.estimate(case.space, chunks, ow.Heat())
    memory = ow.estimate(case.space, points, ow.Heat(tuned.bandwidth), weights=weights).pdf(places)
    assert np.abs(tuned.pdf(places) - memory).mean() < 0.05 * memory.mean() and "finest scale" in repr(tuned)


def test_summaries_shrink_and_sample_rightly(small_pilot):
    x = np.random.default_rng(0).normal(size=50_000)
    density = ow.estimate(ow.Euclidean(1), da.from_array(x, 9000), ow.Heat(0.5))
    assert len(density.field.source.points) < 200
    assert density.sample(20_000).var() == pytest.approx(1.25, rel=0.05)
    low, high = density.interval([0.0])
    assert (high - low)[0] == pytest.approx(
        np.ptp(ow.estimate(ow.Euclidean(1), x, ow.Heat(0.5)).interval([0.0])), rel=0.5
    )


def test_a_dataframe_with_named_columns(small_pilot):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"hour": rng.normal(12, 2, 9000), "n": rng.integers(0, 4, 9000)})
    whole = ow.estimate(ow.Circle(24), frame.hour, ow.Heat(1), counts=frame.n).intensity(range(24))
    lazy = dd.from_pandas(frame, npartitions=4)
    for points, counts in (
        (lazy, "n"),
        (lazy.hour, lazy.n),
        (da.from_array(frame.hour.to_numpy(), 1000), frame.n.to_numpy()),
    ):
        assert ow.estimate(ow.Circle(24), points, ow.Heat(1), counts=counts).intensity(range(24)) == pytest.approx(
            whole, abs=1e-4 * whole.max()
        )
    frame.loc[5000, "hour"] = np.nan
    with pytest.raises(ValueError, match="partition 2.*row 500"):
        ow.estimate(ow.Circle(24), dd.from_pandas(frame, npartitions=4), counts="n")


def test_the_default_on_a_stream_holds_sites_together(small_pilot):
    sites = np.random.default_rng(0).normal(size=3000)
    density = ow.estimate(ow.Euclidean(1), da.from_array(np.tile(sites, 5), 3000))
    assert density.pdf([0, 1]) == pytest.approx([0.399, 0.242], abs=0.03) and density.bandwidth > 0.05


def test_a_file_in_many_chunks(orbweb, monkeypatch, small_pilot):
    monkeypatch.setattr("orbweb.io.tables.ROWS", 500)
    x = np.random.default_rng(0).normal(size=6000)
    pd.DataFrame({"x": np.append(x, np.nan), "note": "a"}).to_csv("in.csv", index=False)
    facts = json.loads(orbweb("fit in.csv --on euclidean --bandwidth 0.3 --save m.orbweb --json"))
    assert (facts["rows"], facts["events"]) == (6001, 6000)
    orbweb("score m.orbweb in.csv -o out.parquet")
    assert pd.read_parquet("out.parquet").density[:-1].to_numpy() == pytest.approx(
        ow.estimate(ow.Euclidean(1), x, ow.Heat(0.3)).pdf(x), abs=1e-4
    )


def stop_a_worker_once(block, marker, block_id=None):
    if block_id[0] == 12 and not marker.exists():
        marker.touch()
        os._exit(1)
    return block


def test_on_a_cluster_even_when_a_worker_stops(orbweb):
    points, method = ow.Sphere().uniform(300_000), ow.Heat(0.3)
    whole = ow.estimate(ow.Sphere(), points, method).pdf(points[:50])
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        pd.DataFrame(points, columns=list("xyz")).to_parquet("in.parquet", row_group_size=50_000)
        orbweb(f"fit in.parquet --on sphere --bandwidth 0.3 --scheduler {cluster.scheduler_address} --save m.orbweb")
        assert ow.load("m.orbweb").pdf(points[:50]) == pytest.approx(whole, rel=1e-4)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        marker = Path("stopped").resolve()
        lazy = da.from_array(points, (15_000, 3)).map_blocks(stop_a_worker_once, marker, meta=points[:0])
        density = ow.estimate(ow.Sphere(), lazy, method)
    assert marker.exists() and density.total == 300_000
    assert density.pdf(points[:50]) == pytest.approx(whole, rel=1e-4)
