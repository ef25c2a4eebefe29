"""Saved models. Run this file to write the fixtures of a new format version; never rewrite older ones."""

import io
import json
import tracemalloc
import zipfile
from functools import reduce
from operator import getitem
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


EVERY_FIXTURE = sorted(FIXTURES.glob("format-*/*.orbweb"))
AS_RELEASED = json.loads((FIXTURES / "read-by-0.2.0.json").read_text())  # what that release made of formats 1 and 2


def label(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", EVERY_FIXTURE, ids=label)
def test_models_of_every_released_format_still_open(path, tmp_path):
    expected, density = json.loads(path.with_suffix(".json").read_text()), ow.load(path)
    points = density.space.export(np.array(expected["points"]))
    assert density.pdf(points) == pytest.approx(expected["pdf"], rel=1e-4)
    frame, (low, high) = density.to_frame(), density.interval(points)
    assert set(frame.columns) >= set(expected["columns"])
    assert frame["intensity"] @ frame["size"] == pytest.approx(expected["total"])
    assert (low < density.pdf(points)).all() and (density.pdf(points) < high).all()
    assert (density.pdf(density.sample(3)) > 0).all()
    density.save(tmp_path / "again")
    assert ow.load(tmp_path / "again").pdf(points) == pytest.approx(expected["pdf"], rel=1e-4)

    if released := AS_RELEASED.get(label(path)):
        values = density.field(np.array(released["points"]))
        assert values == pytest.approx(released["pdf"], abs=1e-4 * max(released["pdf"]))
        assert repr(density) == released["summary"]
        if type(density.method) in (ow.Heat, ow.LittlewoodPaley, ow.Series):  # whose intervals need no tuning
            assert high - low == pytest.approx(np.subtract(released["high"], released["low"]), rel=0.25)


def test_an_old_posterior_is_whole():
    density = ow.load(FIXTURES / "format-1/circle-bayes.orbweb")
    posterior, hours = density.posterior, np.arange(24)
    assert np.exp(posterior.probability @ np.log(2 * posterior.time) / 2) == pytest.approx(density.bandwidth)
    assert posterior.draws(hours, 400).mean(axis=0) == pytest.approx(density.pdf(hours), rel=0.1)


def rewritten(source, target, change):
    """A copy of a model, after `change` has edited a dict of its members, in which the header is parsed."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.loads(members["model.json"])
    change(members)
    members["model.json"] = json.dumps(members["model.json"])
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def leaves(value, path=()):
    """The path to every entry of a header."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key)
        yield from leaves(item, (*path, key))


@pytest.fixture(params=["network", "sphere", "graph", "region"])
def model(request, tmp_path):
    space, method = {
        "network": lambda: (ow.Network(town(2)), ow.Lepski(finest=60)),
        "sphere": lambda: (ow.Sphere(), ow.Needlet(finest=0.6)),
        "graph": lambda: (ow.Graph.from_networkx(nx.path_graph(5)), ow.Heat(1)),
        "region": lambda: (ow.Region(shapely.box(0, 0, 2, 1)), ow.Heat(1)),
    }[request.param]()
    density = ow.estimate(space, space.uniform(20), method)
    density.save(tmp_path / "model")
    return tmp_path / "model", density.sample(5)


def test_the_format_names_no_class(model):
    with zipfile.ZipFile(model[0]) as archive:
        header = json.loads(archive.read("model.json"))
    assert {"space", "events", "method", "estimate"} <= header.keys()
    names = {path[-1] for path in leaves(header) if isinstance(path[-1], str)}
    documented = (Path(__file__).parents[1] / "docs/format.md").read_text(encoding="utf-8")
    assert [name for name in names - header["method"]["settings"].keys() if f"`{name}`" not in documented] == []


def test_a_missing_or_cut_member_is_refused_on_loading(model, tmp_path):
    with zipfile.ZipFile(model[0]) as archive:
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if ".npy" in name}
    for name, array in arrays.items():
        changes = [lambda m, name=name: m.pop(name), lambda m, name=name: m.update({name: m[name][:-4]})]
        if array.dtype.kind == "f":
            changes.append(lambda m, name=name, array=array: m.update({name: npy(array * np.nan)}))
        for change in changes:
            with pytest.raises(ValueError, match="damaged"):
                ow.load(rewritten(model[0], tmp_path / "broken", change))


def test_a_changed_header_gives_one_message_or_a_model_that_works(model, tmp_path):
    with zipfile.ZipFile(model[0]) as archive:
        paths = list(leaves(json.loads(archive.read("model.json"))))
    rng, refused = np.random.default_rng(0), 0
    for index in rng.permutation(len(paths))[:60]:
        *parents, last = paths[index]
        value = [KeyError, None, -1, "text", [], {"$array": "0.npy"}, 10**12][rng.integers(7)]

        def change(members, parents=parents, last=last, value=value):
            entry = reduce(getitem, parents, members["model.json"])
            entry.pop(last) if value is KeyError else entry.__setitem__(last, value)

        try:
            density = ow.load(rewritten(model[0], tmp_path / "changed", change))
        except ValueError as error:
            refused += str(tmp_path / "changed") in str(error)
        else:
            assert np.isfinite(density.field(density.space.draw_reference(3, rng))).all(), paths[index]
    assert refused > 0.5 * min(len(paths), 60)


@pytest.mark.parametrize("source", ["format-2/circle-bayes", "today"])
def test_a_small_file_cannot_claim_much_memory(source, tmp_path):
    path = FIXTURES / f"{source}.orbweb"
    if source == "today":
        ow.estimate(ow.Circle(), [1, 2], ow.Heat(1)).save(path := tmp_path / "model")
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    tracemalloc.start()
    for content in (claim.getvalue(), npy(np.zeros((10**11, 0)))):
        with pytest.raises(ValueError, match="claims"):
            ow.load(rewritten(path, tmp_path / "greedy", lambda m, content=content: m.update({"0.npy": content})))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    with (
        zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("model.json", "w") as file,
    ):
        for _ in range(400):
            file.write(b" " * 2**20)
    with pytest.raises(ValueError, match="claims"):
        ow.load(tmp_path / "bomb")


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
