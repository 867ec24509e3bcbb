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
    assert len(exceptions) < 40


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
