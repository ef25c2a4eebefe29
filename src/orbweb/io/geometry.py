"""Reading lines, polygons and meshes."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.io.staging import PathLike, reading

GIS = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".zip", ".gdb")
PARQUET = (".parquet", ".geoparquet", ".pq")
MESH = (".obj", ".ply", ".stl", ".off")
KINDS = {0: ("Point",), 1: ("LineString",), 2: ("Polygon",), None: ("LineString", "Polygon")}


def read_shapes(path: PathLike, layer: str | None = None, dimension: int | None = None) -> Any:
    """A GeoDataFrame. Of several layers, it takes the only one with that dimension (None: lines or polygons)."""
    import geopandas

    with reading(path, "a GIS file") as found:
        if found.suffix.lower() in PARQUET:
            return geopandas.read_parquet(found)
        layers = geopandas.list_layers(found).dropna()
    names = layers.name.tolist()
    fitting = layers.name[layers.geometry_type.str.contains("|".join(KINDS[dimension]))].tolist()
    if not names:
        raise ValueError(f"{path} holds no geometry")
    if layer is None and len(names) > 1 and len(fitting) != 1 or layer is not None and layer not in names:
        option = "--events-layer" if dimension == 0 else "layer= or --layer"
        raise ValueError(f"{path} has the layers {', '.join(names)}. Choose one with {option}")
    with reading(path, "a GIS file") as found:
        return geopandas.read_file(found, layer=layer or (fitting or names)[0])


def read_mesh(path: PathLike) -> tuple[Array, Array]:
    """Vertices and triangles."""
    import trimesh

    with reading(path, "a mesh") as found:
        mesh = trimesh.load_mesh(found, process=False, maintain_order=True, skip_materials=True)
        return np.array(mesh.vertices), np.array(mesh.faces)
