"""The doubts that a run's jobs have raised, and the series that they hold."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from nightfill.core.arrays import Bools
from nightfill.core.files import write_text
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.ordering.explain import exception_rules
from nightfill.ordering.terms import Terms
from nightfill.runtime.runs import Run

_DOUBTS = TypeAdapter(list[QualityIssue])
_OF_THE_POSITION = ("stock", "purchase_orders", "transfers")


def raise_doubts(run: Run, job: str, doubts: Iterable[QualityIssue]) -> None:
    """Record a job's doubts. The ordering holds their lines, and writes an exception for each."""
    write_text(run.folder / "doubts" / f"{job}.json", _DOUBTS.dump_json(list(doubts)).decode())


def doubts_of(run: Run) -> list[QualityIssue]:
    """Return the doubts of all of a run's jobs."""
    paths = sorted(run.folder.glob("doubts/*.json"))
    return [doubt for path in paths for doubt in _DOUBTS.validate_json(path.read_bytes())]


def held_by(doubts: Sequence[QualityIssue], terms: Terms, series: pd.DataFrame) -> Bools:
    """Return which series each doubt holds: doubt by series.

    A position also counts towards the orders of the location's sources and of the sku's
    successors, so a doubt about it holds those too.
    """
    held = np.ones((len(doubts), len(series)), bool)
    for row, doubt in zip(held, doubts, strict=True):
        spreads = doubt.table in _OF_THE_POSITION
        if doubt.location is not None:
            links = terms.locations.location, terms.locations.supplied_by
            named = [doubt.location, *doubt.also_at]
            places = _followed(named, *links) if spreads else named
            row &= series.location.isin(places).to_numpy()
        if doubt.skus is not None:
            links = terms.products.replaces, terms.products.sku
            skus = _followed(doubt.skus, *links) if spreads else doubt.skus
            row &= series.sku.isin(skus).to_numpy()
    return held


def exceptions_of(doubts: Sequence[QualityIssue], money_at_risk: Iterable[float]) -> pd.DataFrame:
    """Return one exception for each doubt."""
    rows = [
        {
            "kind": doubt.kind,
            "sku": doubt.skus[0] if doubt.skus and len(doubt.skus) == 1 else "",
            "location": doubt.location or "",
            "supplier": doubt.supplier,
            "message": doubt.message,
            "money_at_risk": round(money, 2),
        }
        for doubt, money in zip(doubts, money_at_risk, strict=True)
    ]
    return pd.DataFrame(rows) if rows else exception_rules.NONE


def _followed(names: Iterable[str], start: pd.Series, end: pd.Series) -> set[str]:
    """Return some names, and all that the links from `start` to `end` lead to from them."""
    reached, is_link = set(names), (start != "") & (end != "")
    while further := set(end[is_link & start.isin(reached)]) - reached:
        reached |= further
    return reached
