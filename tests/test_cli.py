"""The command line, on files as people save them."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
import trimesh
from zoo import ball

import orbweb as ow
from orbweb.examples import town

QUAKES = pd.DataFrame({"lat": [10.5, -20.25, 33.125, 45.0], "lon": [100.5, -170.75, 5.0, 20.5], "name": list("abcd")})
CLEAN = QUAKES.to_csv(index=False)
FIT = "fit in.csv --on sphere --bandwidth 20deg --resolution 30deg -o out.csv"


@pytest.fixture
def streets(orbweb):
    frame = town(4)
    frame.to_file("streets.gpkg")
    events = gpd.GeoDataFrame(
        {"kind": ["=car", "bike"] * 15, "hurt": 2.0},
        geometry=shapely.points(ow.Network(frame).uniform(30).xy),
        crs=frame.crs,
    )
    events.to_file("crashes.gpkg")
    return frame, events


def test_streets_end_to_end(orbweb, streets):
    frame, events = streets
    said = orbweb("fit crashes.gpkg --on streets.gpkg -o risk.gpkg --plot risk.png --save risk.orbweb --interval 0.9")
    risk = gpd.read_file("risk.gpkg")
    assert "30 rows" in said and "1 component" in said and Path("risk.png").stat().st_size > 10_000
    assert risk.crs == frame.crs and (risk["name"] == frame["name"].iloc[risk["row"]].to_numpy()).all()
    assert risk["intensity"] @ risk["size"] == pytest.approx(30)
    assert (risk.density_low <= risk.density).all() and (risk.density <= risk.density_high).all()
    orbweb("score risk.orbweb crashes.gpkg -o scored.csv")
    assert pd.read_csv("scored.csv").density.to_numpy() == pytest.approx(
        ow.estimate(ow.Network(frame), events).pdf(events)
    )


@pytest.mark.parametrize("suffix", ["shp", "geojson", "parquet", "fgb"])
def test_every_gis_format_in_and_out(orbweb, streets, suffix):
    for name, table in zip(("streets", "crashes"), streets, strict=True):
        table.to_parquet(f"{name}.parquet") if suffix == "parquet" else table.to_crs(4326).to_file(f"{name}.{suffix}")
    orbweb(f"fit crashes.{suffix} --on streets.{suffix} --bandwidth 0.1km --weights HURT -o out.{suffix}")
    out = gpd.read_parquet("out.parquet") if suffix == "parquet" else gpd.read_file(f"out.{suffix}")
    expected = ow.estimate(ow.Network(streets[0]), streets[1], ow.Heat(100)).to_frame()
    assert out["intensity"].max() == pytest.approx(2 * expected["intensity"].max(), rel=0.01)


def test_far_events_and_other_crs(orbweb, streets):
    xy = streets[1].to_crs(4326).get_coordinates()
    Path("in.csv").write_text(xy.to_csv(index=False) + "0,0\n")
    assert "--crs" in orbweb("fit in.csv --on streets.gpkg", 2)
    assert "line 32" in orbweb("fit in.csv --on streets.gpkg --crs EPSG:4326", 2)
    facts = json.loads(orbweb("fit in.csv --on streets.gpkg --crs EPSG:4326 --drop-far --bandwidth 90 --json"))
    assert (facts["rows"], facts["events"], facts["left_out"]) == (31, 30, {"too far from the space": 1})


def test_categories_stay_text(orbweb, streets):
    for name in ("out.csv", "out.xlsx"):
        orbweb(f"fit crashes.gpkg --on streets.gpkg --bandwidth 90 --by kind -o {name} --plot out.png --save m.orbweb")
    out = pd.read_csv("out.csv")
    assert (out["intensity"] * out["size"]).groupby(out["kind"]).sum().to_dict() == pytest.approx(
        {"'=car": 15, "bike": 15}
    )
    assert set(pd.read_excel("out.xlsx", engine="calamine")["kind"]) == {"=car", "bike"}
    assert ow.load("m-bike.orbweb").total == 15


def test_outputs_spare_inputs_and_other_layers(orbweb, streets, monkeypatch):
    before = Path("streets.gpkg").read_bytes()
    assert "input" in orbweb("fit crashes.gpkg --on streets.gpkg -o ./streets.gpkg", 2)
    Path("project.gpkg").write_bytes(before)
    for _ in range(2):
        orbweb("fit crashes.gpkg --on streets.gpkg --bandwidth 90 -o project.gpkg")
    assert sorted(gpd.list_layers("project.gpkg").name) == ["project", "streets"]
    assert "--layer" in orbweb("fit crashes.gpkg --on project.gpkg", 2)
    files = {path: path.read_bytes() for path in Path().iterdir()}
    for failure, status in ((OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)):

        def fail(*arguments, failure=failure, **options):
            raise failure

        monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)
        orbweb("fit crashes.gpkg --on streets.gpkg --bandwidth 50 -o project.gpkg --plot p.png", status)
        assert {path: path.read_bytes() for path in Path().iterdir()} == files


SAVED_AS = {
    "semicolons and decimal commas": QUAKES.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs in UTF-16": QUAKES.to_csv(index=False, sep="\t").encode("utf-16"),
    "mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows text": CLEAN.replace(",a\n", ",Montréal\n").encode("cp1252"),
    "comments": ("# lat and lon, from a survey\n# 2024\n" + CLEAN).encode(),
    "titles": ("Quakes,,\nYear,2024,\n,,\n" + CLEAN).encode(),
    "empty rows": ("\n" + CLEAN.replace("a\n", "a\n\n,,\n") + "\n\n").encode(),
    "padded headers": CLEAN.replace("lat,lon", ' "LATITUDE" , Longitude (deg) ').encode(),
    "an index and quoted text": QUAKES.assign(name='a, "b"; c').to_csv().encode(),
    "spaces": QUAKES.to_string(index=False).encode(),
    "typographic signs": CLEAN.replace("-", "−").replace("10.5,", "10.5°,").encode(),
}


@pytest.mark.parametrize("name", [*SAVED_AS, "gz", "xlsx", "parquet"])
def test_a_table_as_people_save_it(orbweb, name):
    Path("in.csv").write_bytes(SAVED_AS.get(name, b""))
    Path("in.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    QUAKES.to_excel("in.xlsx", startrow=2, index=False)
    QUAKES.to_parquet("in.parquet")
    orbweb(FIT.replace("in.csv", {"gz": "in.csv.gz", "xlsx": "in.xlsx", "parquet": "in.parquet"}.get(name, "in.csv")))
    expected = ow.estimate(ow.Sphere(), ow.lonlat(lon=QUAKES.lon, lat=QUAKES.lat), ow.Heat(np.radians(20))).to_frame(
        np.radians(30)
    )
    assert pd.read_csv("out.csv").intensity.to_numpy() == pytest.approx(expected.intensity, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("title\n\n" + CLEAN + "north,3,e\n", "", "line 8 ('north')"),
        (CLEAN + "95,3,e\n", "", "line 6 (95.0)"),
        (CLEAN + "1,5,3,5,e\n", "", "line 6 has more cells"),
        ("a,b\n1,2\n", "", "--columns"),
        ("lat,lon,latitude\n1,2,3\n", "", "--columns"),
        ('lat,lon\n"1,234","5,678"\n', "", "--decimal"),
        ("lat,lon\n,\n1,\n", "", "no events; 1 with an empty coordinate"),
        ("", "", "empty"),
        (CLEAN, "--weights size", "no column 'size'"),
        (CLEAN, "--bandwidth 0", "positive"),
        (CLEAN, "--bandwidth 3h", "deg"),
        (CLEAN, "--method bayes", "takes no --bandwidth"),
        (CLEAN, "--on nowhere.gpkg", "no such file"),
        (CLEAN, "--plot p.txt", ".png"),
        (CLEAN, "--resolution 1m", "resolution of"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(orbweb, text, options, message):
    Path("in.csv").write_text(text)
    said = orbweb(f"{FIT} {options}", 2)
    assert message in said and said.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_score_keeps_every_row_and_cell(orbweb):
    Path("in.csv").write_text(CLEAN + ",5,007\n")
    assert "1 with an empty coordinate" in orbweb(FIT + " --save m.orbweb")
    orbweb("score m.orbweb in.csv -o scored.csv")
    scored = pd.read_csv("scored.csv", dtype=str)
    assert scored.name.tolist() == [*"abcd", "007"] and scored.lon[1] == "-170.75"
    assert scored.density.isna().tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(("text", "encoding"), [("Рену −", "utf-8"), ("Crécy €", "cp1252"), ("東京", "utf-16")])
def test_text_comes_back_as_it_was(orbweb, text, encoding):
    Path("in.csv").write_text(f"name,lat,lon\n{text},1,2\n", encoding)
    orbweb(FIT + " --save m.orbweb")
    orbweb("score m.orbweb in.csv -o scored.csv")
    assert pd.read_csv("scored.csv").name.tolist() == [text]


def test_a_row_of_totals_is_no_event(orbweb):
    Path("in.csv").write_text("site,lat,lon\na,1,2\nb,3,4\nTotal,4,6\n")
    assert json.loads(orbweb(FIT + " --json"))["left_out"] == {"of totals": 1}


def test_healpy_reads_the_same_map(orbweb):
    import healpy

    QUAKES.rename(columns={"lon": "RA", "lat": "Dec"}).to_csv("in.csv")
    orbweb("fit in.csv --on sphere --bandwidth 1000km -o out.fits --plot sky.png")
    values, header = healpy.read_map("out.fits", h=True)
    centres = np.transpose(healpy.pix2vec(dict(header)["NSIDE"], np.arange(len(values))))
    exact = ow.estimate(ow.Sphere(), ow.lonlat(lon=QUAKES.lon, lat=QUAKES.lat), ow.Heat(1000 / 6371)).pdf(centres)
    assert (dict(header)["ORDERING"], dict(header)["COORDSYS"]) == ("RING", "C")
    assert values == pytest.approx(exact, abs=0.01 * exact.max())


@pytest.mark.parametrize(
    ("text", "options", "peak"),
    [
        ("speed,direction_deg\n3,90\n4,91\n", "--on circle", {"direction_deg": 90.5}),
        ("bearing\n90,5\n90,7\n", "--on circle --period 360", {"bearing": 90.6}),
        ("when\n2024-03-01 11:30 PM\n2024-03-02 23:30\n", "--on circle", {"when": 23.5}),
        ("id,a,b\n1,-60,120\n2,-61,121\n", "--on torus --period 360", {"a": -60.5, "b": 120.5}),
        ("income;age\n1.200,5;30\n1.200,5;31\n", "--on euclidean --bounds 0:inf", {"income": 1200.5, "age": 30.5}),
    ],
)
def test_flat_spaces(orbweb, text, options, peak):
    Path("in.csv").write_text(text)
    orbweb(f"fit in.csv {options} --bandwidth 2 -o out.csv --plot out.png")
    out = pd.read_csv("out.csv")
    assert out.loc[out.density.idxmax(), list(peak)].to_dict() == pytest.approx(peak, abs=0.6)


def test_degrees_are_not_taken_for_radians(orbweb):
    Path("in.csv").write_text("direction\n10.5\n20.5\n")
    assert "--period 360" in orbweb("fit in.csv --on circle", 2)


def test_unindexed_pixels_and_other_phases_are_left_out(orbweb):
    Path("in.csv").write_text("phi1,Phi,phi2,phase\n" + "0,0,0,0\n" * 5 + "42,52,62,1\n43,53,63,1\n10,10,10,2\n")
    facts = json.loads(orbweb("fit in.csv --on rotations --bandwidth 10deg -o out.csv --json"))
    assert facts["events"] == 2 and facts["left_out"]["unindexed"] == 5
    out = pd.read_csv("out.csv")
    assert out.loc[out.density.idxmax(), ["phi1", "Phi", "phi2"]].tolist() == pytest.approx([42, 52, 62], abs=4)


@pytest.mark.parametrize("graph", ["edges.csv", "edges.txt", "g.graphml"])
def test_graph_files(orbweb, graph):
    g = nx.Graph([("a", "b", {"weight": 2.0}), ("b", "c", {"weight": 0.5})])
    Path("edges.csv").write_text("Source;Target;Weight\na;b;2\nb;a;2\nb;c;0,5\n")
    nx.write_weighted_edgelist(g, "edges.txt")
    nx.write_graphml(g, "g.graphml")
    Path("in.csv").write_text("node,n\na,3\nc,1\n")
    orbweb(f"fit in.csv --on {graph} --counts n --bandwidth 1 -o out.csv --plot out.png")
    expected = ow.estimate(ow.Graph.from_networkx(g, "weight"), list("aaac"), ow.Heat(1)).to_frame().intensity
    assert pd.read_csv("out.csv", index_col="vertex").intensity.to_dict() == pytest.approx(expected.to_dict())


def test_meshes_and_regions(orbweb):
    trimesh.Trimesh(*ball(2)).export("ball.obj")
    gpd.GeoSeries([shapely.box(-1, -1, 1, 1)]).to_frame("geometry").to_parquet("square.parquet")
    Path("in.csv").write_text("x,y,z\n0,0,1\n0.1,0,1\n")
    orbweb("fit in.csv --on ball.obj --bandwidth 0.5 -o out.ply")
    mesh = trimesh.load_mesh("out.ply", process=False)
    values = mesh.metadata["_ply_raw"]["face"]["data"]["density"].ravel()
    assert values @ mesh.area_faces == pytest.approx(1, abs=1e-4) and mesh.triangles_center[values.argmax(), 2] > 0.9
    assert mesh.visual.kind == "vertex"
    orbweb("fit in.csv --on square.parquet --bandwidth 0.3 -o out.gpkg")
    out = gpd.read_file("out.gpkg")
    assert out.density @ out.area == pytest.approx(1)


def test_demo_check_and_help(orbweb):
    assert "demo.png" in orbweb("demo -o web") and Path("web/demo.png").exists()
    assert "1.0-dimensional at small scales" in orbweb("check --on web/web.gpkg")
    assert ow.__version__ in orbweb("--version") and "Examples" in orbweb("fit --help")


def test_start_up_loads_nothing_heavy():
    code = """
import sys, orbweb.cli
assert "numpy" not in sys.modules
import orbweb as ow
ow.estimate(ow.Sphere(), [(0, 0, 1)], ow.Heat(1)).pdf([(0, 1, 0)])
ow.estimate(ow.Graph([[0, 1], [1, 0]]), [0], ow.Heat(1)).pdf([1])
print(*{"pandas", "numba", "matplotlib", "shapely", "networkx"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
