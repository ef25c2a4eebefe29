"""Saved models. Run this file to write the fixtures of a new format version; never rewrite older ones."""

import json
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from zoo import ball, ring_operator

import orbweb as ow
from orbweb.data.events import Events
from orbweb.data.partitions import Chunks
from orbweb.examples import town
from orbweb.io.model import VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def models():
    """Every space and every method, at least once."""
    streets, profile = (ow.Network(town(2).to_crs(4326)), lambda u: np.where(u < 1, np.cos(np.pi * u / 2) ** 6, 0))
    plans = {
        "network-auto": (streets, ow.Auto()),
        "network-heat": (streets, ow.Heat(40)),
        "graph-lepski": (ow.Graph.from_networkx(nx.grid_2d_graph(4, 4)), ow.Lepski()),
        "circle-bayes": (ow.Circle(24), ow.Bayes()),
        "circle-profile": (ow.Circle(), ow.LittlewoodPaley(0.2, profile=profile)),
        "torus-series": (ow.Torus([1, 2]), ow.Series(0.1)),
        "box-needlet": (ow.Box([(0, 1)]), ow.Needlet()),
        "sphere-needlet": (ow.Sphere(axial=True), ow.Needlet(finest=0.6)),
        "4-sphere-lepski": (ow.Sphere(4), ow.Lepski(finest=2.0)),
        "su2-needlet": (ow.SU2(), ow.Needlet(finest=1.0)),
        "so3-heat": (ow.SO3("m-3m"), ow.Heat()),
        "mesh-heat": (ow.Mesh(*ball(2)), ow.Heat(0.5)),
        "region-series": (ow.Region(shapely.box(0, 0, 2, 1)), ow.Series(0.3)),
        "cloud-heat": (ow.PointCloud(ow.Sphere().uniform(40)), ow.Heat(0.7)),
        "operator-heat": (ring_operator(20), ow.Heat(0.7)),
    }
    made = {name: ow.estimate(space, space.uniform(25), method) for name, (space, method) in plans.items()}
    hexagonal = ow.SO3("622")  # with a peak, since a uniform estimate would hide a change in the order of the nodes
    texture = ow.estimate(hexagonal, hexagonal.uniform(1), ow.Heat(0.2)).sample(60)
    made["so3-needlet"] = ow.estimate(hexagonal, texture, ow.Needlet(finest=0.27))
    path = ow.Graph(nx.to_scipy_sparse_array(nx.path_graph(3100)))
    made["graph-merged"] = ow.estimate(path, np.arange(1000, 2000, 10), ow.Needlet())
    rng, line = np.random.default_rng(0), ow.Euclidean(1)
    lon, lat = rng.standard_t(2, (2, 80)) / 9
    made["sphere-pilot"] = ow.estimate(ow.Sphere(), ow.lonlat(lon=lon, lat=lat))
    made["line-phi"] = ow.estimate(line, rng.normal(size=30), ow.LittlewoodPaley())
    made["line-auto"] = ow.estimate(line, np.concatenate([rng.normal(mean, 0.1, 60) for mean in range(5)]))
    made["line-stream"] = ow.estimate(line, Chunks.of(Events.checked(line, rng.integers(9, size=250_000))), ow.Heat())
    return made


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/*.orbweb")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_models_of_every_released_format_still_open(path):
    expected, density = json.loads(path.with_suffix(".json").read_text()), ow.load(path)
    points = density.space.export(np.array(expected["points"]))
    assert density.pdf(points) == pytest.approx(expected["pdf"], rel=1e-4)
    frame, (low, high) = density.to_frame(), density.interval(points)
    assert set(frame.columns) >= set(expected["columns"]) and frame["intensity"] @ frame["size"] == pytest.approx(
        expected["total"]
    )
    assert (low < high).all() and len(density.sample(3)) == 3 and "Density of" in repr(density)


def test_labels_columns_and_intervals_survive(tmp_path):
    streets = town(3).assign(lanes=2, osmid=lambda frame: [[1, 2]] + [3] * (len(frame) - 1))
    streets.index = pd.MultiIndex.from_arrays([streets.index * 10, streets["name"]], names=["u", None])
    network = ow.Network(streets)
    events = network.uniform(40)
    density = ow.estimate(network, events, ow.Heat())
    density.save(tmp_path / "m")
    loaded = ow.load(tmp_path / "m")
    pd.testing.assert_frame_equal(loaded.to_frame().drop(columns="osmid"), density.to_frame().drop(columns="osmid"))
    assert np.array_equal(loaded.interval(events), density.interval(events))


def test_broken_foreign_and_newer_files(tmp_path):
    path = tmp_path / "m"
    ow.estimate(ow.Circle(), [1, 2], ow.Heat(1)).save(path)
    whole = path.read_bytes()
    for content in (whole[:-30], whole[:60] + b"xxxx" + whole[64:], b"lon,lat\n", b""):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated or damaged"):
            ow.load(path)
    for header, message in (
        ({"format": "orbweb-density", "version": VERSION + 1}, "newer"),
        ({}, "not an orbweb model"),
    ):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("model.json", json.dumps(header))
        with pytest.raises(ValueError, match=message):
            ow.load(path)
    with pytest.raises(ValueError, match="holds code"):
        ow.Density.from_function(ow.Circle(), lambda t: 1).save(tmp_path / "known")
    assert [file.name for file in tmp_path.iterdir()] == ["m"]


if __name__ == "__main__":
    folder = FIXTURES / f"format-{VERSION}"
    folder.mkdir(parents=True)
    for name, density in models().items():
        points = density.space.check(density.sample(3))
        density.save(folder / f"{name}.orbweb")
        facts = {"points": points.tolist(), "pdf": density.field(points).tolist(), "total": density.total}
        (folder / f"{name}.json").write_text(json.dumps(facts | {"columns": list(density.to_frame().columns)}) + "\n")
