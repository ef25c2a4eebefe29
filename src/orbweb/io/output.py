"""Writing tables, meshes and sky maps, in the format of a path's suffix."""

import shutil
import warnings
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orbweb.columns import with_columns
from orbweb.density import Density
from orbweb.errors import OutOfReach, optional
from orbweb.io.layout import NUMBER
from orbweb.io.tables import is_spatial
from orbweb.spaces.round.healpix import Pixels
from orbweb.spaces.surface.base import Faces

DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".json": "GeoJSON", ".shp": "ESRI Shapefile", ".fgb": "FlatGeobuf"}
TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
EXCEL_ROWS = 2**20 - 1


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula, by the leading apostrophe that OWASP advises."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and not NUMBER.fullmatch(value.strip()) else value


def storable(frame: Any) -> Any:
    """With columns that mix types, as OSMnx's do, turned into text."""
    mixed = lambda column: column.dtype == object and pd.api.types.infer_dtype(column).startswith(("mixed", "unknown"))
    changes = {name: column.map(str, na_action="ignore") for name, column in frame.items() if mixed(column)}
    frame = frame.copy(deep=False)
    for name, column in changes.items():
        frame[name] = column
    return frame


def with_labels(frame: Any) -> Any:
    """Move the index, which holds the input's row labels, into columns."""
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None and not is_spatial(frame):
        return frame
    names = [str(name or "row") for name in frame.index.names]
    columns = {name: frame.index.get_level_values(level) for level, name in enumerate(names)}
    frame = with_columns(frame.reset_index(drop=True), columns)
    return frame[names + [name for name in frame.columns if name not in names]]


def write_table(chunks: Iterable[Any], path: Path, target: Path) -> None:
    """Write frames to the scratch `path` that stands for `target`."""
    suffix, chunks = path.suffix.lower(), (storable(chunk).rename(columns=str) for chunk in chunks)
    first = next(chunks)
    chunks = chain([first], chunks)
    if suffix in (".csv", ".tsv"):
        for number, chunk in enumerate(chunks):
            chunk = _flat(chunk).apply(lambda column: column.map(as_text) if column.dtype.kind in "OU" else column)
            options = dict(sep="\t" if suffix == ".tsv" else ",", index=False, header=not number, mode="a")
            chunk.rename(columns=as_text).to_csv(path, **options)
    elif suffix == ".parquet" and not is_spatial(first):
        import pyarrow.parquet

        schema = pyarrow.Schema.from_pandas(first, preserve_index=False)
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for chunk in chunks:
                writer.write_table(pyarrow.Table.from_pandas(chunk, schema, preserve_index=False))
    elif suffix == ".parquet":
        pd.concat(chunks).to_parquet(path, index=False)
    elif suffix == ".xlsx":
        _write_excel(_flat(pd.concat(chunks)), path)
    else:
        _write_layer(pd.concat(chunks), path, target)


def _flat(frame: Any) -> Any:
    return frame.to_wkt(rounding_precision=-1) if is_spatial(frame) else frame


def _write_excel(frame: Any, path: Path) -> None:
    if len(frame) > EXCEL_ROWS:
        raise OutOfReach(f"{len(frame):,} rows do not fit in a sheet. Write CSV or Parquet")
    literal = {"options": {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}}
    with pd.ExcelWriter(path, engine="xlsxwriter", engine_kwargs=literal) as book:
        sheet = book.book.add_worksheet("density")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
        frame.to_excel(book, sheet_name="density", index=False)


def _write_layer(frame: Any, path: Path, target: Path) -> None:
    import pyogrio.errors

    if not is_spatial(frame):
        raise ValueError(f"{target} needs geometry, and this table has none. Write {', '.join(TABLES)}")
    suffix = path.suffix.lower()
    if suffix == ".gpkg" and target.exists() and target.stat().st_size:
        shutil.copyfile(target, path)  # keeps its other layers
    frame = with_columns(frame, {"fid": 0}).drop(columns="fid")  # a feature's own id must be unique
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            frame.to_file(path, driver=DRIVERS[suffix], layer=target.stem, index=False)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(f"{target} cannot be written: {error}") from None


def write_ply(density: Density, path: Path, resolution: float | None) -> None:
    """The mesh with `density`, `intensity` and a colour on each face and each vertex."""
    import trimesh

    from orbweb.plot.style import COLOURS, scale_for

    cells, values = density.cells(resolution)
    assert isinstance(cells, Faces)
    grid, scale = cells.grid, scale_for(values, cells.size)
    at_vertices = np.bincount(grid.faces.ravel(), np.repeat(values * cells.size, 3)) / (3 * grid.weights)
    mesh = trimesh.Trimesh(
        grid.points, grid.faces, vertex_colors=COLOURS(scale(at_vertices), bytes=True), process=False
    )
    for attributes, own in ((mesh.face_attributes, values), (mesh.vertex_attributes, at_vertices)):
        attributes.update(density=own, intensity=own * density.total)
    mesh.export(path, file_type="ply")


def write_healpix(density: Density, path: Path, resolution: float | None, frame: str | None = None) -> None:
    """Pixel averages in RING order, per steradian."""
    fits = optional("astropy.io.fits", "healpix")
    pixels = Pixels(density.domain, density.field, resolution)
    values = density.averages(pixels)
    columns = {"DENSITY": values, "INTENSITY": values * density.total}
    table = fits.BinTableHDU.from_columns([fits.Column(name, "D", "sr-1", array=x) for name, x in columns.items()])
    table.header.update(PIXTYPE="HEALPIX", ORDERING="RING", NSIDE=pixels.nside, INDXSCHM="IMPLICIT", OBJECT="FULLSKY")
    table.header.update(FIRSTPIX=0, LASTPIX=len(values) - 1, **({"COORDSYS": frame} if frame else {}))
    table.writeto(path)
