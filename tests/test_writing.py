"""Outputs are whole, spare what was there, and keep every value. Limits and signals are real, in child processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import trimesh
from zoo import ball

import orbweb as ow
from orbweb.examples import town
from orbweb.io.output import write_density, write_table
from orbweb.io.staging import staged
from orbweb.io.targets import labelled_paths

FIT = "fit crashes.gpkg --on streets.shp --bandwidth 90"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def streets(orbweb):
    frame = town(3)
    frame.to_file("streets.shp")
    places = shapely.points(ow.Network(frame).uniform(12).xy)
    gpd.GeoDataFrame({"age": ["<18", ">18", "A", "a"] * 3}, geometry=places, crs=frame.crs).to_file("crashes.gpkg")
    return frame


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr(ow, "estimate", lambda *arguments, **options: pytest.fail("the fit began"))


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def write(frame, name):
    with staged() as stage:
        write_table([frame], Path(name), stage)


def points(n=3, crs=32618, **columns):
    xy = np.random.default_rng(0).uniform(0, 1e4, (n, 2)) + (5e5, 5e6)
    return gpd.GeoDataFrame(columns, geometry=shapely.points(xy), crs=crs)


def child(code, **environment):
    options = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="latin-1")
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o streets.SHP", "input"),
        ("--save streets.dbf", "input"),
        ("--save streets.qix", "input"),
        ("--save crashes.gpkg-wal", "input"),
        ("-o link.gpkg", "input"),
        ("-o out.shp --save out.DBF", "two outputs"),
        ("--plot out.png --save OUT.png", "two outputs"),
        ("-o nowhere/out.csv", "no such folder"),
        ("-o folder.csv", "a folder"),
        (f"-o {'x' * 300}.csv", "cannot be written"),
        ("-o out.ply", "for meshes"),
        ("-o out.doc", ".gpkg"),
        ("-o text.gpkg", "not a database"),
    ],
)
def test_a_bad_target_is_refused_before_the_fit(orbweb, streets, no_fit, options, message):
    os.link("crashes.gpkg", "link.gpkg")
    Path("folder.csv").mkdir()
    Path("text.gpkg").write_text("notes " * 100)
    before = files()
    assert message in orbweb(f"{FIT} {options}", 2)
    assert files() == before


def test_a_missing_extra_is_named_before_the_fit(orbweb, no_fit, monkeypatch):
    Path("in.csv").write_text("lon,lat\n1,2\n")
    monkeypatch.setitem(sys.modules, "astropy.io.fits", None)
    assert "[healpix]" in orbweb("fit in.csv --on sphere -o out.fits", 2)


def test_categories_get_distinct_files(orbweb, streets):
    orbweb(f"{FIT} --by age --save m.orbweb")
    assert len({path.name.lower() for path in Path().glob("m-*.orbweb")}) == 4
    values = ["A", "a", "a-2", "a b", "a_b", "a/b", "é", "É", "東" * 90, "東" * 91, ""]
    names = {value: path.name for value, path in labelled_paths(Path("m.x"), values).items()}
    assert len({name.casefold() for name in names.values()}) == len(values)
    assert (names["a-2"], names["a_b"]) == ("m-a-2.x", "m-a_b.x")
    assert max(len(name.encode()) for name in names.values()) < 255


EDITOR = """
import sqlite3
database = sqlite3.connect("project.gpkg", isolation_level=None)
database.executescript("PRAGMA journal_mode = {}; CREATE TABLE notes (x INTEGER); INSERT INTO notes VALUES (1)")
print(flush=True)
input()
database.execute("INSERT INTO notes VALUES (2)")
print(database.execute("SELECT count(*) FROM project").fetchone()[0])
"""


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_geopackage_that_is_open_elsewhere_keeps_every_edit(orbweb, streets, journal):
    streets.to_file("project.gpkg", layer="mine")
    with child(EDITOR.format(journal)) as editor:
        editor.stdout.readline()
        orbweb(f"{FIT} -o project.gpkg")
        seen, errors = editor.communicate("\n")
    assert int(seen) == len(gpd.read_file("project.gpkg", layer="project")) > 0, errors
    assert len(gpd.read_file("project.gpkg", layer="mine")) == len(streets)
    with closing(sqlite3.connect("project.gpkg")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT x FROM notes").fetchall() == [(1,), (2,)]


def test_an_edit_in_progress_or_made_meanwhile_is_never_overwritten(orbweb, streets, no_fit, monkeypatch):
    monkeypatch.setattr("orbweb.io.writers.geopackage.PATIENCE", 0.05)
    streets.to_file("project.gpkg", layer="mine")
    Path("old.csv").write_text("old")
    with closing(sqlite3.connect("project.gpkg", isolation_level=None)) as editor:
        editor.executescript("PRAGMA journal_mode = WAL; BEGIN; CREATE TABLE notes (x INTEGER)")
        assert "locked" in orbweb(f"{FIT} -o project.gpkg", 2)
        with pytest.raises(OSError, match="locked"):
            write(points(), "project.gpkg")
        with pytest.raises(OSError, match="changed it meanwhile"), staged() as stage:
            write_table([points()], Path("project.gpkg"), stage)
            write_table([points()], Path("old.csv"), stage)
            editor.execute("COMMIT")
    assert sorted(gpd.list_layers("project.gpkg").name) == ["mine", "notes"]
    assert Path("old.csv").read_text() == "old"


LIMITED = """
import resource
from pathlib import Path
import geopandas, numpy as np, trimesh
import orbweb as ow
from orbweb.cli.options import Options
from orbweb.cli.results import write_results
from orbweb.cli.findings import Findings
from orbweb.cli.request import Request

def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}

def attempt(density, options, limit, resolution=0.9):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        write_results(Findings({None: density}), Request(options, resolution))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

globe = ow.estimate(ow.Sphere(), [(0, 0, 1)], ow.Heat(1))
ball = trimesh.creation.icosphere(1)
mesh = ow.estimate(ow.Mesh(ball.vertices, ball.faces), [ball.vertices[0]], ow.Heat(1))
for suffix in "csv tsv parquet xlsx gpkg geojson shp fgb ply fits jpg orbweb".split():
    role = {"jpg": "plot", "orbweb": "save"}.get(suffix, "output")
    path = Path(f"out.{suffix}")
    options = Options(events=Path("none"), **{role: [path] if role == "output" else path})
    density = mesh if suffix == "ply" else globe
    attempt(density, options, resource.RLIM_INFINITY)
    before = files()
    size = max(map(len, before.values()))
    slack = 20 if suffix in ("xlsx", "orbweb") else 2  # they hold the time, so their size varies a little
    for limit in [size - slack] if suffix == "jpg" else [30, 150, size // 2, size - 300, size - slack]:
        try:
            attempt(density, options, limit)
        except OSError as error:
            assert str(error).startswith(f"out.{suffix} cannot be written"), error
        else:
            raise AssertionError(f"{suffix} of {size} bytes passed a limit of {limit}")
        assert files() == before, (suffix, limit)
    for path in before:
        path.unlink()
    print(suffix)

options = Options(events=Path("none"), output=[Path("-new.gpkg")])
attempt(globe, options, resource.RLIM_INFINITY, 0.1)
size = options.output[0].stat().st_size
options.output[0].unlink()
try:
    attempt(globe, options, size - 20_000, 0.1)  # room for the rows, and not for their index
except OSError:
    print(*files() or ["index"])
"""


@posix
def test_a_write_that_stops_short_leaves_the_old_file(orbweb):
    done, errors = child(LIMITED).communicate()
    assert done.split()[12:] == ["index"], errors


BUSY = """
import numpy as np
from numba import njit
from orbweb.cli.guard import mistakes, prepare_process
from orbweb.io.staging import staged
import typer

def spin(n):
    x = 0.0
    for i in range(n):
        x = np.sin(x + i)
    return np.full(2, x), np.ones(3)

spin = njit(spin)
spin(1)
prepare_process()
try:
    with mistakes(), staged() as stage:
        stage("out.csv").write_text("new")
        print(flush=True)
        while True:
            spin(10**7)
except typer.Exit as end:
    raise SystemExit(end.exit_code)
"""


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_compiled_code_ends_quietly_and_leaves_nothing(orbweb, stop):
    Path("out.csv").write_text("old")
    with child("import signal; signal.signal(2, signal.default_int_handler)" + BUSY) as busy:
        busy.stdout.readline()
        time.sleep(0.05)
        busy.send_signal(stop)
        assert busy.communicate(timeout=60) == ("", "") and busy.returncode == 128 + stop
    assert files() == {Path("out.csv"): b"old"}


@posix
def test_compiled_code_needs_no_cache_and_lets_ctrl_c_through(orbweb):
    Path("__pycache__").touch()  # a file where a folder is needed stops even root
    Path("work.py").write_text(
        BUSY[BUSY.index("def spin") : BUSY.index("spin = ")].replace(
            "def", "import numpy as np\nfrom orbweb.calculus.compiled import compiled\n@compiled()\ndef"
        )
    )
    code = """
import signal, work
work.spin(1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.02)
try:
    while True:
        work.spin(10**7)
except KeyboardInterrupt:
    print("stopped")
"""
    nowhere = str(Path("__pycache__/home").resolve())
    assert child(code, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="").communicate() == ("stopped\n", "")


def test_a_signal_cannot_split_a_shapefile(orbweb, monkeypatch):
    write(points(2), "out.shp")
    replace = Path.replace
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), staged() as stage:
        write_table([points(5)], Path("out.shp"), stage)
        monkeypatch.setattr(Path, "replace", lambda *paths: signal.raise_signal(signal.SIGINT) or replace(*paths))
    signal.signal(signal.SIGINT, handler)
    assert len(gpd.read_file("out.shp")) == 5 and len(files()) == 5


def test_a_console_in_windows_1252_takes_any_text():
    code = "from orbweb.cli.guard import prepare_process; prepare_process(); print('é √')"
    assert child(code, PYTHONIOENCODING="cp1252").communicate() == ("é \\u221a\n", "")


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "shp", "fgb", "xlsx", "csv", "parquet"])
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
@pytest.mark.filterwarnings("ignore:Non-conformant content")
def test_awkward_columns_keep_their_values(orbweb, suffix, backend):
    when = pd.to_datetime(["2024-03-01 08:15", None, "2024-07-01 23:00"]).tz_localize("America/Montreal")
    whole = {
        "small": pd.array([1, None, 3], "Int32"),
        "big": pd.array([2**53 + 1, None, -(2**62) - 1], "Int64"),
        "huge": pd.array([2**64 - 1, None, 1], "UInt64"),
    }
    table = pd.DataFrame({"when": when, "geom": list("abc"), "fid": 7, "Name": "x", "name": "y", **whole})
    table = table.convert_dtypes(dtype_backend=backend).assign(
        boxed=pd.Series([2**53 + 1, None, 2], dtype=object),
        kinds=pd.Categorical([2**53 + 1, None, 2]),
        price=[Decimal("1.10"), None, Decimal(2)],
        day=[date(2024, 3, 1), None, date(2024, 3, 2)],
        wait=pd.to_timedelta([1, None, 2], "h"),
        other=points().geometry,
    )
    write(gpd.GeoDataFrame(table, geometry=points().geometry), f"out.{suffix}")
    if suffix in ("xlsx", "csv"):
        out = (
            pd.read_csv("out.csv", dtype=str)
            if suffix == "csv"
            else pd.read_excel("out.xlsx", dtype=str, engine="calamine")
        )
        out = {name: column.tolist() for name, column in out.items()}
    else:
        import pyarrow.parquet
        import pyogrio

        if suffix == "parquet":
            out = pyarrow.parquet.read_table("out.parquet").to_pydict()
        else:  # through Arrow, whole numbers with gaps stay whole, but FlatGeobuf's times lose their zone
            out = pyogrio.read_arrow(f"out.{suffix}")[1].to_pydict()
            out["when"] = pyogrio.read_dataframe(f"out.{suffix}", datetime_as_string=True)["when"]
    for name in [*whole, "boxed", "kinds"]:
        assert [int(out[name][0]), int(out[name][2])] == [int(table[name][0]), int(table[name][2])], name
        assert pd.isna(out[name][1])
    assert [pd.Timestamp(out["when"][row]) for row in (0, 2)] == [when[0], when[2]]
    assert out["input_geom" if suffix == "gpkg" else "geom"] == list("abc")
    assert out["Name"] == ["x"] * 3 and out.get("name", out.get("input_name")) == ["y"] * 3
    assert float(out["price"][0]) == 1.1 and pd.Timestamp(out["day"][0]) == pd.Timestamp("2024-03-01")


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "shp", "fgb"])
def test_rows_keep_their_order_and_small_values(orbweb, suffix):
    frame = points(200, row=range(200), density=np.geomspace(1e-20, 1, 200))
    frame.loc[5, "geometry"] = None
    frame.loc[6, "geometry"] = shapely.Point()
    write(frame, f"out.{suffix}")
    out = gpd.read_file(f"out.{suffix}").to_crs(frame.crs)
    assert out.row.tolist() == list(range(200)) and out.distance(frame).max() < 1e-6
    assert out.density.to_numpy() == pytest.approx(frame.density, rel=1e-9, abs=0)


def test_a_mesh_far_from_the_origin_keeps_its_vertices(orbweb):
    vertices, faces = ball(2)
    vertices = vertices + (5e5, 5e6, 0)
    with staged() as stage:
        write_density(ow.estimate(ow.Mesh(vertices, faces), vertices[:2], ow.Heat(0.5)), Path("a.ply"), stage, None)
    assert np.array_equal(trimesh.load_mesh("a.ply", process=False).triangles, vertices[faces])


def test_geojson_follows_rfc_7946(orbweb):
    square = gpd.GeoSeries([shapely.box(179.9, -17, 180.1, -16.9, ccw=False)], crs=4326).to_crs(32760)
    write(square.to_frame("geometry"), "out.geojson")
    document = json.loads(Path("out.geojson").read_text())
    parts = shapely.get_parts(shapely.geometry.shape(document["features"][0]["geometry"]))
    assert "crs" not in document and all(part.exterior.is_ccw for part in parts)
    expected = [[-180, -17, -179.9, -16.9], [179.9, -17, 180, -16.9]]
    assert np.array(sorted(shapely.bounds(parts).tolist())) == pytest.approx(np.array(expected))
    for crs in (None, "IAU_2015:49910"):
        with pytest.raises(ValueError, match="on Earth"):
            write(points(crs=crs), "out.geojson")


def test_no_stale_sidecar_stays(orbweb):
    write(points(), "out.shp")
    for name in ("out.qix", "out.SBN", "out.shp.xml", "out.csv", "out.2.prj"):
        Path(name).touch()
    write(points(4, crs=None), "out.SHP")
    assert {path.suffix for path in Path().glob("out.???")} == {".SHP", ".shx", ".dbf", ".cpg", ".csv"}
    assert len(files()) == 6 and gpd.read_file("out.SHP").crs is None and len(gpd.read_file("out.SHP")) == 4


def test_a_category_of_one_event_gets_empty_bounds(orbweb):
    Path("in.csv").write_text("lon,lat,kind\n1,2,a\n3,4,b\n5,7,b\n9,9,c\n")
    orbweb("fit in.csv --on sphere --bandwidth 30deg --resolution 40deg --by kind --interval 0.9 -o out.csv")
    out = pd.read_csv("out.csv")
    assert out.density_low.isna().groupby(out.kind).mean().to_dict() == {"a": 1, "b": 0, "c": 1}


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="permissions do not stop root")
@pytest.mark.parametrize("locked", ["results", "results/out.csv"])
def test_what_is_read_only_is_refused_before_the_fit(orbweb, streets, no_fit, locked):
    Path("results").mkdir()
    Path("results/out.csv").touch()
    Path(locked).chmod(0o500)
    assert "out.csv cannot be written" in orbweb(f"{FIT} -o results/out.csv", 2)
