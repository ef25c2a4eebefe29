"""Whatever is typed into a cell, a header or an option gives a value or one clear message."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import orbweb as ow
from orbweb.cli.lengths import Ruler
from orbweb.io.events import spellings
from orbweb.spaces.dates import read_dates

ROUNDS = 25
WIND = ow.Circle(360) * ow.Box([(0, np.inf)])
PIECES = [
    *"0123456789" * 3,
    *" .,:;/-+−°'\"′″hmsdNSEWTZ#()%\t\xa0²٣",
    *(
        "12",
        "24",
        "60",
        "99",
        "360",
        "2021",
        "0000",
        "1e9",
        "1e999",
        "inf",
        "nan",
        "am",
        "PM",
        "Feb",
        "deg",
        "UTC",
        "km",
    ),
]
ANGLES = ["45°30'15\"N", "12h30m49.4s", "-73:30:00", "N45E", "27NE", "north-east", "45,5"]
CLOCKS = ["8:15", "5:30:10 PM", "8h15", "0815", "2021-05-01T08:15Z"]
DATES = ["2021-12-31 23:59", "31/12/2021", "Dec 31, 2021 11:59 pm", "20211231", "2021-12-31T23:59:59.5+01:00"]
NAMES = ["lon", "lat", "Longitude (°)", "x", "y", "time", "date", "dir", "speed", "dip", "strike", "ra", "dec", "", "1"]
# Words from the depths of a library, which tell a user nothing.
INTERNAL = ("invalid literal", "could not convert", "cannot convert", "zero-size", "broadcast", "unpack", "dtype", "\n")


def mutated(rng, seeds):
    """A good cell with a few slips, or else sheer noise."""
    cell = list(rng.choice(seeds)) if rng.random() < 0.8 else []
    for _ in range(rng.randint(1, 3) if cell else rng.randint(0, 8)):
        place = rng.randint(0, len(cell))
        cell[place : place + rng.randint(0, 2)] = rng.choices(PIECES, k=rng.randint(0, 1) if cell else 1)
    return "".join(cell)


def outcome(read, *arguments, **settings):
    """The value, or None after a clear message."""
    try:
        return read(*arguments, **settings)
    except ValueError as error:
        assert type(error) is ValueError or type(error).__module__.startswith("orbweb"), (arguments, error)
        assert len(str(error)) > 15 and not any(word in str(error) for word in INTERNAL), (arguments, error)
        return None


@pytest.mark.parametrize("name", ["degrees", "latitude", "longitude", "right_ascension", "direction", "slope", "clock"])
def test_a_cell_gives_a_number_or_nan(name):
    rng = random.Random(name)
    values = np.array([getattr(spellings, name)(mutated(rng, ANGLES + CLOCKS)) for _ in range(4000)], float)
    assert not np.isinf(values).any() and 20 < np.isfinite(values).sum() < 3900
    if name == "clock":
        assert np.nanmin(values) >= 0 and np.nanmax(values) <= 24


def test_written_angles_and_times_come_back():
    rng = random.Random(0)
    for _ in range(500):
        whole, minutes, seconds = rng.randrange(24), rng.randrange(60), rng.randrange(60)
        value = whole + minutes / 60 + seconds / 3600
        form = rng.choice(["{}°{}'{}\"", "{} {} {}", "{}:{:02}:{:02}", "{}º {}′ {}″"]).format(whole, minutes, seconds)
        assert spellings.latitude(rng.choice(["{} S", "S{}", "-{}"]).format(form)) == pytest.approx(-value)
        moment = datetime(2021, 5, 1, whole, minutes, seconds)
        form = rng.choice(["%H:%M:%S", "%I:%M:%S %p", "%d/%m/%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00"])
        assert spellings.clock(moment.strftime(form)) == pytest.approx(value)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M"])
def test_written_dates_come_back(form):
    rng = random.Random(form)
    moments = [datetime(2019, 1, 1) + timedelta(minutes=rng.randrange(2_000_000)) for _ in range(200)]
    events = ow.read_events(pd.DataFrame({"when": [moment.strftime(form) for moment in moments]}), ow.Timeline)
    assert events.points.round("s").tolist() == moments


def test_a_date_gives_a_moment_or_a_message():
    rng = random.Random(0)
    found = [outcome(read_dates, [mutated(rng, DATES)]) for _ in range(600)]
    assert 20 < sum(dates is not None for dates in found) < 580
    assert not any(np.isnat(dates.clock).any() for dates in found if dates)


@pytest.mark.parametrize(
    ("column", "seeds", "space", "settings"),
    [
        ("lat", ["45°30'15\"N", "45.5"], ow.Earth, {}),
        ("direction", ["N45E", "225", "NNE"], ow.Circle(360), {"columns": "direction"}),
        ("time", CLOCKS, ow.Circle(24), {}),
        ("when", DATES, ow.Earth, {"time": "when"}),
        ("when", DATES, ow.Earth, {"time": "when", "cycle": "week"}),
        ("when", DATES, ow.Earth, {"order": "when"}),
        ("when", DATES, ow.Earth, {}),
        ("clock", CLOCKS, ow.Earth, {"time": "day,clock"}),
    ],
)
def test_a_column_with_a_slip_loses_no_row_unreported(column, seeds, space, settings):
    rng = random.Random(str(settings) + column)
    read = 0
    for _ in range(ROUNDS):
        good = rng.choice(seeds)
        table = pd.DataFrame({"lon": [10.5, 11, 12], "lat": 45.5, "day": ["2021-01-01", "2021-01-02", "2021-01-03"]})
        events = outcome(
            ow.read_events, table.assign(**{column: [good, good, mutated(rng, [good])]}), space, **settings
        )
        if events is not None:
            read += 1
            assert len(events) + sum(events.left_out.values()) == 3 and np.isfinite(events.events.points).all()
    assert read


def test_a_header_gives_events_or_a_message(tmp_path):
    rng = random.Random(0)
    read = 0
    for _ in range(4 * ROUNDS):
        separator = rng.choice(",;\t |")
        names = [*rng.choice([NAMES[:2], NAMES[7:9], NAMES[9:11], []]), *rng.choices(NAMES, k=rng.randint(0, 2))]
        names = [mutated(rng, [name]) if rng.random() < 0.2 else name for name in names]
        above = [mutated(rng, ["# Survey of 2021", "Report"]) for _ in range(rng.choice([0, 0, 1, 2]))]
        cells = [[f"{rng.uniform(0, 80):.2f}" for _ in names] for _ in range(rng.choice([0, 1, 4, 4]))]
        (tmp_path / "in.csv").write_text("\n".join([*above, *map(separator.join, [names, *cells])]), encoding="utf-8")
        space = rng.choice([ow.Earth, ow.Euclidean, ow.Circle, ow.Simplex, ow.Sphere(axial=True), WIND])
        if (events := outcome(ow.read_events, tmp_path / "in.csv", space)) is not None:
            read += 1
            assert np.isfinite(events.events.points).all()
    assert read > ROUNDS / 2


def test_a_length_gives_a_positive_number_or_a_message():
    rng = random.Random(0)
    ruler = Ruler(ow.Earth() * ow.Timeline())
    found = [outcome(ruler.bandwidth, mutated(rng, ["300m,2h", "1.5km, 7"]), "--bandwidth") for _ in range(2000)]
    lengths = np.array([pair for pair in found if pair])
    assert len(lengths) > 50 and np.isfinite(lengths).all() and (lengths > 0).all()
