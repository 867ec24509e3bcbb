"""`nightfill compare` on a generated shop."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nightfill.cli import build_app
from nightfill.core.errors import InputError
from nightfill.evaluation.actuals import forecast_of
from nightfill.evaluation.compare import methods
from nightfill.evaluation.compare.cross_validation import run_comparison
from nightfill.evaluation.compare.options import By, ComparisonOptions, Per
from nightfill.evaluation.compare.report import render
from nightfill.evaluation.harness import open_replay
from nightfill.runtime.runs import list_runs
from nightfill.simulation.shop import Size, generate_shop
from tests.forecasting.shop import daily, forecast_night, poisson
from tests.support.homes import nightfill, write_home

TODAY = date(2026, 6, 15)
SETTINGS = "[forecast.boosting]\ntrees = 5\n[spark]\nshards = 2\n"
AWKWARD = "=<b>Tea</b>"


def compare(home, *options):
    return CliRunner().invoke(build_app(), ["compare", "--home", str(home.path), *options])


@pytest.fixture(scope="module")
def tables():
    shop = generate_shop(TODAY, size=Size(series=160, locations=2, days=150, categories=3)).tables
    products = shop["products"]
    category = products.category.astype(str).replace(products.category.iloc[0], AWKWARD)
    returns = daily(products.sku.iloc[0], [-900], location=shop["sales"].location.iloc[0])
    sales = shop["sales"].assign(date=lambda rows: pd.to_datetime(rows.date))
    return {"sales": pd.concat([sales, returns]), "products": products.assign(category=category)}


@pytest.fixture(scope="module")
def compared(tables, tmp_path_factory):
    home = write_home(tmp_path_factory.mktemp("shop"), SETTINGS, **tables)
    done = compare(home, "--by", "day", "--horizon", "3", "--sample", "2")
    assert done.exit_code == 0, done.exception
    report = home.path / "comparisons" / "2026-06-14_series_day.html"
    figures = pd.read_csv(report.with_suffix(".csv"), keep_default_na=False)
    return home, done.output, report.read_text(), figures


def test_all_methods_meet_the_same_cases_in_five_folds(compared):
    _, output, _, figures = compared
    assert figures.groupby("scope").method.nunique().to_dict() == {"all": 11, "sample": 14}
    groups = figures.groupby(["scope", "cut", "group"])[["cases", "actual"]]
    assert (groups.nunique() == 1).all(axis=None)
    folds = figures[figures.cut == "fold"].group.unique().tolist()
    assert folds == ["2026-05-31", "2026-06-03", "2026-06-06", "2026-06-09", "2026-06-12"]
    assert "a hash sample of 2 series: 30 cases" in output


def test_nightfill_beats_repeating_last_week(compared):
    rmse = compared[3].query("scope == 'all' and cut == 'all'").set_index("method").rmse
    assert rmse["nightfill"] < rmse["Seasonal naive"]


def test_the_report_has_every_part_and_users_text_stays_text(compared):
    *_, page, figures = compared
    for part in ("by size of target", "by horizon", "by category", "Learning curve of nightfill"):
        assert part in page
    for part in ("<meter", "Weekly season", "Returns, units a day", "=&lt;b&gt;Tea"):
        assert part in page
    assert f"'{AWKWARD}" in set(figures.group)


def test_a_comparison_publishes_nothing_and_leaves_no_run_or_model(compared):
    home = compared[0]
    assert list_runs(home) == []
    assert not (home.path / "outputs").exists()
    assert not (home.state / "models").exists()


def test_a_fold_forecasts_as_a_night_that_had_no_later_sales(compared, tables, tmp_path):
    origin, sales = TODAY - timedelta(14), tables["sales"]
    earlier = tables | {"sales": sales[sales.date < pd.Timestamp(origin)]}
    real = forecast_night(write_home(tmp_path, SETTINGS, **earlier), origin)
    with open_replay(compared[0]) as replay, replay.fold(origin, until="forecast") as night:
        series, forecast = forecast_of(night, night.shards[0], 14)
    published = pd.read_parquet(real.outputs / "forecast.parquet").pivot(
        index=["sku", "location"], columns="date", values="mean"
    )
    expected = published.loc[pd.MultiIndex.from_frame(series[["sku", "location"]])].iloc[:, :14]
    assert forecast.sum() > 0
    np.testing.assert_allclose(forecast, expected, atol=1e-4)


def test_the_night_after_a_period_has_a_folder_for_its_report_of_seasons(tmp_path):
    with open_replay(write_home(tmp_path, sales=daily("tea", poisson(50, 70)))) as replay:
        assert replay.night_after(TODAY, 7).advance("history").outputs.is_dir()


def test_a_tiny_shop_with_a_gap_is_compared_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "find_spec", lambda library: None)
    sold = poisson(50, 70)
    sold[-21:-14] = 0
    home = write_home(tmp_path, sales=daily("tea", sold))
    result = run_comparison(home, ComparisonOptions(By.WEEK, Per.TOTAL), lambda *_: None)
    assert result.absent == ["XGBoost", "ETS", "ARIMA"]
    ranking = result.ranking("all")
    assert (len(ranking), set(ranking.cases), set(ranking.actual)) == (11, {4}, {sold[-35:].sum()})
    assert ranking.wape.max() < 0.2
    assert "left out: XGBoost" in render(result)


@pytest.mark.parametrize(
    ("days", "options", "message"),
    [
        (0, [], "sales"),
        (40, [], "cover 40 days"),
        (70, ["--to", "2020-01-01"], "outside the sales"),
        (70, ["--out", "report.csv"], "ends in .html"),
    ],
)
def test_what_cannot_be_compared_is_refused(tmp_path, days, options, message):
    home = write_home(tmp_path, **({"sales": daily("tea", poisson(50, days))} if days else {}))
    refusal = compare(home, *options).exception
    assert isinstance(refusal, InputError)
    assert message in str(refusal)
    assert list_runs(home) == []


@pytest.mark.parametrize(
    "arguments", ["compare --by year", "compare --sample 0", "tune --minutes nan"]
)
def test_a_bad_option_is_exit_2(tmp_path, arguments):
    done = nightfill(*arguments.split(), "--home", write_home(tmp_path).path)
    assert (done.returncode, arguments.split()[1] in done.stderr) == (2, True)
