"""Reading lines, polygons and meshes."""

import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.io.parquet import nullable, partitions, with_keys
from orbweb.io.staging import PathLike, existing, reading
from orbweb.io.text import encoding_of

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

GIS = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".gpx", ".zip", ".gdb")
PARQUET = (".parquet", ".geoparquet", ".pq")
MESH = (".obj", ".ply", ".stl", ".off")
KINDS = {0: ("Point",), 1: ("LineString",), 2: ("Polygon",), None: ("LineString", "Polygon")}
GPX_POINTS = {"tracks": "track_points", "routes": "route_points"}  # the layers that hold these lines' points


@dataclass(frozen=True)
class Layer:
    source: str  # the path that GDAL opens
    name: str
    kind: str
    title: str  # what the user calls it

    @property
    def gpx(self) -> bool:
        return self.source.lower().endswith(".gpx")


def is_parquet(path: Path) -> bool:
    """Whether the path names a Parquet file, or a folder that can only be of such files."""
    return path.suffix.lower() in PARQUET or path.is_dir() and path.suffix.lower() not in GIS


def read_shapes(path: PathLike, layer: str | None = None, dimension: int | None = None) -> "GeoDataFrame":
    """The features of a layer. Of several, it takes the only one with that dimension (None: lines or polygons)."""
    found = existing(path)
    with reading(path, "a GIS file"):
        if is_parquet(found):
            return _read_geoparquet(found)
        layers = _layers(found)
    if not layers:
        raise ValueError(f"{path} holds no geometry")
    if layer is not None:
        wanted = GPX_POINTS.get(layer, layer) if dimension == 0 and layers[0].gpx else layer
        chosen = [each for each in layers if each.title == wanted]
    else:
        chosen = [each for each in layers if len(layers) == 1 or any(kind in each.kind for kind in KINDS[dimension])]
    if len(chosen) != 1:
        option = "--events-layer" if dimension == 0 else "layer= or --layer"
        raise ValueError(f"{path} has the layers {', '.join(each.title for each in layers)}. Choose one with {option}")
    with reading(path, "a GIS file"):
        return _read_layer(chosen[0])


def _layers(path: Path) -> list[Layer]:
    """The layers with geometry."""
    import pyogrio

    layers = [
        Layer(source, name, kind, name)
        for source in (path.suffix.lower() == ".zip" and _zipped(path)) or [str(path)]
        for name, kind in pyogrio.list_layers(source)
        if kind is not None
    ]
    layers = [  # a GPX file lists all five of its layers, even the empty ones
        layer
        for layer in layers
        if not layer.gpx or len(pyogrio.read_dataframe(layer.source, layer.name, max_features=1))
    ]
    uses = Counter(layer.name for layer in layers)
    return [
        layer if uses[layer.name] == 1 else replace(layer, title=f"{layer.source.partition('}/')[2]}:{layer.name}")
        for layer in layers
    ]


def _zipped(path: Path) -> list[str]:
    """GDAL's paths to the GIS files in an archive, at any depth. A .json file there is taken to describe them."""
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    members = [member.parent if member.parent.suffix.lower() == ".gdb" else member for member in members]
    suffixes = set(GIS) - {".json", ".zip"}
    wanted = {member for member in members if member.suffix.lower() in suffixes and not member.name.startswith("._")}
    return [f"/vsizip/{{{path.resolve()}}}/{member}" for member in sorted(wanted)]


def _read_layer(layer: Layer) -> "GeoDataFrame":
    import pyogrio

    frame = pyogrio.read_dataframe(layer.source, layer.name)
    if layer.gpx:  # GDAL adds every field that the format allows
        frame = frame.dropna(axis=1, how="all")
    gapped = [name for name in frame.select_dtypes("floating") if frame[name].hasnans]
    if gapped:  # integers with nulls have arrived as floats, which round large ids
        exact = pyogrio.read_arrow(layer.source, layer.name, columns=gapped, read_geometry=False)[1]
        for name in gapped:
            if nullable(exact[name].type) is not None:
                frame[name] = exact[name].to_pandas(types_mapper=nullable).array
    return frame


def _read_geoparquet(path: Path) -> "GeoDataFrame":
    import geopandas

    keys = partitions(path)
    parts = []
    for file in keys.index:
        part = geopandas.read_parquet(file, to_pandas_kwargs={"types_mapper": nullable}, partitioning=None)
        named = [name for name in part.index.names if name is not None and name not in part]
        parts.append(with_keys(part.reset_index(named) if named else part, keys, file))
    return pd.concat(parts, ignore_index=True)


def read_mesh(path: PathLike) -> tuple[Array, Array]:
    """Vertices and triangles, in the file's order and with all its digits."""
    with reading(path, "a mesh") as found:
        suffix = found.suffix.lower()
        if suffix == ".obj":
            return _read_obj(found.read_text(encoding_of(found)))
        import trimesh

        data = found.read_bytes()
        if suffix == ".ply":
            data = _plain_ply(data)
        elif suffix == ".off" or b"endsolid" in data:  # text, in which only names and comments have accents
            data = data.decode("ascii", "ignore").encode()
        mesh = trimesh.load_mesh(io.BytesIO(data), suffix[1:], process=False, fix_texture=False, skip_materials=True)
        return np.array(mesh.vertices), np.array(mesh.faces)


def _read_obj(text: str) -> tuple[Array, Array]:
    """Polygons become fans of triangles. trimesh would regroup the faces by material."""
    vertices: list[list[str]] = []
    faces = []
    for line in text.lstrip("\ufeff").replace("\\\n", " ").split("\n"):
        kind, *words = line.partition("#")[0].split() or [""]
        if kind == "v":
            vertices.append(words[:3])
        elif kind == "f":
            given = [int(word.partition("/")[0]) for word in words]
            corners = [len(vertices) + index if index < 0 else index - 1 for index in given]  # -1 is the latest
            faces += [(corners[0], corners[i - 1], corners[i]) for i in range(2, len(corners))]
        if kind in ("v", "f") and len(words) < 3:
            raise ValueError(f"{line.strip()!r} needs three numbers")
    return np.array(vertices, float).reshape(-1, 3), np.array(faces, int).reshape(-1, 3)


def _plain_ply(data: bytes) -> bytes:
    """The file without its comments, and with numbers in text declared as doubles, so that no digit is lost."""
    header, end, body = data.partition(b"end_header")
    header = re.sub(rb"(?m)^(comment|obj_info)\b.*\n", b"", header)
    if re.search(rb"format\s+ascii", header):
        header = re.sub(rb"property\s+float(32)?\s", b"property double ", header)
    return header + end + body
