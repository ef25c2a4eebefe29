"""Dates as people write them, and the timeline."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import orbweb as ow
from orbweb.spaces.dates import DayOrMonth, read_dates

EVENING = np.datetime64("2021-03-14T20:05")


@pytest.mark.parametrize(
    "written",
    [
        "2021-03-14T20:05:00.000",
        " 2021/3/14 20:05 ",
        "14/03/2021 20:05",
        "14.03.2021, 20.05",
        "14. 3. 2021 20:05",
        "3/14/21 8:05 PM",
        "03/14/2021 08:05:00 p.m.",
        "14-Mar-21 20h05",
        "14MAR2021 20:05",
        "Sunday, March 14th, 2021 at 8:05pm",
        "20210314T2005",
        datetime(2021, 3, 14, 20, 5),
        pd.Timestamp(EVENING),
        EVENING,
    ],
    ids=str,
)
def test_spellings_of_one_moment(written):
    assert read_dates(written).clock == read_dates([written]).clock == EVENING


@pytest.mark.parametrize(
    "column",
    [
        [date(2021, 3, 1)],
        [20210301],
        ["2021-03"],
        ["2021-02-28 24:00"],
        ["3/1/2021 12:00 AM", "3/13/2021"],
        pd.period_range("2021-03", periods=2, freq="M"),
        pd.Series(["2021-03-01"], dtype="category"),
        pd.Series([datetime(2021, 3, 1)], dtype="timestamp[s][pyarrow]"),
        pd.DataFrame({"when": ["1 March 2021"]}),
    ],
)
def test_kinds_of_columns(column):
    assert read_dates(column).clock[0] == np.datetime64("2021-03-01")


def test_day_and_month_are_never_guessed():
    with pytest.raises(DayOrMonth, match="01/02/2021"):
        ow.estimate(ow.Timeline(), ["03/03/2021", "01/02/2021"], ow.Heat(1))
    assert str(ow.Timeline("01/02/2021", dayfirst=True).start.date()) == "2021-02-01"
    assert str(ow.Timeline("01/02/2021", dayfirst=False).start.date()) == "2021-01-02"
    with pytest.raises(ow.RowsError, match=r"day first.*row 2"):
        read_dates(["13/01/2021", "14/01/2021", "01/15/2021"])
    with pytest.raises(ValueError, match="year first"):
        read_dates([f"21-05-{day:02}" for day in range(1, 29)])


def test_a_model_reads_later_dates_as_it_read_its_events(tmp_path):
    ow.estimate(ow.Timeline(), ["01/01/2021", "01/02/2021", "25/03/2021"], ow.Heat(2)).save(tmp_path / "model.orbweb")
    density = ow.load(tmp_path / "model.orbweb")
    assert density.pdf("01/02/2021") == density.pdf("2021-02-01") != density.pdf("2021-01-02")


@pytest.mark.parametrize("bad", ["30/02/2021", "2021-01-01 25:00", "soon", "", None, 44_197, "8:15"], ids=repr)
def test_a_row_without_a_date_is_named(bad):
    with pytest.raises(ow.RowsError, match="row 1"):
        read_dates(["13/01/2021", bad])


def test_a_cycle_uses_the_clock_and_a_timeline_the_instant():
    text = ["2021-03-27T12:00+01:00", "2021-03-28T12:00+02:00"]
    zoned = pd.to_datetime(text, utc=True).tz_convert("Europe/Madrid")
    for dates in (text, zoned, [moment.to_pydatetime() for moment in zoned]):
        assert ow.cycle(dates, "day").tolist() == [12, 12]
        assert ow.cycle(dates, "week").tolist() == [5.5, 6.5]
        assert ow.estimate(ow.Timeline(), dates, ow.Heat(1)).space.volume == pytest.approx(23 / 24)
    assert ow.cycle(["2021-01-01", "2020-07-02", "2021-12-31"], "year") == pytest.approx(
        [0.5, 183.5 * 365 / 366, 364.5]
    )


def test_dates_without_a_zone_are_in_the_events_zone():
    noon = datetime(2021, 3, 28, 12, tzinfo=ZoneInfo("Europe/Madrid"))
    density = ow.estimate(ow.Timeline("2021-03-27", "2021-03-30"), [noon], ow.Heat(timedelta(hours=1)))
    assert density.pdf("2021-03-28 12:00") == pytest.approx(24 / np.sqrt(2 * np.pi), rel=1e-4)
    days = density.to_frame(timedelta(days=1))
    assert days.start.dt.hour.tolist() == [0, 0, 0]
    assert days["size"].to_numpy() == pytest.approx([1, 23 / 24, 1])
    assert days.observed.tolist() == [0, 1, 0]


def test_a_timeline_is_a_box_of_days():
    days = np.random.default_rng(0).exponential(30, 200)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    line = ow.estimate(ow.Timeline(), dates, ow.Heat(timedelta(weeks=1)))
    box = ow.estimate(ow.Box([(days.min(), days.max())]), days, ow.Heat(7))
    assert line.pdf(dates) == pytest.approx(box.pdf(days), rel=1e-5)
    assert line.pdf(line.sample(100)).min() > 0
    with pytest.raises(ow.RowsError, match="outside Timeline"):
        line.pdf("2019-12-31")
    with pytest.raises(ValueError, match="one moment"):
        ow.estimate(ow.Timeline(), ["2020-01-01"], ow.Heat(1))


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat()], ids=["Auto", "Heat"])
@pytest.mark.parametrize("zone", [None, "Europe/London"])
def test_a_date_with_no_time_stands_for_its_whole_day(zone, method):
    days = pd.date_range("2023-03-17", periods=20, tz=zone)  # the clocks go forward on the 26th
    daily = ow.estimate(ow.Timeline(), days.repeat(500), method).to_frame(1)
    assert daily.start.tolist() == days.tolist() and (daily.observed == 500).all()
    assert daily.intensity.to_numpy() == pytest.approx(500, rel=0.05)


@pytest.mark.parametrize("period", ["W-SUN", "W-SAT", "M", "Y"])
def test_the_start_of_a_week_month_or_year_stands_for_all_of_it(period):
    periods = pd.period_range("1960-01-01", periods=24, freq=period)
    days = pd.date_range(periods[0].start_time, periods[-1].end_time)
    each = 20_000 // len(days)
    density = ow.estimate(ow.Timeline(), days.to_period(period).to_timestamp().repeat(each))
    assert density.space.end == days[-1] + pd.Timedelta(days=1)
    assert density.intensity(days) == pytest.approx(each, rel=0.05)


def test_busy_saturdays_are_not_taken_for_rounding():
    days = pd.date_range("2023-01-01", periods=140)
    saturday = days.day_of_week == 5
    counts = np.random.default_rng(0).poisson(np.where(saturday, 600, 400))
    daily = ow.estimate(ow.Timeline(), days.repeat(counts)).to_frame(1).intensity
    assert daily[saturday].mean() > 1.15 * daily[~saturday].mean()


def test_dates_with_no_time_fall_in_the_middle_of_their_part_of_a_cycle():
    assert ow.cycle(["2023-01-02", "2023-01-08"], "week").tolist() == [0.5, 6.5]
    assert ow.cycle(["2023-02-01"], "year") == pytest.approx([31.5])
    assert ow.cycle(pd.date_range("2023-01-01", periods=12, freq="MS"), "year")[:2] == pytest.approx([15.5, 45])


def test_a_busy_date_keeps_its_events():
    days = pd.date_range("2023-01-01", periods=40)
    dates = days.repeat(np.where(days == "2023-01-15", 400, 20))
    density = ow.estimate(ow.Timeline(), dates)
    assert density.to_frame(1).intensity[13:16].to_numpy() == pytest.approx([20, 400, 20], abs=20)
    assert density.hotspots(simulations=99)[["observed", "expected"]].to_numpy()[0] == pytest.approx(
        [400, 29.5], rel=0.1
    )


@pytest.mark.parametrize(("middle", "end"), [("2023-01-02", "2023-01-04"), ("2023-01-02 09:00", "2023-01-03")])
def test_a_file_ends_as_its_dates_do_in_memory(tmp_path, middle, end):
    dates = ["2023-01-01", middle, "2023-01-03"]
    pd.DataFrame({"date": dates}).to_csv(tmp_path / "dates.csv", index=False)
    for events in (dates, ow.read_events(tmp_path / "dates.csv", ow.Timeline())):
        assert ow.estimate(ow.Timeline(), events, ow.Heat(1)).space.end == pd.Timestamp(end)
