"""Data quality check: a cost that is many times what the last price list said."""

from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.lake import View
from nightfill.data.lake.quality_issue import QualityIssue, evidence_in

KIND = "doubtful_cost"
_JUMP = 5  # Far beyond a normal price rise, yet it catches the cost of a case of 6.
_CLEARED_AT = 0.5  # A suspect cost must halve, so that a small change does not clear it.
_OFFER = ["sku", "supplier", "currency"]


def cost_jumps(draft: View, base: View, day: date) -> tuple[QualityIssue, ...]:
    """Return an issue for each supplier with such costs. It lasts while they stay in the list."""
    earlier, confirmed = base.manifest.cost_jumps, base.manifest.confirmed
    if not draft.has("offers") or not base.has("offers"):
        return ()
    if not earlier and draft.manifest.parts("offers") == base.manifest.parts("offers"):
        return ()
    new, old = _costs(draft), _costs(base)
    suspect = evidence_in(earlier, KIND) - evidence_in(confirmed, KIND)
    was_suspect = evidence_of(old, old.cost).isin(suspect) if earlier else False
    old = old.assign(limit=old.cost * np.where(was_suspect, _CLEARED_AT, _JUMP))
    new = new.join(old.groupby(_OFFER).limit.max(), _OFFER)
    risen = new[new.cost >= new.limit]
    risen = risen.assign(evidence=evidence_of(risen, risen.cost))
    risen = risen[~risen.evidence.isin(evidence_in(confirmed, KIND))]
    finding = (
        "The costs of {} from {} are {} times what they were, or more. Look for costs in cents, "
        "or a missing price_per, and correct offers."
    )
    return tuple(
        cost_issue(day, supplier, rows, finding.format(some(rows.sku), supplier, _JUMP))
        for supplier, rows in risen.groupby("supplier")
    )


def cost_issue(day: date, supplier: str, offers: pd.DataFrame, finding: str) -> QualityIssue:
    """Return the issue that holds the lines of a supplier's suspect offers."""
    skus, evidence = (tuple(sorted(set(offers[name]))) for name in ("sku", "evidence"))
    issue = partial(QualityIssue, kind=KIND, table="offers", day=day, supplier=supplier)
    return issue(finding=finding, skus=skus, evidence=evidence)


def evidence_of(offers: pd.DataFrame, cost: pd.Series) -> pd.Series:
    """Name each offer with the cost of a unit in its own currency. Another cost is a new issue."""
    names = zip(offers.sku, offers.supplier, cost, strict=True)
    words = [f"{sku} from {supplier} at {amount:.5g}" for sku, supplier, amount in names]
    return pd.Series(words, offers.index, "str")


def _costs(view: View) -> pd.DataFrame:
    offers = view.read("offers", columns=[*_OFFER, "unit_cost", "price_per"])
    offers = offers[offers.unit_cost > 0].astype(dict.fromkeys(_OFFER, "str"))
    return offers.assign(cost=offers.unit_cost / offers.price_per.fillna(1))
