"""The frames in which people give a point of the sphere as two angles."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from orbweb.arrays import Array
from orbweb.geology import lines, poles
from orbweb.spaces.round.sphere import lonlat

# From ICRS to galactic axes: the Hipparcos catalogue, volume 1, section 1.5.3.
TO_GALACTIC = np.array(
    [
        [-0.0548755604, -0.8734370902, -0.4838350155],
        [0.4941094279, -0.4448296300, 0.7469822445],
        [-0.8676661490, -0.1980763734, 0.4559837762],
    ]
)
OBLIQUITY = np.radians(84_381.406 / 3600)  # of the ecliptic at J2000, IAU 2006
TO_ECLIPTIC = np.array(
    [[1, 0, 0], [0, np.cos(OBLIQUITY), np.sin(OBLIQUITY)], [0, -np.sin(OBLIQUITY), np.cos(OBLIQUITY)]]
)


def _places(lon: Array, lat: Array) -> Array:
    return lonlat(lon=lon, lat=lat)


def _lines(trend: Array, plunge: Array) -> Array:
    return lines(trend=trend, plunge=plunge)


def _poles(dip_direction: Array, dip: Array) -> Array:
    return poles(dip=dip, dip_direction=dip_direction)


def _eastward(lon: Array, lat: Array) -> list[Array]:
    return [lon % 360, lat]


def _signed(lon: Array, lat: Array) -> list[Array]:
    return [(90 - lon) % 360, -lat]


def _downward(lon: Array, lat: Array) -> list[Array]:
    return [(90 - lon + 180 * (lat > 0)) % 360, np.abs(lat)]


def _with_planes(lon: Array, lat: Array) -> list[Array]:
    trend, plunge = _downward(lon, lat)
    return [trend, plunge, (trend + 90) % 360, 90 - plunge, (trend + 180) % 360]


@dataclass(frozen=True, eq=False)
class Frame:
    """A way to give directions.

    Attributes:
        world: What the sphere stands for. Only frames of one world can be converted.
        angles: The usual names of the two angles.
        vectors: Unit vectors from those angles, in degrees.
        labels: The columns that a table of cells gains.
        readings: Those columns, from the longitude and latitude of unit vectors.
        replaces: The columns that a table of cells loses.
        rotation: From the world's first frame to this one.
        healpix: HEALPix's letter for a celestial frame.
    """

    name: str
    world: str
    angles: tuple[str, str]
    vectors: Callable[[Array, Array], Array] = _places
    labels: tuple[str, ...] = ()
    readings: Callable[[Array, Array], list[Array]] = _eastward
    replaces: tuple[str, ...] = ()
    rotation: Array = field(default_factory=lambda: np.eye(3))
    healpix: str | None = None

    def __reduce__(self) -> tuple[Callable[[str], Frame], tuple[str]]:
        return frame_named, (self.name,)


LINE = ("trend", "plunge")
PLANE = (*LINE, "strike", "dip", "dip_direction")
PLACE = ("lon", "lat")
GEOGRAPHIC = Frame("geographic", "places on a globe", PLACE)
EQUATORIAL = Frame("equatorial", "places in the sky", ("ra", "dec"), labels=("ra", "dec"), healpix="C")
GALACTIC = Frame(
    "galactic", EQUATORIAL.world, ("glon", "glat"), labels=("glon", "glat"), rotation=TO_GALACTIC, healpix="G"
)
ECLIPTIC = Frame(
    "ecliptic", EQUATORIAL.world, ("elon", "elat"), labels=("elon", "elat"), rotation=TO_ECLIPTIC, healpix="E"
)
LINES = Frame("lines", "directions at a site", LINE, _lines, LINE, _downward, PLACE)
PLANES = Frame("planes", LINES.world, ("dip_direction", "dip"), _poles, PLANE, _with_planes, PLACE)
DIRECTIONS = Frame("directions", LINES.world, LINE, _lines, LINE, _signed)
AXES = Frame("axes", LINES.world, LINE, _lines, LINE, _downward)
FRAMES = {frame.name: frame for frame in (GEOGRAPHIC, EQUATORIAL, GALACTIC, ECLIPTIC, LINES, PLANES, DIRECTIONS, AXES)}


def frame_named(name: str) -> Frame:
    return FRAMES[name]


def rotation_between(source: Frame | None, target: Frame | None) -> Array | None:
    """The matrix that takes rows of unit vectors from one frame to another, or None if they stay as they are."""
    if source is None or target is None:
        return None
    if source.world != target.world:
        raise ValueError(
            f"the points are {source.world} ({', '.join(source.angles)}), but the model was fitted on "
            f"{target.world} ({', '.join(target.angles)}). One cannot be turned into the other"
        )
    return None if np.array_equal(source.rotation, target.rotation) else source.rotation @ target.rotation.T
