"""Reorders on Spark: the command, and the night's job."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nightfill.cli import build_app
from nightfill.core.errors import InputError
from nightfill.models.reorders import learning
from nightfill.runtime import night, reorder_stages
from nightfill.runtime.runs import list_runs, start_run
from tests.support.homes import write_home

DAY = date(2024, 6, 3)
SALES = pd.DataFrame({"sku": ["A"], "date": [DAY - timedelta(1)], "quantity": [1]})


def baskets(customers, weeks=10, first=DAY - timedelta(70)):
    """Weekly orders. A customer takes each staple 9 times in 10, and other products rarely."""
    random = np.random.default_rng(0)
    customer, week, sku = np.indices((customers, weeks, 12)).reshape(3, -1)
    lines = {
        "customer": [f"{number:04}" for number in customer],
        "order_id": customer * weeks + week,
        "date": np.datetime64(first) + 7 * week + customer % 7,
        "sku": sku,
    }
    return pd.DataFrame(lines)[
        random.random(len(sku)) < np.where(sku % 4 == customer % 4, 0.9, 0.1)
    ]


def reorders(path, lines, settings=""):
    home = write_home(path, settings, sales=SALES, baskets=lines)
    arguments = ["reorders", f"--home={path}", f"--date={DAY}"]
    CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert not list_runs(home)
    rows = pd.read_parquet(home.outputs(DAY) / "reorders.parquet")
    return rows.sort_values(["customer", "sku"], ignore_index=True)


def short_night(home, day, kind=None):
    run = start_run(home, day, kind)
    night.run_jobs(run, ["ingest", "publish", "reorders"])
    return run.facts()["reorders"]


@pytest.fixture(scope="module")
def predicted(tmp_path_factory):
    return reorders(tmp_path_factory.mktemp("shop"), baskets(80))


def test_the_basket_holds_the_staples_at_about_their_true_chance(predicted):
    is_staple = predicted.sku.astype(int) % 4 == predicted.customer.astype(int) % 4
    assert (predicted.predicted == is_staple).mean() > 0.97
    means = predicted.probability.groupby(is_staple).mean()
    assert list(means) == pytest.approx([0.1, 0.9], abs=0.05)


def test_neither_shards_nor_row_order_nor_later_orders_change_anything(
    predicted, tmp_path, monkeypatch
):
    monkeypatch.setattr(reorder_stages, "LINES_PER_TASK", 1_500)
    lines = pd.concat([baskets(80), baskets(90, weeks=1, first=DAY)])[::-1]
    assert reorders(tmp_path, lines, "[spark]\nshards = 4").equals(predicted)


def test_a_single_line_still_gets_a_basket_however_many_groups_are_empty(tmp_path, monkeypatch):
    monkeypatch.setattr(reorder_stages, "LINES_PER_TASK", 0.5)
    [row] = reorders(tmp_path, baskets(1)[:1]).itertuples()
    assert (row.customer, row.probability, row.predicted) == ("0000", 0.5, True)


def test_the_command_refuses_baskets_without_an_earlier_purchase(tmp_path):
    with pytest.raises(InputError, match="`baskets` has no purchase"):
        reorders(tmp_path, baskets(2, first=DAY))


def test_a_shop_without_baskets_gets_no_task_and_no_warning(tmp_path):
    assert set(short_night(write_home(tmp_path, sales=SALES), DAY)) == {"started_at", "seconds"}


def test_a_failure_comes_after_the_orders_and_is_only_a_warning(tmp_path, monkeypatch):
    names = [job.name for job in night.NIGHT]
    assert names.index("reorders") > names.index("propose")
    monkeypatch.setattr(reorder_stages, "LINES_PER_TASK", 0)
    facts = short_night(write_home(tmp_path, sales=SALES, baskets=baskets(2)), DAY)
    assert "The orders are not affected" in facts["warnings"][0]


def test_a_model_serves_a_week_and_a_search_four_but_neither_an_earlier_night(tmp_path):
    home = write_home(tmp_path, sales=SALES, baskets=baskets(1_100, 3, DAY - timedelta(21)))
    nights = (short_night(home, DAY + timedelta(days)) for days in (0, 7, 8, -1))
    first, next_week, later, earlier = nights
    assert next_week["model"] == str(DAY)
    assert "examples" not in next_week
    assert [facts["tuned"] for facts in (first, later, earlier)] == [True, False, False]
    assert later["parameters"] == first["parameters"]
    assert earlier["parameters"] == learning.DEFAULTS
    assert len(pd.read_parquet(home.outputs(DAY) / "reorders.parquet")) == first["rows"]
