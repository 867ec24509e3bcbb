"""Time the two classifiers, or score the reorders on several dates."""

import argparse
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from nightfill.cli.backorders.files import read_both, write_scores
from nightfill.home import Home
from nightfill.jobs.reorders import FILE, write_reorders
from nightfill.models.backorders.learner import learn
from nightfill.runtime import night, spark
from nightfill.runtime.runs import Run, RunKind, start_run

LABEL = "went_on_backorder"
DAY, LINES_A_CUSTOMER, SKUS = date(2024, 4, 1), 200, 20_000


def snapshots(folder: Path, labelled: Path, rows: int) -> None:
    """Learn from a labelled file, then read, score and write so many rows drawn from it."""
    score, out = folder / "score.parquet", folder / "out.parquet"
    drawn = pd.read_parquet(labelled).sample(rows, replace=True, random_state=0)
    drawn.assign(sku=np.arange(rows)).to_parquet(score, index=False)
    _lap()
    known, truth, unknown = read_both(labelled, score, LABEL, [], [])
    _lap("read both files")
    model, _ = learn(known.drop(columns="sku"), truth, known.sku)
    _lap(f"learn from {len(known):,}")
    probability = model.probability(unknown.drop(columns="sku"))
    write_scores(unknown[["sku"]].assign(probability=probability), out)
    _lap(f"score and write {rows:,}")


def lines(folder: Path, counts: list[int]) -> None:
    """Time the night's job, without a search, on generated customers who have favourites."""
    random = np.random.default_rng(0)
    for count in counts:
        customer = random.integers(0, count // LINES_A_CUSTOMER, count)
        days_ago = 1 + 14 * random.integers(0, 26, count) + customer % 14
        table = {
            "customer": customer,
            "order_id": days_ago,
            "date": np.datetime64(DAY) - days_ago,
            "sku": (31 * customer + random.geometric(0.05, count)) % SKUS,
        }
        run = _ingested(folder / str(count), pd.DataFrame(table), DAY)
        spark.slots()
        _lap()
        write_reorders(run, may_search=False)
        _lap(f"{count:,} lines")


def dates(folder: Path, retail: Path, days: list[date]) -> None:
    """Print the mean F1 of each customer's next invoice, among the products bought before."""
    rows = pd.read_parquet(retail).rename(columns={"invoice": "order_id", "time": "date"})
    rows = rows.assign(customer=rows.pop("customer_id").astype(str))
    for day in days:
        run = _ingested(folder / str(day), rows, day)
        later = rows[(rows.date >= pd.Timestamp(day)) & (rows.quantity > 0)]
        earlier = rows[(rows.date < pd.Timestamp(day)) & (rows.quantity > 0)]
        known = _baskets(earlier)
        following = _baskets(later[later.date == later.groupby("customer").date.transform("min")])
        truth = {c: again for c, skus in following.items() if (again := skus & known.get(c, set()))}
        latest = earlier.date == earlier.groupby("customer").date.transform("max")
        guesses = {"last basket": _baskets(earlier[latest])}
        for name in ("defaults", "tuned"):
            write_reorders(run, may_search=name == "tuned")
            guesses[name] = _baskets(pd.read_parquet(run.outputs / FILE).query("predicted"))
        for name, guess in guesses.items():
            pairs = [(skus, guess.get(customer, set())) for customer, skus in truth.items()]
            f1 = np.mean([2 * len(a & b) / (len(a) + len(b)) for a, b in pairs])
            print(f"{day}, {len(pairs):,} customers, {name}: {f1:.4f}", flush=True)


def _baskets(rows: pd.DataFrame) -> dict[str, set[str]]:
    return {customer: set(skus) for customer, skus in rows.groupby("customer").sku}


def _ingested(path: Path, baskets: pd.DataFrame, day: date) -> Run:
    home = Home(path)
    home.inputs.mkdir(parents=True)
    baskets.to_parquet(home.inputs / "baskets.parquet")
    baskets[["sku", "date"]][:1].assign(quantity=1).to_parquet(home.inputs / "sales.parquet")
    run = start_run(home, day, RunKind.BACKFILL)
    night.run_jobs(run, ["ingest"])
    return run


_laps: list[tuple[float, float]] = []


def _lap(what: str = "") -> None:
    """Print the time since the last lap. The CPU's includes Spark's processes."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    _laps.append((time.perf_counter(), sum(sum(each.cpu_times()[:4]) for each in family)))
    if what:
        wall, cpu = np.subtract(_laps[-1], _laps[-2])
        print(f"{what}: {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)


def main() -> None:
    """Run one of the three."""
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(required=True)
    one, two, three = (tasks.add_parser(f.__name__, help=f.__doc__) for f in TASKS)
    one.add_argument("labelled", type=Path)
    one.add_argument("--rows", type=int, default=1_000_000)
    two.add_argument("counts", type=int, nargs="+")
    three.add_argument("retail", type=Path, help="customer_id, invoice, time, sku and quantity")
    three.add_argument("days", type=date.fromisoformat, nargs="+")
    for each, task in zip((one, two, three), TASKS, strict=True):
        each.set_defaults(task=task)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        arguments.pop("task")(Path(folder), **arguments)


TASKS = snapshots, lines, dates

if __name__ == "__main__":
    main()
