"""`nightfill backorders`: learn from labelled snapshots, and score others. It needs no home."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from nightfill.cli.options import console
from nightfill.core.errors import InputError

MISS_COST, FALSE_ALARM_COST = 20.0, 1.0
"""Only their ratio counts. A miss costs far more than a look."""


def _option(metavar: str, description: str, default: str | bool = False) -> Any:
    return typer.Option(metavar=metavar, help=description, show_default=default)


def backorders(
    train: Annotated[Path, _option("FILE", "Labelled snapshots: parquet, CSV or XLSX.")],
    score: Annotated[Path, _option("FILE", "Snapshots to score, with the same columns.")],
    out: Annotated[Path, _option("FILE", "The .parquet or .csv to write. The report goes beside.")],
    label: Annotated[str, _option("COLUMN", "The outcome.", True)] = "went_on_backorder",
    missing: Annotated[
        list[str] | None, _option("VALUE", "A placeholder for no value, such as -99. Repeatable.")
    ] = None,
    ignore: Annotated[list[str] | None, _option("COLUMN", "Leave it out. Repeatable.")] = None,
    miss_cost: Annotated[
        float | None, _option("COST", "The cost of a missed backorder.", f"{MISS_COST:g}")
    ] = None,
    false_alarm_cost: Annotated[
        float | None, _option("COST", "The cost of a false alarm.", f"{FALSE_ALARM_COST:g}")
    ] = None,
    recall: Annotated[
        float | None, _option("SHARE", "In place of costs: the share of backorders to flag.")
    ] = None,
) -> None:
    """Learn from labelled snapshots which products go on backorder, and score others."""
    from nightfill.cli.backorders import files
    from nightfill.core.files import write_text
    from nightfill.models.backorders.curves import break_even
    from nightfill.models.backorders.learner import learn
    from nightfill.reports.backorders import render

    costs = _costs(miss_cost, false_alarm_cost, recall)
    files.check_target(out, train, score)
    known, truth, unknown = files.read_both(train, score, label, ignore or [], missing or [])
    for name in unknown.columns[unknown.isna().all() & known.notna().any() & (not unknown.empty)]:
        console.print(f"Column {name} is blank throughout {score}, so the scores are less sure.")
    with console.status("Learning"):
        model, validation = learn(known.drop(columns="sku"), truth, known.sku)
        probability = model.probability(unknown.drop(columns="sku"))
    curves = validation.curves
    if recall is None:
        threshold = break_even(*costs)
        reason = f"a miss costs {costs[0]:g} and a false alarm {costs[1]:g}"
    else:
        threshold, reason = curves.threshold_for(recall), f"a recall of {recall:.0%} is wanted"
    scores = unknown[["sku"]].assign(probability=probability, flagged=probability >= threshold)
    files.write_scores(scores, out)
    report = out.with_suffix(".html")
    write_text(report, render(validation, scores, threshold, reason, train.name))
    console.print(
        f"Learned from {len(truth):,} snapshots with {truth.sum():,} backorders. Cross-validated: "
        f"AUC {curves.auc:.3f}, average precision {curves.average_precision:.3f}.\n"
        f"Flagged {scores.flagged.sum():,} of {len(scores):,} from a probability of "
        f"{threshold:.3g}, as {reason}.\nScores: {out}\nReport: {report}"
    )


def _costs(
    miss: float | None, false_alarm: float | None, recall: float | None
) -> tuple[float, float]:
    given = [cost for cost in (miss, false_alarm) if cost is not None]
    if recall is not None and given:
        raise InputError("Give --recall or the costs, not both: each sets the threshold.")
    if recall is not None and not 0 < recall <= 1:
        raise InputError(f"--recall: expected a share above 0 and up to 1, got {recall:g}.")
    for cost in given:
        if not 0 < cost < math.inf:
            raise InputError(f"--miss-cost, --false-alarm-cost: expected above 0, got {cost:g}.")
    return miss or MISS_COST, false_alarm or FALSE_ALARM_COST
