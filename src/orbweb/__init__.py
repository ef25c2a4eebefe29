"""Density estimation on streets, graphs, spheres, rotations and surfaces.

Names load on first use, so that importing the package and `orbweb --help` are quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from orbweb import theory as theory
    from orbweb.comparison import Comparison as Comparison
    from orbweb.comparison import compare as compare
    from orbweb.density import Density as Density
    from orbweb.errors import OutOfReach as OutOfReach
    from orbweb.errors import RowsError as RowsError
    from orbweb.estimation import estimate as estimate
    from orbweb.geology import lines as lines
    from orbweb.geology import poles as poles
    from orbweb.io.events.reading import read_events as read_events
    from orbweb.io.model import load as load
    from orbweb.methods.auto import Auto as Auto
    from orbweb.methods.bayes import Bayes as Bayes
    from orbweb.methods.lepski import Lepski as Lepski
    from orbweb.methods.linear import Heat as Heat
    from orbweb.methods.linear import LittlewoodPaley as LittlewoodPaley
    from orbweb.methods.linear import Series as Series
    from orbweb.methods.needlet import Needlet as Needlet
    from orbweb.spaces.dates import cycle as cycle
    from orbweb.spaces.discrete.cloud import PointCloud as PointCloud
    from orbweb.spaces.discrete.graph import Graph as Graph
    from orbweb.spaces.discrete.operator import Operator as Operator
    from orbweb.spaces.earth.space import Earth as Earth
    from orbweb.spaces.flat.spaces import Box as Box
    from orbweb.spaces.flat.spaces import Circle as Circle
    from orbweb.spaces.flat.spaces import Euclidean as Euclidean
    from orbweb.spaces.flat.spaces import Torus as Torus
    from orbweb.spaces.network.space import Network as Network
    from orbweb.spaces.product.space import Product as Product
    from orbweb.spaces.round.rotations import SO3 as SO3
    from orbweb.spaces.round.rotations import SU2 as SU2
    from orbweb.spaces.round.sphere import Sphere as Sphere
    from orbweb.spaces.round.sphere import lonlat as lonlat
    from orbweb.spaces.surface.mesh import Mesh as Mesh
    from orbweb.spaces.surface.region import Region as Region
    from orbweb.spaces.timeline import Timeline as Timeline
    from orbweb.spaces.weighted.spaces import Ball as Ball
    from orbweb.spaces.weighted.spaces import Interval as Interval
    from orbweb.spaces.weighted.spaces import Simplex as Simplex

_MODULES = {
    "comparison": ["Comparison", "compare"],
    "density": ["Density"],
    "errors": ["OutOfReach", "RowsError"],
    "estimation": ["estimate"],
    "geology": ["lines", "poles"],
    "io.events.reading": ["read_events"],
    "io.model": ["load"],
    "methods.auto": ["Auto"],
    "methods.bayes": ["Bayes"],
    "methods.lepski": ["Lepski"],
    "methods.linear": ["Heat", "LittlewoodPaley", "Series"],
    "methods.needlet": ["Needlet"],
    "spaces.dates": ["cycle"],
    "spaces.discrete.cloud": ["PointCloud"],
    "spaces.discrete.graph": ["Graph"],
    "spaces.discrete.operator": ["Operator"],
    "spaces.earth.space": ["Earth"],
    "spaces.flat.spaces": ["Box", "Circle", "Euclidean", "Torus"],
    "spaces.network.space": ["Network"],
    "spaces.product.space": ["Product"],
    "spaces.round.rotations": ["SO3", "SU2"],
    "spaces.round.sphere": ["Sphere", "lonlat"],
    "spaces.surface.mesh": ["Mesh"],
    "spaces.surface.region": ["Region"],
    "spaces.timeline": ["Timeline"],
    "spaces.weighted.spaces": ["Ball", "Interval", "Simplex"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("theory", "sklearn", "plot"):
        return import_module(f"orbweb.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'orbweb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"orbweb.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "theory"]
