"""Files as users save them give the values that they hold."""

import datetime
import gzip
import pickle
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
import shapely
import xlsxwriter
from scipy.spatial.transform import Rotation

import orbweb as ow
from orbweb.io.cells import decimal_mark, numeric
from orbweb.io.geometry import read_mesh, read_shapes
from orbweb.io.grains import find_grains
from orbweb.io.graphs import read_edge_list, read_graphml
from orbweb.io.tables import open_table

KNOWN = ("lat", "lon", "direction", "wdir")
BIG = 2**53 + 1  # the first integer that a float cannot hold


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return tmp_path / name

    return save


def rows(path, **options):
    return pd.concat(open_table(path, KNOWN, **options).chunks())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("before", [0, 1019, 1020, 1021, 300_000])
def test_the_first_accent_may_stand_anywhere(saved, encoding, before):
    text = "\ufeff" * (encoding == "utf-16-be") + "name,lat\n" + "a,1\n" * before + "Crécy é€é,2\n"
    assert rows(saved("in.csv", text, encoding)).name.tolist() == ["a"] * before + ["Crécy é€é"]


def test_ascii_is_read_quietly(saved, caplog):
    assert rows(saved("in.csv", "name,lat\na,1\n")).name.tolist() == ["a"]
    assert not caplog.records


def test_gzip_and_named_encodings(saved):
    assert rows(saved("in.csv.gz", gzip.compress("name,lat\né,1\n".encode("cp1252")))).name.tolist() == ["é"]
    assert rows(saved("in.csv", "name,lat\nРену,1\n", "cp1251"), encoding="cp1251").name.tolist() == ["Рену"]
    with pytest.raises(ValueError, match="--encoding"):
        rows(saved("in.csv", "name,lat\na,1\n", "utf-16-le"))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("case,direction\n# 101,10\n102,20\n#103,30\n# 104,\n", ["# 101", "102", "#103", "# 104"]),
        ("#,direction\n#1,10\n#2,20\n", ["#1", "#2"]),
        ("case;angle\n# one;10\n# two;20\n", ["# one", "# two"]),
        ("#1,10\n#2,20\n3,30\n4,40\n", ["#1", "#2", "3", "4"]),
        ("# a survey\ncase,direction\n1,10\n# checked, by us\n2,20\n3,30\n# the end\n", ["1", "2", "3"]),
        ("case direction\n#1 10\n# a remark\n2 20\n3 30\n", ["#1", "2", "3"]),
    ],
)
def test_ids_may_start_with_a_hash(saved, text, ids):
    assert rows(saved("in.csv", text)).iloc[:, 0].tolist() == ids


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("#YY WDIR WSPD\n#yr degT m/s\n2021 240 1.5\n2021 10 2.5\n", {"YY": "yr", "WDIR": "degT", "WSPD": "m/s"}),
        ("#YY AWD WSPD\n#yr degT m/s\n2021 240 1.5\n2021 10 2.5\n", {"YY": "yr", "AWD": "degT", "WSPD": "m/s"}),
        ("id,lat,lon\n,degrees_north,degrees_east\na,1,2\nb,3,4\n", {"lat": "degrees_north", "lon": "degrees_east"}),
        ("a;b\n[rad];(km)\n---;---\n1;2\n3;4\n", {"a": "rad", "b": "km"}),
        ("id,lat,lon\n,-,-\na,1,2\nb,3,4\n", {}),
        ("lat,lon\nNA,NA\n1,2\n", {}),
        ("direction,speed\nMM,MM\n1,2\n", {}),
        ("direction,sex\ns,m\nn,f\n", {}),
    ],
)
def test_a_row_of_units_is_kept_apart(saved, text, units):
    table = open_table(saved("in.txt", text), KNOWN)
    assert table.units == units
    assert len(table.head) == 2


def test_a_workbook_gives_its_stored_values(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["lat", "lon", "depth", "id", "when", "day", "clock", "span"])
        sheet.write_row(1, 0, [1.234, 5.678, 2.345, 123456789012345])
        sheet.write_row(2, 0, ["1,5", -0.125, "NA"])
        for row, hour in ((1, 8), (2, 0)):
            moment = datetime.datetime(2021, 5, 1, hour)
            values = (moment, moment.date(), moment.time(), datetime.timedelta(hours=hour, minutes=15))
            for column, style in enumerate(("yyyy-mm-dd hh:mm", "dd/mm/yyyy", "hh:mm", "[h]:mm")):
                sheet.write_datetime(row, 4 + column, values[column], book.add_format({"num_format": style}))
    table = open_table(tmp_path / "in.xlsx", KNOWN)
    cells = table.head
    mark = decimal_mark(table, ["lat", "lon", "depth"])
    assert numeric(cells.lat, mark).tolist() == [1.234, 1.5]
    assert numeric(cells.lon, mark).tolist() == [5.678, -0.125]
    assert numeric(cells.depth, mark)[0] == 2.345
    assert cells.id.tolist() == [123456789012345, pd.NA]
    assert cells.when.tolist() == ["2021-05-01 08:00:00", "2021-05-01 00:00:00"]
    assert cells.day.tolist() == ["2021-05-01"] * 2
    assert cells.clock.tolist() == ["08:00:00", "00:00:00"]
    assert cells.span.tolist() == ["08:15:00", "00:15:00"]


def test_hive_partitions_and_large_ids_are_kept(tmp_path):
    given = {"id": [BIG, None, 3], "lat": [1.0, 2, 3], "zip": ["007", "a/b", None], "year": [2019, 2020, 2021]}
    pyarrow.parquet.write_to_dataset(pyarrow.table(given), tmp_path / "a=b", ["year", "zip"])
    table = open_table(tmp_path / "a=b", KNOWN)
    assert pyarrow.Table.from_pandas(table.head, preserve_index=False).to_pydict() == given
    assert pd.concat(pickle.loads(pickle.dumps(table.shared())).chunks(["year"])).year.tolist() == given["year"]


def points(**columns):
    return geopandas.GeoDataFrame(columns, geometry=shapely.points([(1, 2), (3, 4)]), crs=4326)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "shp", "parquet"])
def test_a_layer_keeps_integers_with_nulls(tmp_path, suffix):
    frame = points(case=pd.array([BIG, None], "Int64"), depth=[np.nan, 1.5])
    (frame.to_parquet if suffix == "parquet" else frame.to_file)(tmp_path / f"in.{suffix}")
    read = rows(tmp_path / f"in.{suffix}")
    assert read.case.tolist() == [BIG, pd.NA]
    assert read.depth.iloc[1] == 1.5


def test_partitioned_geoparquet_keeps_its_keys_and_index(tmp_path):
    for ward in ("01", "02"):
        (tmp_path / f"ward={ward}").mkdir()
        points(case=[7, 9]).set_index("case").to_parquet(tmp_path / f"ward={ward}" / "part.parquet")
    read = rows(tmp_path)
    assert read.ward.tolist() == ["01", "01", "02", "02"]
    assert read.case.tolist() == [7, 9, 7, 9]
    assert read.crs == "EPSG:4326"


def test_shapefiles_zipped_inside_folders(tmp_path):
    points(name=["é", "b"], case=pd.array([BIG, None], "Int64")).to_file(tmp_path / "crashes.shp")
    geopandas.GeoSeries([shapely.LineString([(0, 0), (1, 1)])], crs=4326).to_file(tmp_path / "roads.shp")
    files = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "my town.zip", "w") as archive:
        archive.writestr("__MACOSX/export/._crashes.shp", "junk")
        for file in files:
            archive.write(file, f"export/{file.stem} 2021/{file.name}")
    read = rows(tmp_path / "my town.zip")
    assert (read.name.tolist(), read.case.iloc[0], read.crs) == (["é", "b"], BIG, "EPSG:4326")
    assert read_shapes(tmp_path / "my town.zip").geom_type.tolist() == ["LineString"]


def gpx(*kinds):
    shells = {"wpt": "{}", "trkpt": "<trk><trkseg>{}</trkseg></trk>", "rtept": "<rte>{}</rte>"}
    point = '<{0} lat="4{1}" lon="7"><time>2021-05-01T0{1}:15:00Z</time></{0}>'
    body = "".join(shells[kind].format(point.format(kind, 5) + point.format(kind, 6)) for kind in kinds)
    return f'<?xml version="1.0"?><gpx version="1.1" creator="x" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'


@pytest.mark.parametrize("kind", ["wpt", "trkpt", "rtept"])
def test_gpx_gives_points_with_their_times(saved, kind):
    read = rows(saved("in.gpx", gpx(kind)))
    assert read.geometry.y.tolist() == [45, 46]
    assert read.time.dt.strftime("%H:%M").tolist() == ["05:15", "06:15"]


def test_gpx_with_waypoints_and_a_track_asks_which(saved):
    path = saved("in.gpx", gpx("wpt", "trkpt"))
    with pytest.raises(ValueError, match="waypoints, tracks, track_points"):
        rows(path)
    assert rows(path, layer="tracks").geom_type.tolist() == ["Point"] * 2
    assert read_shapes(path).geom_type.tolist() == ["MultiLineString"]


def test_an_obj_keeps_its_order_and_digits(saved):
    text = (
        "v 5000000.125 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl b\nf -3/1 -2/1 -1/1\nv 0 0 1\nv 1 1 1\n"
        "usemtl a\nf 1//1 2//1 4//1 5//1\nusemtl b\no second\nf 2 3 4 # modèle\n"
    )
    vertices, faces = read_mesh(saved("in.obj", text, "cp1252"))
    assert vertices.tolist() == [[5000000.125, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]
    assert faces.tolist() == [[0, 1, 2], [0, 1, 3], [0, 3, 4], [1, 2, 3]]


CORNERS = ["5000000.01 0 0", "5000000.02 0 0", "5000000.01 0.01 0"]
FAR_MESHES = {
    "ply": "ply\nformat ascii 1.0\ncomment modèle\nelement vertex 3\nproperty float x\nproperty float y\n"
    "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n{}\n{}\n{}\n3 0 1 2\n",
    "off": "OFF\n3 1 0\n{}\n{}\n{}\n3 0 1 2\n# modèle\n",
    "stl": "solid modèle\nfacet normal 0 0 1\nouter loop\nvertex {}\nvertex {}\nvertex {}\n"
    "endloop\nendfacet\nendsolid\n",
}


@pytest.mark.parametrize("suffix", FAR_MESHES)
def test_meshes_far_from_the_origin_keep_their_digits(saved, suffix):
    vertices, faces = read_mesh(saved(f"in.{suffix}", FAR_MESHES[suffix].format(*CORNERS), "cp1252"))
    assert vertices[faces[0], 0].tolist() == [5000000.01, 5000000.02, 5000000.01]


@pytest.mark.parametrize(
    "key", ['for="edge" attr.name="weight" attr.type="double"', 'for="all" attr.name="Weight" attr.type="string"']
)
def test_graphml_default_weights(saved, key):
    text = (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="w" {key}><default>2.5</default></key>'
        '<graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/><edge source="a" target="b"/>'
        '<edge source="b" target="c"><data key="w">4</data></edge></graph></graphml>'
    )
    expected = ow.Graph(np.array([[0, 2.5, 0], [2.5, 0, 4], [0, 4, 0]]), labels=list("abc"))
    heat = [ow.estimate(graph, ["a"], ow.Heat(0.5)) for graph in (read_graphml(saved("in.graphml", text)), expected)]
    assert heat[0].pdf(list("abc")) == pytest.approx(heat[1].pdf(list("abc")))


@pytest.mark.parametrize(
    ("text", "message"),
    [("target,weight\na,1\nb,2\n", "source and target"), ("source,target\n1,2\n# 2,3\n3,1\n", "comment: line 3")],
)
def test_a_doubtful_edge_list_is_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_edge_list(saved("in.csv", text))


def ang(phases, pixels):
    header = "".join(f"# Phase {n}\n# MaterialName \t{name}\n# Symmetry {code}\n#\n" for n, name, code in phases)
    return header + "".join(f" {angles} {x} 0 99 {ci} {phase} 1 0.5\n" for x, (angles, ci, phase) in enumerate(pixels))


def ctf(phase, pixels):
    header = f"Channel Text File\nPrj\tmodèle\nPhases\t1\n{phase}\nPhase\tX\tY\tEuler1\tEuler2\tEuler3\tMAD\n"
    return header + "".join(f"{number}\t{x}\t0\t{angles}\t1\n" for x, (number, angles) in enumerate(pixels))


def test_ang_with_one_phase(saved):
    pixels = [("1 2 3", 0.5, 0), ("12.56637 12.56637 12.56637", 0, 0), ("1 1 1", -1, 0), ("0 0 0", 0.9, 0)]
    table = open_table(saved("in.ang", ang([(1, "Nickel", 43)], pixels)), KNOWN)
    assert (table.phases, table.units["Phi"]) == ({"Nickel": "m-3m"}, "radians")
    assert table.head.phase.tolist() == ["Nickel", "notIndexed", "notIndexed", "Nickel"]
    assert table.head.loc[5, ["x", "y", "phi1", "Phi", "phi2", "ci"]].tolist() == [0, 0, 1, 2, 3, 0.5]


def test_ang_with_several_phases(saved):
    phases = [(3, "Iron", 43), (2, "Titanium (α)", 62), (1, "Iron", 43)]
    table = open_table(saved("in.ang", ang(phases, [("1 2 3", 0.5, n) for n in range(4)])), KNOWN)
    assert table.phases == {"Iron 1": "m-3m", "Titanium (α)": "6/mmm", "Iron 3": "m-3m"}
    assert table.head.phase.tolist() == ["notIndexed", *table.phases]
    with pytest.raises(ValueError, match="line 13 has phase 4"):
        rows(saved("in.ang", ang(phases, [("1 2 3", 0.5, 4)])))
    with pytest.raises(ValueError, match="line 14 needs numbers"):
        rows(saved("in.ang", ang(phases, [("1 2 3", 0.5, 1)]) + "1 2"))


@pytest.mark.parametrize(
    ("phase", "group", "ours", "oxfords"),
    [
        ("2,95;2,95;4,68\t90;90;120\tA\t9\t194", "6/mmm", (3**0.5 / 2, 0.5, 0), (1, 0, 0)),  # a*
        ("4.9;4.9;5.4\t90;90;120\tA\t7\t152", "-3m", (3**0.5 / 2, 0.5, 0), (1, 0, 0)),
        ("5;5;9\t90;90;120\tA\t7\t163", "-3m", (1, 0, 0), (1, 0, 0)),  # the two-fold axis
        ("9.7;8.9;5.3\t90;105,6;90\tA\t2\t15", "2/m", (0, 0, 1), (0, 1, 0)),
        ("3;3;3\t90;90;90\tA\t11\t225", "m-3m", (1, 0, 0), (1, 0, 0)),
    ],
)
def test_ctf_is_turned_into_our_crystal_axes(saved, phase, group, ours, oxfords):
    table = open_table(saved("in.ctf", ctf(phase, [(1, "10,5\t40\t20"), (0, "0\t0\t0")]), "cp1252"), KNOWN)
    assert (table.phases, table.units["phi1"]) == ({"A": group}, "degrees")
    assert table.head.phase.tolist() == ["A", "notIndexed"]
    read = Rotation.from_euler("ZXZ", table.head[["phi1", "Phi", "phi2"]].to_numpy()[0], degrees=True)
    assert read.apply(ours) == pytest.approx(Rotation.from_euler("ZXZ", [10.5, 40, 20], degrees=True).apply(oxfords))


@pytest.mark.parametrize(("shift", "height"), [(0, 1), (0, 3), (0.5, 0.866)])
@pytest.mark.parametrize("symmetry", ["m-3m", "622"])
def test_grains_are_recovered(shift, height, symmetry):
    rng = np.random.default_rng(0)
    row, column = np.divmod(rng.permutation(3600)[:3200], 60)
    places = (0.3 * np.column_stack([column + shift * (row % 2), height * row])).round(3)
    truth = row // 20 * 3 + column // 20
    ideal = Rotation.from_euler("z", 25 * ((row // 20 + column // 20) % 2)[:, None], degrees=True)
    group = ow.SO3(symmetry).rotations
    noise = Rotation.from_rotvec(rng.normal(0, 0.01, (3200, 3)))
    turns = Rotation.random(rng=rng) * ideal * noise * group[rng.integers(len(group), size=3200)]
    found = find_grains(places, turns, symmetry)
    if shift:  # blocks that meet at a corner touch on this grid
        found = find_grains(places, turns, symmetry, row // 20)
    assert len(set(found)) == len(set(zip(found, truth, strict=True))) == 9


def test_grains_end_at_another_phase():
    found = find_grains([(0, 0), (1, 0), (2, 0)], Rotation.identity(3), {"a": "432", "b": "622"}, ["a", "a", "b"])
    assert found.tolist() == [0, 0, 1]
