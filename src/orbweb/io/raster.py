"""Writing a result's layers as a GeoTIFF."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from orbweb.answers.layers import Multiple
from orbweb.answers.maps import raster
from orbweb.answers.result import Result
from orbweb.arrays import blocks
from orbweb.io.staging import PathLike, staged, writing
from orbweb.spaces.crs import parsed
from orbweb.spaces.maps.globe import LONLAT
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.maps.sheet import Bounds

type Tag = tuple[int, str, int, object, bool]  # as tifffile takes them: code, type, count, value, and once only
SUFFIXES = ".tif", ".tiff"
SIDECARS = ".aux.xml", ".ovr"  # in which a GIS keeps the statistics and the overviews of the file that was there
AT_ONCE = 4e6  # pixels
TILE = 256, 256
# TIFF tags, from the OGC's GeoTIFF 1.1 and from GDAL's page on the format.
PIXEL_SCALE, TIEPOINT, KEY_DIRECTORY, KEY_TEXTS, METADATA, NO_DATA = 33550, 33922, 34735, 34737, 42112, 42113
# GeoTIFF keys, and their values.
MODEL, RASTER_TYPE, GEOGRAPHIC_CRS, PROJECTED_CRS, CITATION = 1024, 1025, 2048, 3072, 3073
PROJECTED, GEOGRAPHIC, USER_DEFINED = 1, 2, 32767
PIXEL_IS_AREA = 1


def write_raster(
    result: Result,
    path: PathLike,
    resolution: float | None = None,
    *,
    layers: str | Sequence[str] | None = None,
    bounds: Bounds | None = None,
) -> None:
    """Write a GeoTIFF of pixel means, in the data's CRS. Pixels outside a region hold no data.

    Args:
        result: On `Earth`, a `Region`, the sphere or a plane.
        path: Ending in .tif.
        resolution: The width of a pixel in the space's unit, such as metres.
        layers: The name of each band, as in the result's table. By default the density, and a rate if there is one.
        bounds: West, south, east and north in the data's CRS. By default, around the data or all of a region.
    """
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path} must end in .tif, since a raster is written as a GeoTIFF")
    names = usual_bands(result) if layers is None else [layers] if isinstance(layers, str) else list(layers)
    if not names or not result.layers.keys() >= set(names):
        raise ValueError(f"layers must be among {', '.join(result.layers)}, got {layers!r}")
    pixels = raster(result, bounds, resolution=resolution)
    with staged() as stage:
        scratch = stage(path, [Path(f"{path}{suffix}") for suffix in SIDECARS])
        with writing(path):
            write_bands(result, pixels, names, scratch)


def usual_bands(result: Result) -> list[str]:
    """The density if the table has it, then the layer that a picture shows unless that is only a multiple of it."""
    first = ["density"] if "density" in result.listed else []
    repeats = result.usual_layer in first or first and isinstance(result.layers[result.usual_layer], Multiple)
    return first if repeats else [*first, result.usual_layer]


def write_bands(result: Result, pixels: Raster, names: list[str], path: Path) -> None:
    """Straight to a path, which the caller has staged."""
    import tifffile

    bands = np.empty((len(names), *pixels.shape), np.float32)
    for rows in blocks(pixels.shape[0], AT_ONCE / pixels.shape[1]):
        strip = pixels.strip(rows)
        for band, name in zip(bands, names, strict=True):
            band[rows] = strip.image(result.layers[name])
    west, _, _, north = pixels.bounds
    tags: list[Tag] = [
        (PIXEL_SCALE, "d", 3, (*pixels.step, 0), True),
        (TIEPOINT, "d", 6, (0, 0, 0, west, north, 0), True),
        (METADATA, "s", 0, _described(result, names), True),
        (NO_DATA, "s", 0, "nan", True),
        *_crs_tags(pixels.sheet.crs),
    ]
    with path.open("wb") as file:
        tifffile.imwrite(
            file,
            bands if len(names) > 1 else bands[0],
            photometric="minisblack",
            planarconfig="separate" if len(names) > 1 else None,
            tile=TILE,
            compression="zlib",
            compressionargs={"level": 1},  # more takes three times as long, and saves a few per cent
            software="orbweb",
            metadata=None,
            extratags=tags,
        )


def _described(result: Result, names: list[str]) -> bytes:
    """Each band's name and unit."""
    root = ElementTree.Element("GDALMetadata")
    for band, name in enumerate(names):
        layer = result.layers[name]
        unit = f"{layer.noun} per {result.space.measure}" if layer.per_measure else layer.noun
        for role, text in ("description", name), ("unittype", unit):
            item = ElementTree.SubElement(root, "Item", name=role.upper(), sample=str(band), role=role)
            item.text = text.replace("&", "&amp;")  # GDAL unescapes these twice
    return ElementTree.tostring(root, "utf-8", xml_declaration=False)


def _crs_tags(name: str | None) -> list[Tag]:
    """By its EPSG code if it has one. Any other is spelled out, in the citation where GDAL and ArcGIS look for it."""
    if name is None:
        return []
    code, geographic = (4326, True) if name == LONLAT else (parsed(name).to_epsg(), parsed(name).is_geographic)
    keys = {RASTER_TYPE: (0, 1, PIXEL_IS_AREA)}
    texts: list[Tag] = []
    if code and code < USER_DEFINED:
        keys[MODEL] = 0, 1, GEOGRAPHIC if geographic else PROJECTED
        keys[GEOGRAPHIC_CRS if geographic else PROJECTED_CRS] = 0, 1, code
    else:
        citation = f"ESRI PE String = {_spelled_out(name)}|".encode()
        keys[MODEL] = 0, 1, USER_DEFINED
        keys[CITATION] = KEY_TEXTS, len(citation), 0
        texts = [(KEY_TEXTS, "s", 0, citation, True)]
    directory = [1, 1, 0, len(keys), *(number for key in sorted(keys) for number in (key, *keys[key]))]
    return [(KEY_DIRECTORY, "H", len(directory), directory, True), *texts]


def _spelled_out(name: str) -> str:
    """In Esri's dialect, unless that would lose something of the CRS."""
    import pyproj

    crs = parsed(name)
    try:
        esri = crs.to_wkt("WKT1_ESRI")
    except pyproj.exceptions.CRSError:
        return crs.to_wkt()
    return esri if parsed(esri).equals(crs, ignore_axis_order=True) else crs.to_wkt()
