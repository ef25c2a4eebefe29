"""Saved models. Run this file to write the fixtures of a new format version; never rewrite older ones."""

import io
import json
import re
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
from saved_models import MAKERS, model

import orbweb as ow
from orbweb.core.terms import draws
from orbweb.examples import town
from orbweb.io.model import VERSION
from orbweb.io.model.names import SPACES
from orbweb.methods.cascade import rate
from orbweb.methods.names import METHODS

FIXTURES = Path(__file__).parent / "fixtures"
ROOT = Path(__file__).parents[1]
EVERY_FIXTURE = sorted(FIXTURES.glob("format-*/*.orbweb"))
AS_RELEASED = json.loads((FIXTURES / "read-by-0.2.0.json").read_text())  # what that release made of formats 1 and 2


def label(path):
    return f"{path.parent.name}/{path.stem}"


def is_comparison(path):
    return path.stem.startswith("comparison")


def places(result):
    """A few points in the internal form, where the result has weight."""
    return draws(result.domain, result.field, 5)


def layers(result, points):
    return {name: layer.at(points).tolist() for name, layer in result.layers.items()}


def assert_layers(result, points, expected, tolerance):
    found = layers(result, points)
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=tolerance, abs=0), name


def header_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    """The file of each of today's models, by its name."""
    folder = tmp_path_factory.mktemp("models")

    def path(name):
        if not (folder / name).exists():
            model(name).save(folder / name)
        return folder / name

    return path


@pytest.mark.parametrize("name", MAKERS)
def test_a_model_comes_back_whole(name, file_of):
    result, loaded = model(name), ow.load(file_of(name))
    points = places(result)
    assert type(loaded) is type(result) and repr(loaded) == repr(result)
    assert loaded.naming == result.naming and list(loaded.layers) == list(result.layers)
    assert_layers(loaded, points, layers(result, points), 1e-9)


@pytest.mark.parametrize(
    "name",
    [
        "network-auto",
        "network-covariates",
        "circle-bayes",
        "circle-excess",
        "circle-exposure",
        "torus-series",
        "line-order",
        "line-dated",
        "line-stream",
        "earth-auto",
        "product-dated",
        "product-exposure",
        "comparison-circle",
    ],
)
def test_intervals_are_made_again_from_the_saved_events(name, file_of):
    points = model(name).space.export(places(model(name)))
    expected = np.array(model(name).interval(points))
    assert np.array(ow.load(file_of(name)).interval(points)) == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_stream_at_a_fixed_bandwidth_says_why_it_has_no_intervals(file_of):
    with pytest.raises(ValueError, match="stream"):
        ow.load(file_of("line-totals")).interval([4])


def test_effects_survive(file_of):
    pd.testing.assert_frame_equal(ow.load(file_of("network-covariates")).effects, model("network-covariates").effects)


def test_values_do_not_depend_on_the_cascades_weights(file_of, monkeypatch):
    files = {name: file_of(name) for name in MAKERS}

    def missing():
        raise LookupError("the weights were read")

    monkeypatch.setattr(rate, "_weights", missing)
    with pytest.raises(LookupError):
        MAKERS["line-auto"]()
    for name, path in files.items():
        loaded = ow.load(path)
        points = places(loaded)
        assert_layers(loaded, points, layers(model(name), points), 1e-9)
    table = ow.load(files["network-auto"]).to_frame()
    pd.testing.assert_frame_equal(table, model("network-auto").to_frame())


def test_every_kind_is_covered_and_documented(file_of):
    keys, kinds = set(), set()
    for name in MAKERS:
        header = header_of(file_of(name))
        if "method" in header:  # whose settings, and the names of whose shares, are documented with the methods
            kinds.add(header.pop("method")["name"])
            header["estimate"]["shares"] = None
        keys |= {path[-1] for path in leaves(header) if isinstance(path[-1], str)}
        kinds |= {reduce(getitem, path, header) for path in leaves(header) if path[-1] in ("kind", "layout")}
    files = [path for path in (ROOT / "src").rglob("*.py") if path.parent.name != "page"]  # pages have their own kinds
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    written = set(re.findall(r'\{"(?:kind|layout)": "([\w-]+)"', source))
    assert {"bisected", "whitened"} <= written
    assert written | set(SPACES) | set(METHODS) == kinds
    documented = (ROOT / "docs/format.md").read_text(encoding="utf-8")
    assert sorted(name for name in keys | kinds if f"`{name}`" not in documented) == []


@pytest.mark.parametrize("path", list(filter(is_comparison, EVERY_FIXTURE)), ids=label)
def test_comparisons_of_every_released_format_still_open(path):
    expected, comparison = json.loads(path.with_suffix(".json").read_text()), ow.load(path)
    assert_layers(comparison, np.array(expected["points"]), expected["layers"], 1e-4)
    assert set(comparison.to_frame().columns) >= set(expected["columns"])
    assert sum(comparison.counts.values()) == expected["total"]


@pytest.mark.parametrize("path", [path for path in EVERY_FIXTURE if not is_comparison(path)], ids=label)
def test_models_of_every_released_format_still_open(path, tmp_path):
    expected, density = json.loads(path.with_suffix(".json").read_text()), ow.load(path)
    points = density.space.export(np.array(expected["points"]))
    assert density.pdf(points) == pytest.approx(expected["pdf"], rel=1e-4)
    assert_layers(density, np.array(expected["points"]), expected.get("layers", {}), 1e-4)
    frame = density.to_frame()
    assert set(frame.columns) >= set(expected["columns"])
    assert frame["intensity"] @ frame["size"] == pytest.approx(expected["total"])
    if not path.stem.endswith("totals"):
        low, high = density.interval(points)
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
def saved(request, tmp_path):
    space, method = {
        "network": lambda: (ow.Network(town(2)), ow.Lepski(finest=60)),
        "sphere": lambda: (ow.Sphere(), ow.Needlet(finest=0.6)),
        "graph": lambda: (ow.Graph.from_networkx(nx.path_graph(5)), ow.Heat(1)),
        "region": lambda: (ow.Region(shapely.box(0, 0, 2, 1)), ow.Heat(1)),
    }[request.param]()
    density = ow.estimate(space, space.uniform(20), method)
    density.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_missing_or_cut_member_is_refused_on_loading(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if ".npy" in name}
    for name, array in arrays.items():
        changes = [lambda m, name=name: m.pop(name), lambda m, name=name: m.update({name: m[name][:-4]})]
        if array.dtype.kind == "f":
            changes.append(lambda m, name=name, array=array: m.update({name: npy(array * np.nan)}))
        for change in changes:
            with pytest.raises(ValueError, match="damaged"):
                ow.load(rewritten(saved, tmp_path / "broken", change))


def test_a_changed_header_gives_one_message_or_a_model_that_works(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        paths = list(leaves(json.loads(archive.read("model.json"))))
    rng, refused = np.random.default_rng(0), 0
    for index in rng.permutation(len(paths))[:60]:
        *parents, last = paths[index]
        value = [KeyError, None, -1, "text", [], {"$array": "0.npy"}, 10**12][rng.integers(7)]

        def change(members, parents=parents, last=last, value=value):
            entry = reduce(getitem, parents, members["model.json"])
            entry.pop(last) if value is KeyError else entry.__setitem__(last, value)

        try:
            density = ow.load(rewritten(saved, tmp_path / "changed", change))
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


def write_fixtures(folder):
    folder.mkdir(parents=True)
    for name in MAKERS:
        result = model(name)
        result.save(folder / f"{name}.orbweb")
        points = places(result)
        facts = {
            "points": points.tolist(),
            "pdf": result.field(points).tolist(),
            "layers": layers(result, points),
            "total": result.source.total,
            "columns": list(result.to_frame().columns),
        }
        (folder / f"{name}.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    write_fixtures(FIXTURES / f"format-{VERSION}")
