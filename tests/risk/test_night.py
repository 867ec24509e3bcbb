"""The risk in real nights: its files, the snapshots that are kept, and past dates again."""

import shutil
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nightfill.jobs import risk
from nightfill.runtime import night, risk_files
from nightfill.runtime.reruns import start_replay
from nightfill.runtime.runs import RunKind, start_run
from tests.support.homes import fingerprint, write_home

DAY, DAYS, SKUS = date(2026, 6, 1), 40, 60
JOBS = ["ingest", "check", "history", "features", "train", "forecast", "suppliers", "risk", "order"]
SETTINGS = "[forecast]\nhorizons_days = [28]\n[spark]\nshards = 2\n"


def tables():
    """Every product sells 2 a day from a stock of 50. Leaky's keep vanishing from the shelf."""
    sku, age = np.indices((SKUS, DAYS)).reshape(2, -1)
    keys = pd.DataFrame({"sku": sku.astype(str), "date": np.datetime64(DAY) - 1 - age})
    leaky = sku % 2 == 0
    on_hand = np.where(leaky & (age % 3 == 2), 0, 50)
    offers = keys[age == 0][["sku"]].assign(
        supplier=np.where(leaky, "Leaky", "Sound")[age == 0],
        lead_time_days=np.where(leaky, 3, 4)[age == 0],
        unit_cost=1,
    )
    return {
        "sales": keys.assign(quantity=2, price=3),
        "stock": keys.assign(on_hand=np.where((sku == 1) & (age == 0), 1, on_hand)),
        "offers": offers,
    }


def short_night(run):
    wanted = [job.name for job in night.jobs_of(run) if job.name in [*JOBS, "publish"]]
    night.run_jobs(run, wanted)
    return run


def risks_of(run):
    return pd.read_parquet(run.outputs / "risks.parquet").set_index("sku")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A first night, and the next, by which the shop is given a month of snapshots like its own."""
    home = write_home(tmp_path_factory.mktemp("shop"), SETTINGS, **tables())
    first = short_night(start_run(home, DAY - timedelta(1), RunKind.LIVE))
    seen, folder = pd.read_parquet(risk_files.samples_folder(first)), home.state / "risk"
    kept = folder / f"format-{risk_files.FORMAT}" / "snapshots"
    kept.mkdir(parents=True)
    for age in [*range(2, 30), risk.KEPT_DAYS + 1]:
        day = DAY - timedelta(age)
        seen.assign(date=np.datetime64(day, "s")).to_parquet(kept / f"{day}.parquet", index=False)
    second = short_night(start_run(home, DAY, RunKind.LIVE))
    return SimpleNamespace(home=home, first=first, second=second, folder=folder, kept=kept)


def test_a_shop_without_history_has_a_risk_for_every_series_from_the_distributions(shop):
    risks = risks_of(shop.first)

    assert (len(risks), set(risks.method)) == (SKUS, {"distributions"})
    assert risks.probability.max() < 0.01


def test_a_risk_that_nothing_can_mend_is_listed_but_is_no_exception(shop):
    risk = risks_of(shop.second).loc["1"]

    assert (risk.runs_out_on, risk.margin_at_risk) == (DAY, pytest.approx(14, abs=1))
    assert risk.action == ""
    assert "backorder_risk" not in set(pd.read_csv(shop.second.outputs / "exceptions.csv").kind)


def test_a_night_keeps_the_snapshots_of_the_one_before_and_drops_the_oldest(shop):
    dates = sorted(date.fromisoformat(path.stem) for path in shop.kept.iterdir())

    assert dates == [DAY - timedelta(age) for age in range(29, 0, -1)]
    assert len(pd.read_parquet(shop.kept / f"{dates[-1]}.parquet")) == SKUS


def test_only_snapshots_whose_horizon_has_ended_are_labelled(shop):
    assert shop.second.facts()["risk"]["rows"] == SKUS // 2 * (27 + 26)


def test_the_learner_foresees_what_the_distributions_cannot(shop):
    risks = risks_of(shop.second)

    leaky = risks[risks.supplier == "Leaky"]
    assert set(leaky.method) == {"learned"}
    assert leaky.probability.min() > 0.8
    assert set(risks.method.drop(leaky.index)) == {"distributions"}


def test_a_backfill_uses_no_later_learner_and_keeps_nothing(shop):
    before = fingerprint(shop.folder)
    backfill = short_night(start_run(shop.home, DAY - timedelta(1), RunKind.BACKFILL))

    assert risks_of(backfill).equals(risks_of(shop.first))
    assert fingerprint(shop.folder) == before


def test_a_replay_is_exact_when_the_learner_is_no_longer_kept(shop, tmp_path):
    shutil.move(shop.folder, tmp_path / "risk")
    replay = short_night(start_replay(shop.second))
    shutil.move(tmp_path / "risk", shop.folder)

    assert risks_of(replay).equals(risks_of(shop.second))


def test_a_damaged_snapshot_is_a_warning_and_stops_no_order(tmp_path):
    home = write_home(tmp_path)
    kept = home.state / "risk" / f"format-{risk_files.FORMAT}" / "snapshots"
    kept.mkdir(parents=True)
    (kept / f"{DAY - timedelta(1)}.parquet").write_text("damaged")
    run = start_run(write_home(tmp_path, SETTINGS, **tables()), DAY, RunKind.LIVE)

    night.run_jobs(run, ["ingest", "risk"])
    assert "could not learn" in run.facts()["risk"]["warnings"][0]


def test_the_sample_is_bounded_and_the_same_however_it_is_split():
    rows = pd.DataFrame({"draw": np.random.default_rng(0).random(5_000)})

    by_parts = risk_files.sample(risk_files.sample(rows[:3_000]), risk_files.sample(rows[3_000:]))
    assert by_parts.equals(risk_files.sample(rows))
    assert len(by_parts) == risk_files.SNAPSHOTS_A_NIGHT
