"""Lead-time learning: each supplier's lead time distribution and fill rate, from past orders."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.history.series import KEY
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.sourcing.promised_lead_times import expired_quotes, reference_days
from nightfill.ordering.terms import Terms, days_until, look_up

LEAD_EDGES = np.array([0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.96, 0.99, 1])
LEAD_LEVELS = (LEAD_EDGES[1:] + LEAD_EDGES[:-1]) / 2
LEAD_WEIGHTS = np.diff(LEAD_EDGES)
"""A lead time is kept as one quantile for each interval of probability, weighted by its width."""
MEDIAN = 2  # The position of 0.5 in `LEAD_LEVELS`.
HALF_LIFE_DAYS = 365  # Suppliers change, but last year's busy season should still count.
DRIFT = 0.5
"""How much a supplier's lead time may shift, as a share of how much it has varied."""
LONGEST_LEAD_DAYS = 730  # Bounds the calendars that a wild ratio could ask for.
LOWEST_FILL_RATE = 0.5
"""However short a supplier has been, an order is at most doubled."""
SPENDING_DAYS = 31
"""No budget's period is longer."""
SCORED_DAYS = 365  # Of the scorecards.

_ORDER = ["supplier", "ordered_day"]
_KEYS = {
    "lead_times": [*_ORDER, "by_date", "by_quote", "days", "arrived", "due"],
    "receipts": _ORDER,
    "spending": [*_ORDER, "location", "category", "deposit_share"],
    "scores": ["supplier"],
}
_SUMS = {
    "lead_times": ["lines", "changes"],
    "receipts": ["lines", "delivered"],
    "spending": ["value"],
    "scores": ["lines_due", "punctual", "closed", "complete", "timed", "days_taken", "days_quoted"],
}
_KINDS = {"supplier": "str", "location": "str", "category": "str", "arrived": bool, "due": bool}


def _nothing(table: str) -> pd.DataFrame:
    kinds = {name: _KINDS.get(name, float) for name in (*_KEYS[table], *_SUMS[table])}
    return pd.DataFrame(columns=list(kinds)).astype(kinds)


@dataclass(frozen=True)
class SupplierPerformance:
    """What has been learned of the suppliers. One without a history keeps its quoted lead time."""

    ratios: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=LEAD_LEVELS))
    """Of the actual lead time to the quoted one: supplier by `LEAD_LEVELS`."""
    fill_rates: pd.Series = field(default_factory=partial(pd.Series, dtype=float))
    spending: pd.DataFrame = field(default_factory=partial(_nothing, "spending"))
    scores: pd.DataFrame = field(default_factory=partial(_nothing, "scores"))

    def lead_days(self, suppliers: pd.Series, quoted_days: Floats) -> Ints:
        """Return lead times at `LEAD_LEVELS`, a row for each supplier and quote given."""
        ratios = self.ratios.reindex(suppliers, fill_value=1.0).to_numpy(float)
        days: Floats = np.rint(ratios * (quoted_days[:, None] + 1) - 1)
        return days.clip(0, LONGEST_LEAD_DAYS).astype(int)

    def fill_rate(self, suppliers: pd.Series) -> Floats:
        """Return the share of an order that each supplier delivers."""
        return np.asarray(self.fill_rates.reindex(suppliers, fill_value=1.0), float)


@dataclass(frozen=True)
class DeliveryHistory:
    """Counts and sums over purchase lines. Those of shards add up to the shop's."""

    lead_times: pd.DataFrame = field(default_factory=partial(_nothing, "lead_times"))
    """The `lines` that took so many `days` if `arrived`, or else at least so many, `due` or not.
    The other columns are those of `reference_days`."""
    receipts: pd.DataFrame = field(default_factory=partial(_nothing, "receipts"))
    """Closed `lines`, and their `delivered` shares in total."""
    spending: pd.DataFrame = field(default_factory=partial(_nothing, "spending"))
    """The `value` ordered in the last `SPENDING_DAYS`."""
    scores: pd.DataFrame = field(default_factory=partial(_nothing, "scores"))
    """The counts behind the scorecards."""

    def __add__(self, other: "DeliveryHistory") -> "DeliveryHistory":
        tables = {name: pd.concat([getattr(self, name), getattr(other, name)]) for name in _KEYS}
        return DeliveryHistory(**{name: _summed(rows, name) for name, rows in tables.items()})

    def performance(self, quote_weight: float) -> SupplierPerformance:
        """Return what the history shows. The quote is a prior worth `quote_weight` orders."""
        return SupplierPerformance(
            self._ratios(quote_weight), self._fill_rates(quote_weight), self.spending, self.scores
        )

    def _fill_rates(self, quote_weight: float) -> pd.Series:
        orders = self.receipts.assign(weight=_recency(self.receipts))
        orders["missing"] = orders.weight * (1 - orders.delivered / orders.lines)
        totals = orders.groupby("supplier")[["weight", "missing"]].sum()
        rates = (1 - totals.missing / (totals.weight + quote_weight)).round(3)
        return rates.clip(lower=LOWEST_FILL_RATE)

    def _ratios(self, quote_weight: float) -> pd.DataFrame:
        seen = self.lead_times
        if seen.empty:
            return pd.DataFrame(columns=LEAD_LEVELS, dtype=float)
        # The lines of one order travel together, so together they count as one observation.
        weight = _recency(seen) * seen.lines / seen.groupby(_ORDER).lines.transform("sum")
        ratio = (seen.days + 1) / (_promised_days(seen) + 1)
        # An order that is not due yet may have been placed for a later date, so its wait counts
        # only up to the slowest seen. Leaving it out would bias the estimate to quick orders.
        slowest = ratio.where(seen.due, 1).groupby(seen.supplier).transform("max").clip(lower=1)
        observed = seen.assign(ratio=np.minimum(ratio, slowest), weight=weight)
        quotes = seen[["supplier"]].drop_duplicates()
        quotes = quotes.assign(ratio=1.0, weight=quote_weight, arrived=True)
        quantiles = ratio_quantiles(pd.concat([observed[quotes.columns], quotes]), LEAD_LEVELS)
        return quantiles + _unseen_tail(observed, quantiles.iloc[:, MEDIAN])


def _promised_days(seen: pd.DataFrame) -> pd.Series:
    """Return the days against which each row of `DeliveryHistory.lead_times` is judged."""
    # Unless most orders repeat the days promised, dates are set one by one or on arrival.
    is_quote = seen.groupby("supplier").changes.transform("sum") < 0
    # A line whose own promise is not known had that of the slowest that it travelled with.
    together = seen.groupby([*_ORDER, "days"]).by_quote.transform("max")
    by_quote = np.maximum(seen.by_quote, np.minimum(together, seen.days))
    return seen.by_date.where(is_quote).fillna(by_quote)


def ratio_quantiles(observations: pd.DataFrame, levels: Floats) -> pd.DataFrame:
    """Return Kaplan-Meier quantiles of each supplier's `ratio` of actual to quoted lead time.

    P(ratio > x) = product over r <= x of (1 - weight arrived at r / weight still under way at r)

    An order that has not `arrived` only says that its ratio will be at least so high. Where the
    slowest order is such a one, the quantiles stop at its ratio so far.
    """
    weights = observations.assign(done=observations.weight * observations.arrived)
    steps = weights.groupby(["supplier", "ratio"], as_index=False)[["weight", "done"]].sum()
    under_way = steps[::-1].groupby("supplier").weight.cumsum()
    later = (1 - steps.done / under_way).groupby(steps.supplier).cumprod()
    later = later.where(steps.supplier.duplicated(keep="last"), 0).round(9)
    return pd.DataFrame(
        {level: steps[later <= 1 - level].groupby("supplier").ratio.min() for level in levels}
    )


def _unseen_tail(observed: pd.DataFrame, medians: pd.Series) -> pd.DataFrame:
    """Return how far the top quantiles lie beyond what was observed.

    After n orders, the next is slower than all of them with chance 1 / (n + 1). That tail is taken
    to be exponential, with the mean distance from the median as its scale. Suppliers also change,
    which no number of past orders shows, so all quantiles above the median get a further
    exponential tail of `DRIFT` times that scale. One that has always been on time gets neither.
    """
    distance = (observed.ratio - observed.supplier.map(medians)).abs()
    # An order still under way has only shown its distance if it is already slower than most.
    known = observed.arrived | (observed.ratio > observed.supplier.map(medians))
    sums = observed.assign(distance=distance * observed.weight)[known].groupby("supplier")
    sums = sums[["weight", "distance"]].sum().reindex(medians.index, fill_value=0)
    orders = sums.weight + 1
    beyond = -np.log(np.outer(orders, 1 - LEAD_LEVELS)).clip(max=0)
    beyond -= DRIFT * np.log(2 * (1 - LEAD_LEVELS)).clip(max=0)
    return pd.DataFrame(beyond, medians.index, LEAD_LEVELS).mul(sums.distance / orders, axis=0)


def observe(terms: Terms, day: date, purchases: pd.DataFrame) -> DeliveryHistory:
    """Return the delivery history of some `PURCHASE_LINES`."""
    arrived = purchases.received_day.notna() & (purchases.received > 0)
    waiting = ~arrived & (purchases.outstanding > 0) & ~purchases.lapsed
    expired = expired_quotes(terms, day, purchases)
    lines = purchases.assign(
        quoted_days=expired.fillna(purchases.quoted_days),
        lines=1,
        delivered=purchases.delivered_share,
        arrived=arrived,
        due=arrived | (purchases.due_day < 0),
    )
    elapsed = lines.received_day.where(arrived, 0) - lines.ordered_day
    days = _days_at_work(terms, day, lines, elapsed)
    promised_days = _days_at_work(terms, day, lines, lines.promised_days).fillna(expired)
    timed = lines.assign(days=days, promised_days=promised_days)[(arrived | waiting) & (days >= 0)]
    timed = timed.join(reference_days(timed))
    timed.loc[~timed.due, "by_date"] = timed.quoted_days
    closed = lines.dropna(subset="delivered")
    spent = spending_on(terms, purchases)
    scores = _scores(lines.assign(days=days))
    return DeliveryHistory(_summed(timed, "lead_times"), _summed(closed, "receipts"), spent, scores)


def _scores(lines: pd.DataFrame) -> pd.DataFrame:
    lines = lines[lines.ordered_day >= -SCORED_DAYS]
    has_date = lines.promised_days.notna() | (lines.quoted_days > 0)
    timed = has_date & lines.arrived & (lines.days >= 0)
    counts = {
        "lines_due": has_date & (lines.arrived | ((lines.outstanding > 0) & (lines.due_day < 0))),
        "punctual": has_date & lines.arrived & (lines.received_day <= lines.due_day),
        "closed": lines.delivered.notna(),
        "complete": lines.delivered >= 1,
        "timed": timed,
        "days_taken": lines.days * timed,
        "days_quoted": lines.quoted_days * timed,
    }
    return _summed(pd.DataFrame(counts).astype(float).assign(supplier=lines.supplier), "scores")


def spending_on(terms: Terms, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the `DeliveryHistory.spending` of some purchase lines."""
    recent = lines.loc[lines.ordered_day >= -SPENDING_DAYS, [*_ORDER, *KEY, "value"]]
    recent = recent.assign(
        category=look_up(terms.products, recent.sku).category.fillna(""),
        deposit_share=look_up(terms.suppliers, recent.supplier).deposit_share.fillna(0),
    )
    return _summed(recent, "spending")


def _days_at_work(terms: Terms, day: date, purchases: pd.DataFrame, days: pd.Series) -> pd.Series:
    """Return some days from each line's order, less closures and waits for a delivery day."""
    known = days.fillna(0)
    known -= _days_closed(terms, day, purchases, known)
    return (known - _days_waited(terms, day, purchases, known)).where(days.notna())


def _days_closed(terms: Terms, day: date, purchases: pd.DataFrame, days: pd.Series) -> Floats:
    """Return the days of each line's wait on which its supplier was closed: those are no delay."""
    closures = terms.closures[terms.closures.supplier != ""]
    if closures.empty:
        return np.zeros(len(purchases))
    spans = closures[["supplier", "location"]].assign(
        before=days_until(closures.starts_on, day) - 1, until=days_until(closures.ends_on, day)
    )
    waits = purchases[["supplier", "location", "ordered_day"]].assign(
        end=purchases.ordered_day + days, row=np.arange(len(purchases))
    )
    waits = waits[waits.supplier.isin(spans.supplier)]
    pairs = waits.merge(spans, on="supplier", how="inner", suffixes=("", "_closed"))
    pairs = pairs[(pairs.location_closed == "") | (pairs.location_closed == pairs.location)]
    overlap = np.minimum(pairs.end, pairs.until) - np.maximum(pairs.ordered_day, pairs.before)
    return np.bincount(pairs.row, overlap.clip(lower=0), len(purchases)).astype(float)


def _days_waited(terms: Terms, day: date, purchases: pd.DataFrame, days: pd.Series) -> pd.Series:
    """Return the days beyond each line's quote that went on waiting for a delivery day.

    The calendar adds that wait to every order, so as lateness it would count twice.
    """
    ready = ((purchases.ordered_day + purchases.quoted_days) % 7).to_numpy(int)
    any_week = DeliveryCalendar(replace(terms, closures=terms.closures[:0]), day, purchases, 0)
    wait = any_week.arrival(ready, np.zeros_like(ready)) - ready
    return (days - purchases.quoted_days).clip(0, wait)


def _summed(rows: pd.DataFrame, table: str) -> pd.DataFrame:
    return rows.groupby(_KEYS[table], as_index=False, dropna=False)[_SUMS[table]].sum().round(6)


def _recency(rows: pd.DataFrame) -> pd.Series:
    return 0.5 ** (-rows.ordered_day / HALF_LIFE_DAYS)
