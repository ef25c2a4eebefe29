"""Points of any space as the rows of a table, in the user's own terms."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.factors import factor_naming
from orbweb.arrays import Array
from orbweb.columns import making_room, with_columns
from orbweb.core.space import Space
from orbweb.data.frames import FRAMES
from orbweb.data.naming import Naming
from orbweb.spaces.crs import parsed
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.maps.globe import LONLAT
from orbweb.spaces.network.space import Network
from orbweb.spaces.round.rotations import SO3, SU2
from orbweb.spaces.round.sphere import Sphere, degrees
from orbweb.spaces.surface.mesh import Mesh
from orbweb.spaces.surface.region import Region
from orbweb.spaces.timeline import Timeline

if TYPE_CHECKING:
    from pandas import DataFrame


def located(space: Space, points: Array, naming: Naming) -> "DataFrame":
    """A GeoDataFrame of points in the input's CRS, where the space has geometry."""
    import pandas as pd

    if not len(points):  # an empty table still has its columns
        return located(space, space.draw_reference(1, np.random.default_rng(0)), naming).iloc[:0].copy()
    if space.factors:
        sides = enumerate(zip(space.factors.spaces, space.factors.split(points), strict=True))
        first, second = (located(own, x, factor_naming(naming, axis)) for axis, (own, x) in sides)
        return with_columns(first, {f"{name}_b" if name in first else name: second[name] for name in second})
    match space:
        case Network():
            streets = space.streets
            rows = streets.lines.row[streets.kept][streets.segment_at(points)[0]]
            return _mapped(np.asarray(space.export(points)), space.ground.crs, streets.lines.table.take(rows))
        case Region():
            return _mapped(space.export(points), space.ground.crs)
        case Earth():
            return _mapped(space.sheet().to_xy(points), space.crs)
        case Sphere(dim=2):
            table = naming.labelled(_mapped(np.column_stack(degrees(space.chart.canonical(points))), LONLAT))
            off_the_map = naming.frame in FRAMES and FRAMES[naming.frame].labels
            return (
                pd.DataFrame(table.drop(columns=["geometry", "lon", "lat"], errors="ignore")) if off_the_map else table
            )
        case SO3():
            return pd.DataFrame(_euler_angles(space, points), columns=["phi1", "Phi", "phi2"])
        case Discrete():
            return pd.DataFrame({space.frame().index.name or "node": space.export(points)})
        case Timeline():
            return pd.DataFrame({"time": space.export(points)})
        case Mesh():
            return pd.DataFrame(points, columns=["x", "y", "z"])
    values = points if isinstance(space, SU2) else np.reshape(space.export(points), (len(points), -1))
    return pd.DataFrame(values, columns=naming.axes(values.shape[1]))


def _mapped(xy: Array, crs: str | None, labels: "DataFrame | None" = None) -> "DataFrame":
    import geopandas
    import pandas as pd

    names = ["lon", "lat"] if crs and parsed(crs).is_geographic else ["x", "y"]
    table = pd.DataFrame(xy, columns=names)
    if labels is not None:
        table = pd.concat([table, making_room(labels, [*names, "geometry"]).reset_index(drop=True)], axis=1)
    return geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(*xy.T), crs=crs)


def _euler_angles(space: SO3, points: Array) -> Array:
    """Bunge's, in degrees. Of the equivalent ones, those with the least sum."""
    angles = np.degrees([space.chart.to_axes(copy) for copy in space.chart.copies(points)])
    return np.asarray(angles[angles.sum(axis=2).argmin(axis=0), np.arange(len(points))][:, [1, 0, 2]])
