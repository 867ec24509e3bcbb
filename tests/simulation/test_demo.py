from datetime import date

import pandas as pd
import pytest

from tests.support.homes import fingerprint, nightfill

SUNDAY = date(2026, 5, 31)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "my shop"
    done = nightfill("demo", folder, "--date", SUNDAY)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_the_demo_has_orders_even_on_a_sunday_and_says_where(demo):
    folder, printed = demo
    outputs = folder / "outputs" / str(SUNDAY)
    assert pd.read_csv(outputs / "orders.csv").supplier.nunique() >= 2
    assert (outputs / "orders.xlsx").exists()
    assert str(outputs / "orders.xlsx") in printed
    assert f"nightfill desk --home '{folder}'" in printed


def test_the_demos_mistakes_become_exceptions(demo):
    exceptions = pd.read_csv(demo[0] / "outputs" / str(SUNDAY) / "exceptions.csv")
    assert {"no_offer", "zero_cost", "negative_stock", "overdue"} <= set(exceptions.kind)
    assert (exceptions.kind != "backorder_risk").sum() < 40


def test_the_demos_warehouse_sends_goods_to_its_stores(demo):
    transfers = pd.read_csv(demo[0] / "outputs" / str(SUNDAY) / "transfers.csv")
    assert set(transfers.source) == {"Warehouse"}


def test_the_demos_plan_starts_with_its_orders_and_shows_each_kind_of_prebuying(demo):
    outputs = demo[0] / "outputs" / str(SUNDAY)
    plan, lines = (pd.read_parquet(outputs / f"{name}.parquet") for name in ("plan", "plan_orders"))
    assert (plan.week.nunique(), set(plan.made_on)) == (13, {SUNDAY})
    assert lines.value.sum() == pytest.approx(plan.ordered_value.sum(), rel=1e-4)
    assert (plan.filter(like="for_").sum() > 0).tolist() == [True] * 3

    key = ["supplier", "sku", "location"]
    tonight = pd.read_parquet(outputs / "orders.parquet").groupby(key).quantity.sum()
    first_week = lines[lines.week == SUNDAY].groupby(key).quantity.sum()
    assert (first_week[tonight.index] >= tonight).all()
    # Deliveries of the weeks before are paid for in the first, 30 days on.
    assert plan.cash_out[plan.week == SUNDAY].sum() > plan.cash_out.sum() / 26


def test_a_suppliers_share_of_the_plan_holds_only_their_orders(demo):
    done = nightfill("plan", "--home", demo[0], "--supplier", "Bluewell Drinks")
    assert done.stdout.startswith(f"Plan of Sunday {SUNDAY}")
    share = pd.read_csv(demo[0] / "plans" / f"{SUNDAY}_Bluewell Drinks.csv")
    assert set(share.supplier) == {"Bluewell Drinks"}
    assert share.week.nunique() > 8
    assert set(share) == {
        "made_on", "week", "supplier", "location", "sku", "supplier_sku", "name", "quantity",
        "packs", "expected_on", "currency", "supplier_value",
    }  # fmt: skip

    misspelt = nightfill("plan", "--home", demo[0], "--supplier", "Bluewel Drinks")
    assert misspelt.returncode == 2
    assert "Did you mean Bluewell Drinks?" in misspelt.stderr


def assert_refused_and_untouched(folder, message):
    before = fingerprint(folder)
    done = nightfill("demo", folder)
    assert done.returncode == 2
    assert message in done.stderr
    assert fingerprint(folder) == before


def test_a_folder_that_is_no_demo_is_never_overwritten(tmp_path):
    (tmp_path / "nightfill.toml").write_text("")
    assert_refused_and_untouched(tmp_path, "is not a demo")


def test_a_demo_that_was_edited_is_never_overwritten(demo):
    (demo[0] / "inputs" / "limits.csv").write_text("sku,min_stock\n10001,50\n")
    assert_refused_and_untouched(demo[0], "have been edited")
