"""Pictures of densities, each as its field expects."""

from collections.abc import Callable
from typing import Any

from orbweb.answers.result import Result
from orbweb.plot import flat, lines, spheres, surfaces
from orbweb.plot.style import Quantity
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.network.space import Network
from orbweb.spaces.round.base import Round
from orbweb.spaces.round.rotations import SO3
from orbweb.spaces.surface.mesh import Mesh
from orbweb.spaces.surface.region import Region

PAINTERS: dict[type, Callable[..., None]] = {
    Network: lines.network,
    Discrete: lines.nodes,
    Flat: flat.flat,
    SO3: spheres.pole_figures,
    Round: spheres.sphere,
    Mesh: surfaces.mesh,
    Region: surfaces.region,
}


def draw(density: Result, ax: Any = None, *, show: str | None = None, **options: Any) -> Any:
    """Draw a density, and return the axes.

    Args:
        density: What to draw.
        ax: Matplotlib axes. By default, those of a new figure.
        show: "density", "intensity" or "bandwidth". Maps of streets and regions show intensity by default.
        **options: `vmax` and `colorbar` on any map; `events=True` on networks, regions and spheres;
            `positions` on graphs; `labels` for flat axes; `sky=True` on the sphere; `poles` for rotations;
            `view`, a direction to look from, on meshes.
    """
    painter = next((PAINTERS[kind] for kind in type(density.space).__mro__ if kind in PAINTERS), None)
    if painter is None:
        raise ValueError(f"there is no picture for {density.space!r}")
    usual = "intensity" if isinstance(density.space, Network | Region) and density.events else "density"
    quantity = Quantity(density, show or usual, options.pop("vmax", None), options.pop("colorbar", True))
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=figure_size(density), layout="constrained")[1]
    painter(quantity, ax, **options)
    return ax


def figure_size(density: Result) -> tuple[float, float]:
    space = density.space
    if isinstance(space, SO3):
        return 10, 3.9
    globe = isinstance(space, Round) and space.dim == 2 and len(space.chart.group) == 1
    return (9, 4.8) if globe or isinstance(space, Flat) and space.dim == 1 and not space.chart.periodic else (8, 7)
