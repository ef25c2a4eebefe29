"""Writing one density in a format of its own space: a coloured mesh, or a map of the sky."""

import io
from pathlib import Path

import numpy as np

from orbweb.answers.layers import Scale
from orbweb.density import Density
from orbweb.plot.colours import colour_scale
from orbweb.spaces.round.healpix import Pixels
from orbweb.spaces.surface.cells import Faces

PLY_TYPES = {"<f8": "double", "|u1": "uchar"}


def write_ply(density: Density, path: Path, resolution: float | None) -> None:
    """The mesh with `density` and `intensity` on each face and each vertex, and a colour on each vertex.

    Libraries write vertices in single precision, whose steps are half a metre at UTM's northings.
    """
    cells = density.partition(resolution)
    values = density.layers["density"].means(cells)
    assert isinstance(cells, Faces)
    grid = cells.grid
    masses = np.bincount(grid.faces.ravel(), np.repeat(values * cells.size, 3), len(grid.points))
    at_vertices = masses / (3 * grid.weights)
    colours = colour_scale(Scale.AMOUNT, at_vertices, grid.weights).colours(at_vertices)
    vertices = np.rec.fromarrays(
        [*grid.points.T, *colours.T, at_vertices, at_vertices * density.total],
        names="x,y,z,red,green,blue,alpha,density,intensity",
        formats="<f8,<f8,<f8,u1,u1,u1,u1,<f8,<f8",
    )
    faces = np.rec.fromarrays(
        [np.full(len(values), 3), *grid.faces.T, values, values * density.total], formats="u1,<i4,<i4,<i4,<f8,<f8"
    )
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property {PLY_TYPES[kind]} {name}" for name, kind, *_ in vertices.dtype.descr),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "property double density",
        "property double intensity",
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())


def write_healpix(density: Density, path: Path, resolution: float | None) -> None:
    """Pixel averages in RING order, per steradian."""
    from astropy.io import fits

    pixels = Pixels(density.domain, density.field, resolution)
    values = density.layers["density"].means(pixels)
    columns = {"DENSITY": values, "INTENSITY": values * density.total}
    table = fits.BinTableHDU.from_columns([fits.Column(name, "D", "sr-1", array=x) for name, x in columns.items()])
    table.header.update(PIXTYPE="HEALPIX", ORDERING="RING", NSIDE=pixels.nside, INDXSCHM="IMPLICIT", OBJECT="FULLSKY")
    table.header.update(FIRSTPIX=0, LASTPIX=len(values) - 1)
    if density.naming.sky:
        table.header["COORDSYS"] = density.naming.sky
    content = io.BytesIO()
    table.writeto(content)
    path.write_bytes(content.getbuffer())
