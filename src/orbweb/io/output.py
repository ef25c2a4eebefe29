"""The formats that results are written in, by a path's suffix."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from orbweb.answers.result import Result
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.io import raster
from orbweb.io.page import why_no_page, write_page
from orbweb.io.staging import Merge, Stage, writing
from orbweb.io.storable import storable
from orbweb.io.writers import geopackage, layers, maps, shapefile, sheets
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.sheets import sheet_of
from orbweb.spaces.surface.mesh import Mesh


def _anything(space: Space) -> str | None:
    return None


def _on_globe(space: Space) -> str | None:
    return None if isinstance(space, Sphere) and space.dim == 2 else "it is for the sphere"


def _on_mesh(space: Space) -> str | None:
    return None if isinstance(space, Mesh) else "it is for meshes"


def place_of(space: Space) -> Space:
    """The factor that gives a product's cells their geometry."""
    return space.factors.spaces[0] if space.factors else space


def _with_geometry(space: Space) -> str | None:
    place = place_of(space)
    mapped = hasattr(place, "ground") or isinstance(place, Earth) or not _on_globe(place)
    return None if mapped else "it needs geometry, and this space has none"


def _with_pixels(space: Space) -> str | None:
    return None if sheet_of(space) else "a raster is of one area: bare points, a region, the sphere or a plane"


def _with_short_text(space: Space) -> str | None:
    return _with_geometry(space) or shapefile.why_no_shapefile(getattr(place_of(space), "table", pd.DataFrame()))


def _in_wgs84(space: Space) -> str | None:
    place = place_of(space)
    if isinstance(place, Earth):
        return layers.why_no_geojson(place.crs)
    return layers.why_no_geojson(place.ground.crs) if hasattr(place, "ground") else _with_geometry(place)


@dataclass(frozen=True, kw_only=True)
class Format:
    """What a kind of file needs, and what belongs to it.

    Attributes:
        objection: Why a space cannot be written in it, or None if it can.
        extra: An optional module that it needs, and the extra that installs that.
        sidecars: What follows the stem in the names of the files that belong with one, in lower case.
        merge: How an existing file is updated, if it is not simply replaced.
        check_existing: Raises an OSError if that update is bound to fail.
    """

    objection: Callable[[Space], str | None] = _anything
    extra: tuple[str, str] | None = None
    sidecars: tuple[str, ...] = ()
    merge: Merge | None = None
    check_existing: Callable[[Path], None] | None = None


@dataclass(frozen=True, kw_only=True)
class TableFormat(Format):
    """Holds rows.

    Attributes:
        write: Writes a table, given in one or more chunks, to a scratch path.
        count: Reads back how many rows are whole. None if `write` uses Python's own files, which never stop
            short without an error.
    """

    write: Callable[[Iterator[pd.DataFrame], Path], None]
    count: Callable[[Path], int] | None = None


@dataclass(frozen=True, kw_only=True)
class DensityFormat(Format):
    """Holds one density, with no bounds.

    Attributes:
        write: Writes it at a resolution to a scratch path, through Python's own files.
    """

    write: Callable[[Density, Path, float | None], None]


@dataclass(frozen=True, kw_only=True)
class RasterFormat(Format):
    """Holds one result's pixels."""


@dataclass(frozen=True, kw_only=True)
class PageFormat(Format):
    """Holds a result or several, with their hotspots and contours.

    Attributes:
        write: Writes them to a scratch path, through Python's own files.
    """

    write: Callable[..., None]


_GEOJSON = TableFormat(write=layers.write_geojson, count=layers.count_geojson, objection=_in_wgs84)
FORMATS: dict[str, Format] = {
    ".csv": TableFormat(write=partial(sheets.write_text, separator=",")),
    ".tsv": TableFormat(write=partial(sheets.write_text, separator="\t")),
    ".parquet": TableFormat(write=sheets.write_parquet, count=sheets.count_parquet),
    ".xlsx": TableFormat(write=sheets.write_excel),
    ".gpkg": TableFormat(
        write=layers.write_geopackage,
        count=layers.count_geopackage,
        objection=_with_geometry,
        sidecars=(".gpkg-wal", ".gpkg-shm", ".gpkg-journal"),
        merge=geopackage.merging,
        check_existing=geopackage.check_updatable,
    ),
    ".geojson": _GEOJSON,
    ".json": _GEOJSON,
    ".shp": TableFormat(
        write=shapefile.write_shapefile,
        count=shapefile.count_shapefile,
        objection=_with_short_text,
        sidecars=shapefile.SIDECARS,
    ),
    ".fgb": TableFormat(write=layers.write_flatgeobuf, count=layers.count_features, objection=_with_geometry),
    **{
        suffix: RasterFormat(objection=_with_pixels, sidecars=tuple(suffix + ending for ending in raster.SIDECARS))
        for suffix in raster.SUFFIXES
    },
    ".html": PageFormat(write=write_page, objection=why_no_page),
    ".ply": DensityFormat(write=maps.write_ply, objection=_on_mesh),
    ".fits": DensityFormat(write=maps.write_healpix, objection=_on_globe, extra=("astropy.io.fits", "healpix")),
}
# Of formats that are only read.
INPUT_SIDECARS = {".obj": (".mtl",), ".gml": (".xsd", ".gfs")}


def format_of(path: Path) -> Format:
    """That of the suffix. For any other file, such as a picture or a model, one that asks for nothing."""
    suffix = path.suffix.lower()
    return FORMATS.get(suffix) or Format(sidecars=INPUT_SIDECARS.get(suffix, ()))


def is_sidecar(file: Path, of: Path) -> bool:
    """Whether a file belongs with another, or would if it were written. Both paths are resolved."""
    ending = file.name.removeprefix(of.stem).lower()
    return file.parent == of.parent and file.name.startswith(of.stem) and ending in format_of(of).sidecars


def sidecars(path: Path) -> list[Path]:
    """The files that belong with this one and exist."""
    path = path.resolve()
    if not (format_of(path).sidecars and path.parent.is_dir()):
        return []
    return [file for file in path.parent.iterdir() if is_sidecar(file, path)]


def write_table(chunks: Iterable[pd.DataFrame], target: Path, stage: Stage) -> None:
    """Stage a table, given in one or more chunks, and check that all its rows can be read back."""
    kind = format_of(target)
    assert isinstance(kind, TableFormat)
    rows = 0

    def prepared() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for chunk in chunks:
            rows += len(chunk)
            yield storable(chunk).rename(columns=str)

    scratch = stage(target, sidecars(target), kind.merge)
    with writing(target):
        kind.write(prepared(), scratch)
        if kind.count and (found := kind.count(scratch)) != rows:
            raise OSError(f"only {found:,} of its {rows:,} rows can be read back. Is the disk full?")


def write_density(density: Density, target: Path, stage: Stage, resolution: float | None) -> None:
    kind = format_of(target)
    assert isinstance(kind, DensityFormat)
    with writing(target):
        kind.write(density, stage(target, sidecars(target)), resolution)


def write_pixels(result: Result, pixels: Raster, target: Path, stage: Stage) -> None:
    with writing(target):
        raster.write_bands(result, pixels, raster.usual_bands(result), stage(target, sidecars(target)))
