"""Learning from a user's snapshots."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from nightfill.cli import build_app
from nightfill.cli.backorders.snapshots import Snapshots
from nightfill.core.errors import InputError
from nightfill.models.backorders.curves import ThresholdCurves, break_even
from nightfill.models.backorders.learner import learn

LABEL = "went_on_backorder"


def snapshots(rows, seed=0):
    """Return snapshots whose risk grows as the forecast outruns the stock, and that risk."""
    random = np.random.default_rng(seed)
    stock, forecast = random.lognormal(3, 1.2, (2, rows)).round()
    risk = expit(2 * np.log((forecast + 1) / (stock + 1)) - 6)
    table = {
        "sku": [f"{number:05}" for number in range(rows)],
        "stock": stock,
        "forecast": forecast,
        "lead_time": random.choice([2, 8, np.nan], rows),
        "deck_risk": random.choice(["Yes", "No"], rows),
        LABEL: np.where(random.random(rows) < risk, "Yes", "No"),
    }
    return pd.DataFrame(table), risk


def learn_from(table):
    return learn(
        table[["stock", "forecast", "lead_time"]], (table[LABEL] == "Yes").values, table.sku
    )


def backorders(folder, train, score, *options, out="out.parquet"):
    train.to_csv(folder / "train.csv", index=False)
    score.to_parquet(folder / "score.parquet")
    files = {"train": "train.csv", "score": "score.parquet", "out": out}
    flags = [f"--{flag}={folder / name}" for flag, name in files.items()]
    CliRunner().invoke(build_app(), ["backorders", *flags, *options], catch_exceptions=False)
    return folder / out


def test_probabilities_come_close_to_the_true_risk_although_safe_rows_are_sampled(monkeypatch):
    monkeypatch.setattr("nightfill.models.backorders.trees.SAFE_ROWS", 400)
    model, validation = learn_from(snapshots(5_000)[0])
    unseen, risk = snapshots(20_000, seed=1)
    probability = model.probability(unseen[["stock", "forecast", "lead_time"]])
    for band in (probability < 0.1, probability >= 0.1):
        assert probability[band].mean() == pytest.approx(risk[band].mean(), rel=0.25)
    truth = (unseen[LABEL] == "Yes").values
    assert ThresholdCurves.of(probability, truth).auc > ThresholdCurves.of(risk, truth).auc - 0.02
    assert validation.importances.index[-1] == "lead_time"


def test_the_order_of_the_rows_changes_nothing():
    table = snapshots(300)[0]
    one, other = (learn_from(rows)[1].curves for rows in (table, table[::-1]))
    assert np.array_equal(one.threshold, other.threshold)


def test_copies_of_a_product_do_not_flatter_the_cross_validation():
    table = snapshots(200)[0].assign(**{LABEL: ["Yes", "No"] * 100})
    assert learn_from(pd.concat([table] * 4))[1].curves.auc < 0.65


def test_the_curves_reproduce_a_worked_example_with_a_tie():
    curves = ThresholdCurves.of(
        np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])
    )
    assert curves.auc == 3.5 / 4
    assert curves.average_precision == pytest.approx((1 + 2 / 3) / 2)
    assert (curves.threshold_for(0.5), curves.threshold_for(0.51)) == (0.9, 0.5)
    assert (curves.at(0.5)["false_alarms"], curves.at(0.95)["missed"]) == (1, 2)


def test_a_flag_goes_up_where_a_miss_is_expected_to_cost_more_than_a_false_alarm(tmp_path):
    train, score = snapshots(400)[0], snapshots(200, seed=1)[0].iloc[:, ::-1]
    out = pd.read_parquet(backorders(tmp_path, train, score, "--miss-cost=9"))
    assert list(out.sku) == list(score.sku)
    assert break_even(9, 1) == 0.1
    assert out.flagged.equals(out.probability >= 0.1)
    assert 0 < out.flagged.sum() < len(out)


def test_a_users_text_stays_text_in_the_report_and_in_a_csv(tmp_path):
    train = snapshots(400)[0].rename(columns={"stock": "<b>stock"})
    out = backorders(tmp_path, train, train[:1].assign(sku="=1+1"), "--recall=0.8", out="out.csv")
    assert pd.read_csv(out).sku[0] == "'=1+1"
    page = out.with_suffix(".html").read_text()
    assert page.count("<svg") == 4
    assert "&lt;b&gt;stock" in page
    assert "a recall of 80% is wanted" in page


def test_an_empty_file_to_score_gives_an_empty_answer(tmp_path):
    train = snapshots(200)[0]
    out = pd.read_parquet(backorders(tmp_path, train, train[:0]))
    assert (list(out), len(out)) == (["sku", "probability", "flagged"], 0)


def test_flags_placeholders_and_decimal_commas_become_numbers(tmp_path):
    path = tmp_path / "snapshots.csv"
    path.write_text("SKU;Perf;Risk\n007;0,5;yes\n\n8;-99,0;No\n9;1.200;?\n")
    rows = Snapshots.open(path).read(["perf", "risk"], ["-99", "?"])
    assert list(rows.sku) == ["007", "8", "9"]
    np.testing.assert_equal(rows[["perf", "risk"]].values, [[0.5, 1], [np.nan, 0], [1200, np.nan]])


def test_a_workbook_is_read_like_any_other_file(tmp_path):
    table = snapshots(5)[0]
    table.to_excel(tmp_path / "snapshots.xlsx", index=False)
    rows = Snapshots.open(tmp_path / "snapshots.xlsx").read(["stock", "deck_risk"], [])
    assert list(rows.stock) == list(table.stock)
    assert list(rows.deck_risk) == list(table.deck_risk == "Yes")


@pytest.mark.parametrize(
    ("spoil_train", "spoil_score", "option", "message"),
    [
        ({LABEL: "No"}, {}, [], "0 rows are Yes and 200 are No"),
        ({LABEL: 2}, {}, [], f"train.csv, row 2, column {LABEL}: expected Yes or No"),
        ({LABEL: None}, {}, [], "got nothing"),
        ({}, {}, ["--label=late"], "the label column late is missing"),
        ({"price": 1}, {"cost": 1}, [], "lacks price, and has besides cost"),
        ({}, {"stock": "lots"}, [], "score.parquet, row 1, column stock: .* got 'lots'"),
        ({}, {"stock": np.inf}, [], "column stock: .* got 'inf'"),
        ({}, {}, ["--ignore=colour"], "which neither file has"),
        ({}, {}, ["--label=SKU"], "sku names the rows"),
        ({}, {}, ["--recall=78"], "expected a share"),
        ({}, {}, ["--recall=0.5", "--miss-cost=3"], "not both"),
        ({}, {}, ["--miss-cost=0"], "expected above 0"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    tmp_path, spoil_train, spoil_score, option, message
):
    table = snapshots(200)[0]
    with pytest.raises(InputError, match=message):
        backorders(tmp_path, table.assign(**spoil_train), table.assign(**spoil_score), *option)
    assert not list(tmp_path.glob("out*"))


def test_no_error_points_to_a_setting_as_the_command_has_none(tmp_path):
    (tmp_path / "a.csv").write_text("sku,stock\nCafé,1\n", encoding="cp1252")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        for sheet in ("May", "June"):
            snapshots(5)[0].to_excel(workbook, sheet_name=sheet, index=False)

    with pytest.raises(InputError, match=r'Save it as "CSV UTF-8"\.$'):
        Snapshots.open(tmp_path / "a.csv")
    with pytest.raises(InputError, match="Save one of them alone: May, June"):
        Snapshots.open(tmp_path / "a.xlsx")


def test_a_placeholder_never_blanks_a_label_and_row_numbers_are_no_feature(tmp_path):
    table = pd.DataFrame({"stock": [0, 5, 1], LABEL: [1, 0, 0]}, index=[7, 3, 4])
    table.to_parquet(tmp_path / "a.parquet")
    file = Snapshots.open(tmp_path / "a.parquet")

    rows = file.read(file.columns(), ["0"], LABEL).drop(columns="sku")
    np.testing.assert_equal(rows.values, [[np.nan, 1], [5, 0], [1, 0]])


def test_a_place_that_cannot_be_written_is_refused_before_learning(tmp_path):
    table = snapshots(200)[0]
    with pytest.raises(InputError, match="cannot be written"):
        backorders(tmp_path, table, table, out="train.csv/out.csv")


def test_the_scores_never_replace_an_input(tmp_path):
    table = snapshots(200)[0]
    with pytest.raises(InputError, match="is also an input"):
        backorders(tmp_path, table, table, out="score.parquet")


def test_backorders_that_are_all_one_products_are_still_learned_and_calibrated():
    skus = pd.Series(np.arange(400) % 40)
    rows = pd.DataFrame({"stock": np.random.default_rng(0).integers(0, 50, len(skus))})
    model, _ = learn(rows, (skus == 1).to_numpy(), skus)

    assert model.probability(rows).mean() == pytest.approx(1 / 40, rel=0.3)
