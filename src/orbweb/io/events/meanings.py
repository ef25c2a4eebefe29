"""What a column can mean, and the names under which publishers give it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from orbweb.io.events import spellings
from orbweb.io.layout import plain

# Words that make a column something about a coordinate, and not the coordinate itself.
ABOUT = frozenset(
    """
    e err error errors sd std stdev sig sigma unc uncertainty accuracy precision resolution var variance delta
    diff offset id flag qc quality code zone ref source type name desc description pm b1950 1950 elapsed duration
    """.split()  # noqa: SIM905
)
SKY = frozenset(["gal", "galactic", "ecl", "ecliptic", "supergalactic"])


def words_of(name: str) -> list[str]:
    """The lower-case words of names such as location-long, decimalLongitude and CRASH TIME."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def bare_name(name: str) -> str:
    """`plain`, and without a remark in brackets."""
    return plain(re.sub(r"[(\[].*", "", name)) or plain(name)


@dataclass(frozen=True)
class Meaning:
    """What a column holds.

    Attributes:
        key: What users and saved models call it.
        names: Whole names, with spaces between them, that a column of this meaning has.
        words: Words that mark it within a longer name, if no column has a whole name.
        spelled: Reads a cell that is not a bare number.
        turn: A whole turn in the unit that `spelled` gives.
        example: For a message about a cell that cannot be read.
        unlike: Words that rule it out.
    """

    key: str
    names: str = ""
    words: str = ""
    spelled: Callable[[str], float] = spellings.degrees
    turn: float = 360
    example: str = "angles such as 45.5 or 45°30'"
    unlike: frozenset[str] = ABOUT

    def is_name(self, name: str) -> bool:
        return bare_name(name) in [*self.names.split(), plain(self.key)]

    def is_in(self, name: str) -> bool:
        words = set(words_of(name))
        return self.is_name(name) or not words.isdisjoint(self.words.split()) and words.isdisjoint(self.unlike)


def _number(key: str, names: str = "", words: str = "", unlike: frozenset[str] = ABOUT) -> Meaning:
    return Meaning(key, names, words, spellings.nothing, example="numbers", unlike=unlike)


def _bearing(key: str, names: str = "", words: str = "", unlike: frozenset[str] = ABOUT) -> Meaning:
    return Meaning(key, names, words, spellings.direction, example="directions such as 45, NE or N45E", unlike=unlike)


def _slope(key: str, names: str, words: str) -> Meaning:
    unlike = ABOUT | {"direction", "dir", "azimuth", "azi", "az", "quadrant", "quad"}
    return Meaning(key, names, words, spellings.slope, example="angles such as 27 or 27NE", unlike=unlike)


NUMBER = _number("number")
X = _number("x", "easting east xcoord xcoordinate pointx coordx utmx utme", "x easting")
Y = _number("y", "northing north ycoord ycoordinate pointy coordy utmy utmn", "y northing")
Z = _number("z", "zcoord zcoordinate pointz coordz", "z")
LONGITUDE = Meaning(
    "longitude",
    "lon long lng decimallongitude longitud longitudine longdd londd reclong gpslon gpslongitude längengrad",
    "lon long lng longitude longitud",
    spellings.longitude,
    example="longitudes such as -73.5 or 73°30'W",
    unlike=ABOUT - {"e"} | SKY,
)
LATITUDE = Meaning(
    "latitude",
    "lat decimallatitude latitud latitudine latdd reclat gpslat gpslatitude breitengrad",
    "lat latitude latitud",
    spellings.latitude,
    example="latitudes such as 45.5 or 45°30'N",
    unlike=ABOUT | SKY,
)
RIGHT_ASCENSION = Meaning(
    "right_ascension",
    "ra raj2000 ra2000 raicrs radeg raj rahms alphaj2000",
    "ra",
    spellings.right_ascension,
    example="right ascensions such as 187.7, 12:30:49 or 187°42'",
)
DECLINATION = Meaning(
    "declination",
    "dec de decl dej2000 decj2000 dec2000 de2000 deicrs decicrs dedeg decdeg decj decdms deltaj2000",
    "dec decl declination",
    spellings.latitude,
)
GALACTIC_LONGITUDE = Meaning("galactic_longitude", "glon glong gallon gallong gall l lii gl", "glon")
GALACTIC_LATITUDE = Meaning("galactic_latitude", "glat gallat galb b bii gb", "glat")
ECLIPTIC_LONGITUDE = Meaning("ecliptic_longitude", "elon elong ecllon ecllong", "elon")
ECLIPTIC_LATITUDE = Meaning("ecliptic_latitude", "elat ecllat", "elat")
TREND = _bearing("trend", "azimuth azi az bearing trd plungedirection plungedir plungeazimuth", "trend")
PLUNGE = _slope("plunge", "plg", "plunge")
MAGNETIC_DECLINATION = _bearing("magnetic_declination", "declination dec decl dirdec")
INCLINATION = Meaning("inclination", "inc incl dirinc")
STRIKE = _bearing("strike", "str rhrstrike", "strike")
DIP = _slope("dip", "dipangle", "dip")
DIP_DIRECTION = _bearing("dip_direction", "dipdir dipdirn ddir dd dipazimuth dipazi dipaz dipquadrant dipquad")
DIRECTION = _bearing(
    "direction",
    "dir bearing azimuth heading course wd wdir winddir winddirection drct dd ddvec windfromdirection",
    "direction dir bearing azimuth heading wdir wd",
)
ANGLE = _bearing("angle", "theta", "angle")
TIME = Meaning(
    "time",
    "hour hours hh hr timeofday datetime timestamp hhmm heure hora uhrzeit",
    "time hour datetime timestamp",
    spellings.clock,
    24,
    "times of day such as 8:15",
)
SPEED = _number(
    "speed",
    "windspeed wspd ws spd sknt ff windvelocity",
    "speed spd wspd ws",
    ABOUT | {"gust", "max", "min", "peak", "limit"},
)
PHI1 = Meaning("phi1", "euler1 φ1 eulerangle1 eulerangles0", "phi1 euler1")
PHI = Meaning("Phi", "euler2 φ eulerangle2 eulerangles1", "phi euler2")
PHI2 = Meaning("phi2", "euler3 φ2 eulerangle3 eulerangles2", "phi2 euler3")
PHASE = _number("phase", "phaseid phasename phaseindex")
GRAIN = _number("grain", "grainid grainindex grainnumber featureid featureids")
CONFIDENCE = _number("confidence_index", "ci")
VERTEX = _number("vertex", "node nodeid vertexid")

MEANINGS = {meaning.key: meaning for meaning in list(globals().values()) if isinstance(meaning, Meaning)}
# The names by which a table's header is told from the titles above it. Those of one or two letters could be data.
KNOWN = frozenset(
    name
    for meaning in MEANINGS.values()
    for name in [*meaning.names.split(), plain(meaning.key)]
    if len(name) > 2 and meaning not in (NUMBER, SPEED) or name in ("x", "y", "z", "ra", "de", "wd")
)
