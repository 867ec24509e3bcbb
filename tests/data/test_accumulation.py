"""How tables change from night to night."""

import os
import tempfile
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from string import ascii_uppercase

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nightfill.data.ingest import ingest
from nightfill.data.ingest.reading import Occasion
from nightfill.settings import Settings
from tests.data.shelf import DAY, ONE_SALE, Shelf, rows_of

HEAD = "sku,date,quantity\n"
OFFERS = "sku,supplier,unit_cost\n"


def sales(shelf):
    return shelf.read("sales", "sku", "date", "quantity")


def test_a_rewritten_file_replaces_the_dates_it_spans_and_older_dates_stay(shelf):
    shelf.put("sales.csv", HEAD + "A,2023-12-30,1\nA,2024-03-01,2\nB,2024-03-02,3\nA,2024-03-03,4")
    shelf.ingest()
    shelf.put("sales.csv", HEAD + "A,2024-03-02,7\nA,2024-03-04,5")
    assert sales(shelf) == [
        ("A", "2023-12-30", 1),
        ("A", "2024-03-01", 2),
        ("A", "2024-03-02", 7),
        ("A", "2024-03-04", 5),
    ]


def window(first, days, skus="AB"):
    dates = (date.fromisoformat(first) + timedelta(offset) for offset in range(days))
    return "".join(f"{sku},{day},1\n" for day in dates for sku in skus)


@pytest.mark.parametrize("stray", ["2023-12-20", "2021-03-05"])
def test_a_stray_date_in_a_rolling_file_erases_no_history(shelf, stray):
    shelf.put("sales.csv", HEAD + window("2023-12-01", 100))
    expected = totals(sales(shelf))
    expected["A", stray] = 5
    for first in ("2024-03-04", "2024-03-05"):
        shelf.put("sales.csv", HEAD + f"A,{stray},5\n" + window(first, 14))
        assert f"from {first} to" in shelf.ingest().notices[0].message
    expected |= {(sku, f"2024-03-{day:02}"): 1 for sku in "AB" for day in range(5, 19)}
    assert totals(sales(shelf)) == expected
    shelf.configure('[[sources.sales]]\ndecimal = "."')
    assert totals(sales(shelf)) == expected


def test_a_late_sale_in_yesterdays_file_erases_none_of_the_days_between(shelf):
    shelf.put("sales.csv", HEAD + window("2024-03-01", 5, ascii_uppercase))
    shelf.ingest()
    shelf.put("sales.csv", HEAD + "late,2024-03-03,1\n" + window("2024-03-06", 1, ascii_uppercase))
    assert len(sales(shelf)) == 6 * 26 + 1


def test_a_voided_sale_goes_even_where_sales_are_weeks_apart(shelf):
    shelf.put("sales.csv", HEAD + "A,2024-01-01,1\nA,2024-02-01,2\nA,2024-03-01,3")
    shelf.ingest()
    shelf.put("sales.csv", HEAD + "A,2024-01-01,1\nA,2024-03-01,3")
    assert shelf.read("sales", "quantity") == [(1,), (3,)]


def test_a_year_mistyped_into_the_future_does_not_hide_the_size_of_the_shop(shelf):
    shelf.put("sales.csv", HEAD + window("2024-03-01", 1, ascii_uppercase) + "A,2034-03-01,1")
    assert shelf.ingest().view.series_estimate() == 26


def test_setting_the_shops_zone_dates_the_timestamps_anew(shelf):
    shelf.put("sales.csv", HEAD + "A,2024-03-01T20:00:00Z,1")
    shelf.configure('[shop]\ntimezone = "UTC"')
    shelf.ingest()
    shelf.configure('[shop]\ntimezone = "Pacific/Auckland"')
    assert sales(shelf) == [("A", "2024-03-02", 1)]


def test_a_planned_price_that_vanishes_is_cancelled(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("prices.csv", "sku,date,price\nA,2024-01-01,5\nA,2024-04-10,3")
    shelf.ingest()
    shelf.put("prices.csv", "sku,date,price\nA,2024-01-01,5")
    assert shelf.read("prices", "date", "price") == [("2024-01-01", 5)]


def test_a_deleted_or_emptied_file_loses_nothing(shelf):
    first = shelf.put("sales/1.csv", ONE_SALE)
    shelf.put("sales/2.csv", HEAD + "A,2024-03-02,2")
    offers = shelf.put("offers.csv", OFFERS + "A,Acme,2")
    before = sales(shelf)
    first.unlink()
    offers.unlink()
    shelf.put("sales/2.csv", HEAD)
    ingested = shelf.ingest()
    assert sales(shelf) == before
    assert ingested.view.rows("offers") == 1
    assert "inputs/offers has no file any more" in ingested.notices[0].message


def test_a_second_night_reads_only_what_changed(shelf):
    old = shelf.put("sales/1.csv", ONE_SALE)
    shelf.put("offers.csv", OFFERS + "A,Acme,2")
    first = shelf.ingest()
    assert shelf.ingest().view.version == first.view.version
    old.touch()
    shelf.put("sales/2.csv", HEAD + "A,2024-03-02,2")
    pulls = shelf.ingest().pulls
    assert [name for pull in pulls.values() for name in pull.read] == ["inputs/sales/2.csv"]


def test_a_change_is_seen_although_size_and_modification_time_are_kept(shelf):
    path = shelf.put("sales.csv", ONE_SALE)
    status = path.stat()
    shelf.ingest()
    shelf.put("sales.csv", ONE_SALE.replace(",1\n", ",2\n"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert sales(shelf) == [("A", "2024-03-01", 2)]


def test_equal_totals_in_two_files_count_once(shelf):
    shelf.put("sales/lines.csv", HEAD + "A,2024-03-01,2\nA,2024-03-01,3\nB,2024-03-01,1")
    shelf.put("sales/totals.csv", HEAD + "A,2024-03-01,5\nC,2024-03-01,4")
    assert sales(shelf) == [("A", "2024-03-01", 5), ("B", "2024-03-01", 1), ("C", "2024-03-01", 4)]


def test_a_repeated_row_counts_again_when_the_other_file_drops_it(shelf):
    shelf.put("sales/1.csv", ONE_SALE)
    shelf.put("sales/2.csv", ONE_SALE)
    shelf.ingest()
    shelf.put("sales/2.csv", HEAD + "B,2024-03-01,9")
    assert sales(shelf) == [("A", "2024-03-01", 1), ("B", "2024-03-01", 9)]


def test_different_totals_stop_the_run_until_the_source_says_which_counts(shelf):
    shelf.put("sales/b.csv", ONE_SALE)
    shelf.ingest()
    shelf.put("sales/a.csv", HEAD + "A,2024-03-01,4")
    message = shelf.refusal()
    assert "4 in inputs/sales/a.csv and 1 in inputs/sales/b.csv" in message
    assert 'sku "A", date 2024-03-01' in message
    shelf.configure('[[sources.sales]]\noverlap = "replace"')
    assert sales(shelf) == [("A", "2024-03-01", 4)]
    shelf.configure('[[sources.sales]]\noverlap = "add"')
    assert sales(shelf) == [("A", "2024-03-01", 1), ("A", "2024-03-01", 4)]


def test_a_correction_outlasts_later_exports_of_other_days(shelf):
    shelf.configure('[[sources.sales]]\noverlap = "replace"')
    shelf.put("sales/daily.csv", ONE_SALE)
    shelf.ingest()
    shelf.put("sales/correction.csv", HEAD + "A,2024-03-01,4")
    shelf.ingest()
    shelf.put("sales/daily.csv", HEAD + "A,2024-03-02,2")
    assert sales(shelf) == [("A", "2024-03-01", 4), ("A", "2024-03-02", 2)]


def test_two_prices_for_one_day_are_refused_and_a_repeated_one_is_not(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("prices.csv", "sku,date,price\nA,2024-01-01,5\nA,2024-01-01,5")
    assert shelf.read("prices", "price") == [(5,)]
    shelf.put("prices.csv", "sku,date,price\nA,2024-01-01,5\nB,2024-01-01,1\nA,2024-01-01,6")
    assert "inputs/prices.csv, rows 2 and 4, column price" in shelf.refusal()


def test_the_newest_snapshot_replaces_the_last(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("offers/acme.csv", OFFERS + "A,Acme,2\nB,Acme,3")
    bolt = shelf.put("offers/bolt.csv", OFFERS + "C,Bolt,4")
    shelf.ingest()
    shelf.put("offers/acme.csv", OFFERS + "A,Acme,2.5")
    assert shelf.read("offers", "sku", "unit_cost") == [("A", 2.5), ("C", 4)]
    bolt.unlink()
    assert shelf.read("offers", "sku", "unit_cost") == [("A", 2.5)]


def test_no_open_orders_is_not_unknown_open_orders(shelf):
    shelf.put("sales.csv", ONE_SALE)
    assert not shelf.ingest().view.has("purchase_orders")
    shelf.put("purchase_orders.csv", "order_id,sku,supplier,ordered_on,quantity\n")
    assert shelf.ingest().view.has("purchase_orders")


def test_an_undated_count_is_the_eves_and_goes_stale_if_it_stops_changing(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("stock.csv", "sku,on_hand\nA,6")
    shelf.ingest()
    shelf.put("stock.csv", "sku,on_hand\nA,6")
    shelf.configure('[[sources.stock]]\ndecimal = "."')
    assert shelf.read("stock", "date", day=date(2024, 4, 5)) == [("2024-03-31",)]
    shelf.put("stock.csv", "sku,on_hand\nB,2")
    view = shelf.ingest(date(2024, 4, 6)).view
    assert rows_of(view.count_dates()) == [("", "2024-03-31"), ("", "2024-04-05")]


def test_an_unchanged_back_room_stays_in_its_locations_new_count(shelf):
    shelf.put("sales.csv", "sku,location,date,quantity\nA,North,2024-03-01,1")
    shelf.put("stock/front.csv", "sku,location,on_hand\nA,North,6")
    shelf.put("stock/back.csv", "sku,location,on_hand\nB,North,50")
    shelf.put("stock/south.csv", "sku,location,on_hand\nA,South,1")
    shelf.ingest()
    shelf.put("stock/front.csv", "sku,location,on_hand\nA,North,5")
    newest = shelf.ingest(date(2024, 4, 2)).view.read("stock", first=DAY, columns=["on_hand"])
    assert rows_of(newest) == [(5,), (50,)]


def count_in_two_sources(shelf, front, back):
    shelf.put("sales.csv", "sku,location,date,quantity\nA,North,2024-03-01,1")
    for name, counts in {"front": front, "back": back}.items():
        shelf.put(
            f"{name}.csv", "sku,location,date,on_hand\n" + "".join(f"A,{c},1\n" for c in counts)
        )
    shelf.configure(
        "".join(f'[[sources.stock]]\npath = "inputs/{n}.csv"\n' for n in ("front", "back"))
    )
    return shelf.ingest()


def test_a_day_that_one_of_a_locations_sources_skips_is_no_count(shelf):
    front = ["North,2024-03-30", "North,2024-03-31", "South,2024-03-31"]
    ingested = count_in_two_sources(shelf, front, ["North,2024-03-30"])
    assert rows_of(ingested.view.count_dates()) == [
        ("North", "2024-03-30"),
        ("South", "2024-03-31"),
    ]
    assert "inputs/back.csv has no count of North for 2024-03-31" in ingested.notices[0].message


def test_sources_that_never_count_on_one_day_give_no_count(shelf):
    ingested = count_in_two_sources(shelf, ["North,2024-03-31"], ["North,2024-03-30"])
    assert ingested.view.count_dates().empty
    assert len(ingested.notices) == 2


def test_a_source_that_ended_long_ago_is_not_waited_for(shelf):
    ingested = count_in_two_sources(shelf, ["North,2024-03-31"], ["North,2023-12-31"])
    assert len(ingested.view.count_dates()) == 2
    assert not ingested.notices


def test_a_preview_does_not_fix_the_date_of_an_undated_count(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("stock.csv", "sku,on_hand\nA,6")
    later = date(2024, 4, 20)
    preview = Occasion(shelf.home, "UTC", later, later, is_trial=True)
    ingest(preview, Settings(), {})
    assert shelf.read("stock", "date") == [("2024-03-31",)]
    view = ingest(preview, Settings(), {}).view
    assert view.span("stock").last == date(2024, 3, 31)


def test_correcting_the_date_order_leaves_no_misread_rows(shelf):
    shelf.put("sales.csv", HEAD + "A,01/03/2024,1")
    shelf.configure('[[sources.sales]]\ndate_order = "mdy"')
    shelf.ingest()
    shelf.configure('[[sources.sales]]\ndate_order = "dmy"')
    assert sales(shelf) == [("A", "2024-03-01", 1)]


def test_sources_add_up_and_keep_their_history_when_reordered(shelf):
    till, web = (f'[[sources.sales]]\npath = "inputs/{name}.csv"\n' for name in ("till", "web"))
    shelf.put("till.csv", ONE_SALE)
    shelf.put("web.csv", ONE_SALE)
    shelf.configure(till + web)
    shelf.ingest()
    shelf.put("till.csv", HEAD + "A,2024-03-02,2")
    shelf.configure(web + till)
    assert sales(shelf) == [("A", "2024-03-01", 1), ("A", "2024-03-01", 1), ("A", "2024-03-02", 2)]
    shelf.configure(till)
    assert "inputs/web.csv is no longer a source" in shelf.ingest().notices[0].message
    assert sales(shelf) == [("A", "2024-03-01", 1), ("A", "2024-03-02", 2)]


def test_one_location_may_be_named_in_some_tables_only(shelf):
    shelf.put("sales/old.csv", ONE_SALE)
    shelf.put("sales/new.csv", "sku,location,date,quantity\nA,Main,2024-03-01,1")
    shelf.put("stock.csv", "sku,on_hand\nA,6")
    shelf.put("offers.csv", OFFERS + "A,Acme,2")
    assert shelf.read("sales", "location", "quantity") == [("Main", 1)]
    assert shelf.read("stock", "location") == [("Main",)]
    assert shelf.read("offers", "location") == [("",)]


def test_a_row_without_a_location_is_refused_where_there_are_several(shelf):
    shelf.put("sales.csv", "sku,location,date,quantity\nA,North,2024-03-01,1\nA,South,2024-03-01,1")
    shelf.put("stock.csv", "sku,on_hand\nA,6")
    assert "inputs/stock.csv, column location" in shelf.refusal()


def test_history_stays_with_the_first_location_when_a_second_opens(shelf):
    shelf.put("sales/1.csv", ONE_SALE)
    shelf.put("locations.csv", "location\nNorth")
    shelf.ingest()
    shelf.put(
        "sales/2.csv", "sku,location,date,quantity\nA,North,2024-03-02,2\nA,South,2024-03-02,3"
    )
    assert shelf.read("sales", "location", "quantity") == [("North", 1), ("North", 2), ("South", 3)]


# Around the turn of a quarter, where the lake cuts its parts.
DAYS = st.integers(0, 5).map(lambda offset: date(2023, 12, 29) + timedelta(offset))
ROWS = st.lists(st.tuples(st.sampled_from("AB"), DAYS, st.integers(1, 9)), min_size=1, max_size=5)


@settings(max_examples=25, phases=[Phase.generate])
@given(st.lists(st.tuples(st.sampled_from("xyz"), ROWS), min_size=1, max_size=8))
def test_any_series_of_confirmed_rewrites_equals_a_plain_reference(nights):
    with tempfile.TemporaryDirectory() as folder:
        shelf, readings, contents = Shelf(Path(folder)), [], {}
        shelf.configure('[[sources.sales]]\noverlap = "replace"')
        for night, (name, drawn) in enumerate(nights, 1):
            # A sale that only grows, and none that repeats, show that no day is cut.
            ends = {end(day for _, day, _ in drawn) for end in (min, max)}
            rows = [(sku, day, units + night / 16) for sku, day, units in drawn]
            rows += [("Z", day, 100 * night) for day in ends]
            shelf.put(f"sales/{name}.csv", HEAD + "".join(f"{s},{d},{q}\n" for s, d, q in rows))
            if contents.get(name) != rows:
                days, contents[name] = [day for _, day, _ in rows], rows
                for held in (held for file, held in readings if file == name):
                    held[:] = [row for row in held if not min(days) <= row[1] <= max(days)]
                readings.append((name, list(rows)))
            expected = {}
            for _, held in readings:
                expected |= totals((sku, str(day), units) for sku, day, units in held)
            shelf.confirm(shelf.ingest().view.manifest.issues())
            assert totals(sales(shelf)) == expected


def totals(rows):
    result = Counter()
    for sku, day, units in rows:
        result[sku, day] += units
    return dict(result)
