"""An export that gives less than it did erases nothing."""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from nightfill.runtime import night
from nightfill.runtime.data_arrival import has_arrived
from nightfill.runtime.runs import RunKind, start_run
from nightfill.settings import load_settings
from tests.data.shelf import DAY, ONE_SALE

SKUS = [f"A{number:02}" for number in range(20)]
LOS_ANGELES = '[shop]\ntimezone = "America/Los_Angeles"\n'


def on(days):
    return DAY + timedelta(days)


def sold(days, locations=("North", "South"), skus=SKUS):
    keys = [skus, locations, [on(day) for day in days]]
    rows = pd.MultiIndex.from_product(keys, names=["sku", "location", "date"]).to_frame(index=False)
    return rows.assign(quantity=10)


def export(shelf, rows, day=0):
    shelf.put("sales.csv", rows.to_csv(index=False))
    return shelf.ingest(on(day))


def by(rows, *columns):
    rows = rows.assign(date=pd.to_datetime(rows.date)).astype({"sku": str, "location": str})
    return rows.groupby(list(columns or ("sku", "location", "date"))).quantity.sum().to_dict()


def in_lake(ingested, *columns):
    return by(ingested.view.read("sales"), *columns)


@pytest.mark.parametrize(
    ("window_days", "form"), [(7, "times"), (1, "times"), (7, "dates"), (7, "daily totals")]
)
def test_an_export_that_starts_in_mid_day_keeps_the_head_of_that_day(shelf, window_days, form):
    shelf.configure(LOS_ANGELES)
    days = sold(range(-8, 5), ["North"])
    tills = pd.concat(
        days.assign(at=pd.to_datetime(days.date) + pd.Timedelta(hours=hour), quantity=units)
        for hour, units in ((10, 7), (18, 3))
    )
    tills["at"] = tills["at"].dt.tz_localize("America/Los_Angeles").dt.tz_convert("UTC")
    for day in range(5):
        end = pd.Timestamp(on(day), tz="UTC")
        rows = tills[tills["at"].between(end - pd.Timedelta(days=window_days), end)]
        rows = rows.assign(date=rows["at"] if form == "times" else rows.date).drop(columns="at")
        if form == "daily totals":
            rows = rows.groupby(["sku", "location", "date"], as_index=False).sum()
        ingested = export(shelf, rows, day)
        assert not ingested.notices
        assert not ingested.view.manifest.issues()
    assert list(in_lake(ingested, "date").values())[1:-1] == [200] * (window_days + 3)


@pytest.mark.parametrize("late_days", [1, 2, 20])
@pytest.mark.parametrize(("skus", "units"), [(SKUS, -1), (SKUS[:1], -1), (SKUS, 2)])
def test_a_late_row_adds_to_its_day_once(shelf, late_days, skus, units):
    export(shelf, sold(range(-30, 0), ["North"], skus))
    late = sold([-late_days], ["North"], skus[:1]).assign(quantity=units)
    for days in ([0], [0, 1]):
        ingested = export(shelf, pd.concat([late, sold(days, ["North"], skus)]), days[-1] + 1)
    assert in_lake(ingested) == by(pd.concat([sold(range(-30, 2), ["North"], skus), late]))


@pytest.mark.parametrize("late_day", [-8, -20])
def test_a_late_return_does_not_hide_that_an_export_starts_in_mid_day(shelf, late_day):
    export(shelf, sold(range(-30, 0)))
    late, tail = sold([late_day], ["North"], SKUS[:1]).assign(quantity=-1), sold([-7])
    ingested = export(shelf, pd.concat([late, tail.assign(quantity=6), sold(range(-6, 1))]), 1)
    assert in_lake(ingested) == by(pd.concat([sold(range(-30, 1)), late]))


def test_mending_doubled_quantities_mends_the_first_day_too(shelf):
    rows = sold(range(-9, 0))
    export(shelf, rows.assign(quantity=20))
    ingested = export(shelf, rows)
    assert in_lake(ingested) == by(rows)
    assert not ingested.view.manifest.issues()


@pytest.mark.parametrize("row", [0, 3])
def test_a_correction_and_a_void_replace_what_was_there(shelf, row):
    export(shelf, sold(range(-9, 0)))
    rows = sold(range(-6, 1))
    rows.loc[row, "quantity"] = 1
    rows = rows.drop(row + 7)
    ingested = export(shelf, rows, 1)
    assert in_lake(ingested) == by(pd.concat([sold(range(-9, -6)), rows]))
    assert not ingested.view.manifest.issues()


FAULTS = {
    "a location": (lambda rows: rows[rows.location == "North"], "South", None),
    "cut at 75%": (lambda rows: rows[: len(rows) * 3 // 4], None, tuple(SKUS[15:])),
    "cut in the last series": (lambda rows: rows[:-20], "South", (SKUS[-1],)),
    "in lower case": (lambda rows: rows.assign(sku=rows.sku.str.lower()), None, tuple(SKUS)),
}


@pytest.mark.parametrize(("spoil", "location", "skus"), FAULTS.values(), ids=FAULTS)
def test_an_export_that_lacks_series_erases_nothing_and_is_in_doubt(shelf, spoil, location, skus):
    before, whole = sold(range(-100, 0)), sold(range(-100, 1))
    export(shelf, before)
    for _ in range(2):
        ingested = export(shelf, spoil(whole), 1)
        (issue,) = ingested.view.manifest.issues()
        assert (issue.kind, issue.location, issue.skus) == ("lost_history", location, skus)
        assert by(before).items() <= in_lake(ingested).items()
    mended = export(shelf, whole, 1)
    assert in_lake(mended) == by(whole)
    assert not mended.view.manifest.issues()


@pytest.mark.parametrize("day", [1, 2], ids=["the same export", "the next night's"])
def test_a_range_that_was_purged_goes_once_confirmed(shelf, day):
    export(shelf, sold(range(-30, 0)))
    shelf.confirm(export(shelf, sold(range(-30, 1), skus=SKUS[5:]), 1).view.manifest.issues())
    ingested = export(shelf, left := sold(range(-30, day), skus=SKUS[5:]), day)
    assert by(ingested.view.read("sales", first=on(-29))) == by(left[left.date >= on(-29)])
    assert not ingested.view.manifest.issues()


def test_an_export_that_is_cut_by_date_keeps_its_last_days_and_says_so(shelf):
    export(shelf, before := sold(range(-30, 0)))
    ingested = export(shelf, sold(range(-30, 1)).sort_values("date")[:930], 1)
    assert in_lake(ingested) == by(before)
    assert [notice.kind for notice in ingested.notices] == ["cut_short"]


def test_a_rolling_export_that_is_cut_on_two_nights_says_so_on_both(shelf):
    export(shelf, sold(range(-9, 0)))
    for day in (1, 2):
        (notice,) = export(shelf, sold(range(day - 9, day - 4)), day).notices
        assert (notice.kind, f"reached {on(-1)}" in notice.message) == ("cut_short", True)


@pytest.mark.parametrize("units", [-1, 2])
@pytest.mark.parametrize(
    "kept", [400, 450, 700], ids=["between days", "in a day", "in the last day"]
)
def test_a_cut_export_says_so_and_erases_no_row_that_was_booked_late(shelf, units, kept):
    days = sold(range(-9, 0))
    tills = pd.concat([days, days.assign(quantity=3)]).sort_values("date", kind="stable")
    rows = pd.concat([tills, sold([-7], ["North"], SKUS[:1]).assign(quantity=units)])
    export(shelf, rows)
    ingested = export(shelf, rows[:kept], 1)
    assert in_lake(ingested) == by(rows)
    assert [notice.kind for notice in ingested.notices] == ["cut_short"]


def test_an_export_that_lacks_series_erases_no_late_return_of_another(shelf):
    late = sold([-7], ["North"], SKUS[:1]).assign(quantity=-1)
    export(shelf, rows := pd.concat([sold(range(-9, 0)), late]))
    assert in_lake(export(shelf, sold(range(-9, 0), skus=SKUS[:10]))) == by(rows)


def test_an_export_of_earlier_days_mends_one_that_was_loaded_twice(shelf):
    export(shelf, pd.concat([rows := sold(range(-9, 0)), sold([-7])]))
    assert in_lake(export(shelf, sold(range(-9, -4)), 1)) == by(rows)


def test_a_cut_before_a_days_very_last_row_is_no_correction(shelf):
    rows = pd.concat([sold(range(-9, 0))] * 2).sort_values("date", kind="stable")
    export(shelf, rows)
    assert in_lake(export(shelf, rows[: 5 * 80 - 1], 1)) == by(rows)


def test_mending_a_doubled_export_or_naming_the_only_location_raises_no_doubt(shelf):
    rows = sold(range(-9, 0), ["North"])
    export(shelf, pd.concat([rows, rows[rows.date > on(-5)]]).drop(columns="location"))
    ingested = export(shelf, rows)
    assert in_lake(ingested) == by(rows)
    assert not ingested.view.manifest.issues()


def test_a_query_that_lacks_a_location_erases_none_of_its_look_back(shelf):
    shelf.configure(
        '[[sources.sales]]\nurl = "sqlite:///shop.db"\nhistory_days = 30\n'
        'query = "select * from sales where date between :first and :last"'
    )
    for day, rows in enumerate([before := sold(range(-20, 0)), sold(range(-20, 1), ["North"])]):
        with closing(sqlite3.connect(shelf.home.path / "shop.db")) as database:
            rows.astype({"date": str}).to_sql("sales", database, index=False, if_exists="replace")
        ingested = shelf.ingest(on(day))
    assert in_lake(ingested) == by(pd.concat([before, sold([0], ["North"])]))
    assert [issue.location for issue in ingested.view.manifest.issues()] == ["South"]


@pytest.mark.parametrize("seed", range(4))
def test_no_run_of_accidents_takes_a_sale_out_of_the_lake(shelf, seed):
    random = np.random.default_rng(seed)
    truth = sold(range(-20, 8)).assign(quantity=lambda rows: random.poisson(4, len(rows)))
    truth = truth[truth.quantity > 0]
    accidents = [
        lambda rows: rows,
        lambda rows: rows[rows.location == "North"],
        lambda rows: rows[: int(len(rows) * random.uniform(0.1, 0.9))],
        lambda rows: rows.sort_values("date")[: int(len(rows) * random.uniform(0.1, 0.9))],
        lambda rows: rows.sort_values("date")[random.integers(10, 30) :],
    ]
    held = {}
    for day in range(8):
        rows = truth[truth.date.between(on(day - 8), on(day - 1))]
        now = in_lake(export(shelf, accidents[random.integers(len(accidents))](rows), day))
        assert held.items() <= now.items() <= by(truth).items()
        held = now


def counts(shelf, day):
    rows = shelf.ingest(on(day)).view.read("stock")
    return dict(zip((rows.date.dt.date - DAY).map(lambda age: age.days), rows.on_hand, strict=True))


@pytest.mark.parametrize("stamp", ["{today} 01:00", "{today}T08:00:00Z", "{today}", "{eve} 22:30"])
def test_a_count_stamped_with_its_export_is_the_close_of_the_eve(shelf, stamp):
    shelf.configure(LOS_ANGELES)
    shelf.put("sales.csv", ONE_SALE)
    for day, on_hand in ((0, 25), (1, 21), (1, 215)):
        text = stamp.format(today=on(day), eve=on(day - 1))
        shelf.put("stock.csv", f"sku,date,on_hand\nA,{text},{on_hand}")
        assert counts(shelf, day) == {-1: 25, day - 1: on_hand}


def test_a_count_of_the_run_date_stays_there_beside_one_of_the_eve(shelf):
    shelf.put("sales.csv", ONE_SALE)
    for day in (-1, 0):
        shelf.put(f"stock/{day}.csv", f"sku,date,on_hand\nA,{on(day)} 00:00,{5 + day}")
    assert counts(shelf, 0) == {-1: 4, 0: 5}


def test_a_training_leaves_an_undated_count_to_the_next_night(shelf):
    shelf.put("sales.csv", f"sku,date,quantity\nA,{DAY},1")
    shelf.put("stock.csv", "sku,on_hand\nA,30")
    shelf.ingest()
    shelf.put("stock.csv", "sku,on_hand\nA,20")
    night.run_jobs(start_run(shelf.home, DAY, RunKind.TRAINING), ["ingest"])
    assert has_arrived(shelf.home, load_settings(shelf.home), on(1))
    assert counts(shelf, 1) == {-1: 30, 0: 20}


def test_a_rerun_in_the_evening_does_not_age_that_evenings_count(shelf):
    shelf.configure('[shop]\ntimezone = "UTC"')
    shelf.put("sales.csv", ONE_SALE)
    written = pd.Timestamp(f"{DAY} 19:00Z").timestamp()
    os.utime(shelf.put("stock.csv", "sku,on_hand\nA,20"), (written, written))
    assert [max(counts(shelf, day)) for day in range(3)] == [-1, 0, 0]
