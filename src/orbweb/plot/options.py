"""What a user may ask of a picture, checked."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from orbweb.errors import positive, share

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from pandas import DataFrame
    from shapely import Geometry

EVERYWHERE = ("show", "colorbar")
MOST_LEVELS = 20  # more outlines cannot be told apart


@dataclass(frozen=True, eq=False)
class Options:
    """`draw` describes them. None leaves one to the picture."""

    show: str | None = None
    cmap: str | colors.Colormap | None = None
    color: ColorType | None = None
    levels: ArrayLike | None = None
    extent: "ArrayLike | GeoDataFrame | GeoSeries | Geometry | None" = None
    vmax: float | None = None
    events: bool | None = None
    hotspots: "bool | DataFrame | Mapping[Hashable, DataFrame] | None" = None
    colorbar: bool = True
    labels: Sequence[str] | None = None
    sky: bool | None = None
    positions: ArrayLike | Mapping[Hashable, ArrayLike] | None = None
    poles: Mapping[str, ArrayLike] | None = None
    view: ArrayLike | None = None
    slices: ArrayLike | None = None
    calms: float | Mapping[Hashable, float] | None = None
    areas: bool | None = None

    def __post_init__(self) -> None:
        if self.vmax is not None:
            positive(self.vmax, "vmax")
        for calms in filter(None, self.calms.values() if isinstance(self.calms, Mapping) else [self.calms]):
            share(calms, "calms is the share of the readings that were left out as calm, and")
        if self.cmap is not None and self.color is not None:
            raise ValueError("give cmap or color, not both")
        if self.color is not None and not colors.is_color_like(self.color):
            raise ValueError(f"color must be a Matplotlib colour, such as 'teal' or '#008080', got {self.color!r}")
        named = isinstance(self.cmap, str) and self.cmap in colormaps
        if not (self.cmap is None or named or isinstance(self.cmap, colors.Colormap)):
            raise ValueError(f"cmap must be a Matplotlib colormap or its name, such as 'viridis', got {self.cmap!r}")
        if not isinstance(self.events, bool | np.bool_ | None):
            raise ValueError(
                "events must be True or False. To draw other points, add them to the axes that plot returns"
            )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            alike = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise TypeError(f"a picture has no option {name!r}.{alike} The options are {', '.join(known)}")
        return cls(**given)

    def refuse_all_but(self, taken: Collection[str], picture: str) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in (*EVERYWHERE, *taken) and value is not None and value is not False:
                raise ValueError(f"{field.name} does not apply to {picture}, which takes {', '.join(taken)}")

    def shares(self, usual: Sequence[float] = ()) -> list[float]:
        """The shares of the mass to outline, smallest first. A whole number asks for that many, evenly spaced."""
        levels: Any = usual if self.levels is None else self.levels
        count = int(levels) if isinstance(levels, Integral) else np.size(levels)
        if not 0 <= count <= MOST_LEVELS:
            raise ValueError(f"levels takes from 0 to {MOST_LEVELS} shares of the mass, got {count}")
        shares = np.arange(1, count + 1) / (count + 1) if isinstance(levels, Integral) else np.ravel(levels)
        for each in shares.tolist():
            share(each, "each of the levels is a share of the mass, and")
        return sorted(set(shares.tolist()))

    def names(self, usual: Sequence[str]) -> list[str]:
        """The names of the axes."""
        names = [self.labels] if isinstance(self.labels, str) else usual if self.labels is None else self.labels
        if len(names) != len(usual):
            raise ValueError(f"labels must hold one name for each of the {len(usual)} axes, got {len(names)}")
        return [str(name) for name in names]
