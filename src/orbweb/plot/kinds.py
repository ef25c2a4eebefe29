"""Which picture each space gets."""

from collections.abc import Sequence
from functools import singledispatch

from orbweb.answers.layers import Scale
from orbweb.answers.result import Result
from orbweb.core.space import Space
from orbweb.data.frames import DIRECTIONS
from orbweb.plot.curves import Curve, DatedCurve
from orbweb.plot.globes import EarthMap, GlobeMap
from orbweb.plot.graphs import Nodes
from orbweb.plot.marginals import Corner, FlatCorner, TorusCorner
from orbweb.plot.meshes import MeshView
from orbweb.plot.options import Options
from orbweb.plot.parts import is_line
from orbweb.plot.picture import Picture
from orbweb.plot.planes import PlaneMap
from orbweb.plot.products import TwoLines, WindRose
from orbweb.plot.quantity import Quantity
from orbweb.plot.rose import Rose
from orbweb.plot.sheets import RegionMap
from orbweb.plot.stereonets import Stereonet
from orbweb.plot.streets import StreetMap
from orbweb.plot.textures import PoleFigures
from orbweb.plot.weighted import Disc, Ternary, WeightedCorner, WeightedCurve
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.flat.spaces import Box, Torus
from orbweb.spaces.network.space import Network
from orbweb.spaces.product.space import Product
from orbweb.spaces.round.base import Round
from orbweb.spaces.round.rotations import SO3
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.surface.mesh import Mesh
from orbweb.spaces.surface.region import Region
from orbweb.spaces.timeline import Timeline
from orbweb.spaces.weighted.base import WeightedSpace
from orbweb.spaces.weighted.spaces import Simplex

PICTURES: dict[type, type[Picture]] = {
    Network: StreetMap,
    Earth: EarthMap,
    Region: RegionMap,
    Mesh: MeshView,
    Discrete: Nodes,
    SO3: PoleFigures,
    Round: Corner,
}
CORNERS: dict[type, type[Corner]] = {
    Torus: TorusCorner,
    Flat: FlatCorner,
    Sphere: Corner,
    WeightedSpace: WeightedCorner,
}


def picture_of(results: Sequence[Result], options: Options) -> Picture:
    return _kind(results[0].domain, results[0], options)(results, options)


def corner_for(space: Space) -> type[Corner]:
    if kinds := [CORNERS[kind] for kind in type(space).__mro__ if kind in CORNERS]:
        return kinds[0]
    raise ValueError(f"a corner plot needs a space with axes, not {space!r}")


@singledispatch
def _kind(space: Space, result: Result, options: Options) -> type[Picture]:
    if kinds := [PICTURES[kind] for kind in type(space).__mro__ if kind in PICTURES]:
        return kinds[0]
    raise ValueError(f"there is no picture for {space!r}")


@_kind.register
def _flat(space: Flat, result: Result, options: Options) -> type[Picture]:
    if space.dim > 1:
        return PlaneMap if space.dim == 2 else corner_for(space)
    amount = Quantity(result, options.show or result.usual_layer).layer.scale is Scale.AMOUNT
    return Rose if space.chart.periodic and amount and options.extent is None else Curve


@_kind.register
def _sphere(space: Sphere, result: Result, options: Options) -> type[Picture]:
    if space.dim > 2:
        return Corner
    return Stereonet if space.axial or result.naming.frame == DIRECTIONS.name else GlobeMap


@_kind.register
def _weighted(space: WeightedSpace, result: Result, options: Options) -> type[Picture]:
    if space.dim == 2:
        return Ternary if isinstance(space, Simplex) else Disc
    return WeightedCurve if space.dim == 1 else WeightedCorner


@_kind.register
def _timeline(space: Timeline, result: Result, options: Options) -> type[Picture]:
    return DatedCurve


@_kind.register
def _two_lines(space: Product, result: Result, options: Options) -> type[Picture]:
    """A direction by a speed is a wind rose, unless the user asks for what only a map can show."""
    mapped = any(each is not None for each in (options.show, options.extent, options.levels, options.events))
    return WindRose if _windy(space) and result.usual_layer == "density" and not mapped else TwoLines


def _windy(space: Product) -> bool:
    return space.a.unit in ("degree", "radian") and isinstance(space.b, Box) and space.b.chart.low[0] >= 0


def needs_slices(space: Space, options: Options) -> bool:
    """Whether a space is drawn as panels, one for each span of a factor."""
    if not isinstance(space, Product):
        return False
    return not (is_line(space.a) and is_line(space.b)) or options.slices is not None and not _windy(space)
