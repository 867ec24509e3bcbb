"""Data quality check: a cost far above the selling price, such as one in cents or per case."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.ingest.cost_jumps import KIND, cost_issue, evidence_of
from nightfill.data.lake import Shard, View
from nightfill.data.lake.quality_issue import QualityIssue, evidence_in
from nightfill.ordering.terms import Terms, valid_on

RECENT_DAYS = 91  # A quarter, so that slow sellers have sales in it too.
_COLUMNS = {"sku": "str", "supplier": "str", "unit_cost": float, "rate": float, "net_price": float}
NO_OFFERS = pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
_TIMES_THE_PRICE = 2
"""A loss leader may cost more than it sells for, but not this many times its highest price."""


def priced_offers(view: View, shard: Shard, terms: Terms, day: date) -> pd.DataFrame:
    """Return the valid offers, each with the highest `net_price` that its product has had."""
    offers = terms.offers[valid_on(terms.offers, day)]
    # Most products have earned their cost lately, so that their older prices need not be read.
    for first in (day - timedelta(RECENT_DAYS), None):
        highest = _highest(view, shard, terms, first, day)
        offers = offers.assign(net_price=highest.reindex(offers.sku).to_numpy(float))
        if not (offers.unit_cost > offers.net_price).any():
            break
    return offers[list(_COLUMNS)].astype(_COLUMNS)


def cost_issues(
    offers: pd.DataFrame, day: date, known: Sequence[QualityIssue]
) -> Iterator[QualityIssue]:
    """Yield an issue for each supplier with such costs, but for those `known` already.

    Where most of its priced products have one, its products without a price are held too.
    """
    is_dear = offers.unit_cost > _TIMES_THE_PRICE * offers.net_price
    share = is_dear.where(offers.net_price.notna()).astype(float).groupby(offers.supplier)
    offers = offers[is_dear | (offers.net_price.isna() & (share.transform("mean") > 0.5))]
    offers = offers.assign(evidence=evidence_of(offers, offers.unit_cost / offers.rate))
    offers = offers[~offers.evidence.isin(evidence_in(known, KIND))]
    for supplier, rows in offers.sort_values("sku").groupby("supplier"):
        if (priced := rows.dropna(subset="net_price")).empty:
            continue
        example = priced.iloc[0]
        finding = (
            f"{supplier} asks far more for {some(rows.sku)} than the shop sells them for: "
            f"{example.sku} costs {example.unit_cost:,.2f} and sells for {example.net_price:,.2f}. "
            "Look for costs in cents, or a missing price_per or currency, and correct offers."
        )
        yield cost_issue(day, supplier, rows, finding)


def _highest(view: View, shard: Shard, terms: Terms, first: date | None, day: date) -> pd.Series:
    products, eve = terms.products.set_index("sku"), day - timedelta(1)
    prices = [products.price]
    for table, last in (("prices", day), ("sales", eve)):
        rows = view.read(table, shard, first=first, last=last, columns=["sku", "price"])
        prices.append(rows.groupby("sku", observed=True).price.max().rename(str))
    highest = pd.concat(prices).groupby(level=0).max()
    return highest.where(highest > 0) / (1 + products.tax_rate.reindex(highest.index).fillna(0))
