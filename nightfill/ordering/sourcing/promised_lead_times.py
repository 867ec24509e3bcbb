"""The lead time that was promised for each past line, which need not be today's quote."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.ordering.terms import Terms, days_until

WEEKEND_DAYS = 2  # A date that only moves past a weekend is the same promise.
_OFFER = ["sku", "supplier", "quoted_days"]


def expired_quotes(terms: Terms, day: date, purchases: pd.DataFrame) -> pd.Series:
    """Return the lead time of the expired offer under which each line was ordered, if one is."""
    offers = terms.offers[days_until(terms.offers.valid_to, day) < 0]
    if offers.empty or purchases.empty:
        return pd.Series(np.nan, purchases.index)
    offers = offers[["sku", "supplier", "location", "lead_time_days"]].assign(
        first_day=days_until(offers.valid_from, day), last_day=days_until(offers.valid_to, day)
    )
    offers = offers.sort_values(["last_day", "lead_time_days"])
    lines = purchases[["sku", "supplier", "location", "ordered_day"]].sort_values("ordered_day")

    def among(offers: pd.DataFrame, by: list[str]) -> pd.Series:
        dates = {"left_on": "ordered_day", "right_on": "last_day", "direction": "forward"}
        pairs = pd.merge_asof(lines, offers, by=by, **dates).set_axis(lines.index)
        return pairs.lead_time_days.mask(pairs.first_day > pairs.ordered_day)

    general = among(offers[offers.location == ""], ["sku", "supplier"])
    return among(offers, ["sku", "supplier", "location"]).fillna(general).reindex(purchases.index)


def reference_days(lines: pd.DataFrame) -> pd.DataFrame:
    """Return the days against which each line's `days` can be judged, `by_date` and `by_quote`.

    The first is its `promised_days`, or NaN without any. They come from its expected date, which
    is not always the supplier's word. Where they differ from the `quoted_days`:

    - They may allow for how far the product's deliveries had missed the quote, as nightfill's own
      dates do. So much of the difference is no promise.
    - Fewer days may be the buyer's wish, so the line is late only beyond the quote.

    `by_quote` takes a line that came sooner than today's quote to have been promised sooner, down
    to the product's median days. A quote that has risen is then believed.

    `changes` is 1 where the promise differs from that of the product's order before, and -1 where
    it is the same. A day or two is the same, unless the date was met to the day.
    """
    lines = lines.sort_values(["ordered_day", "promised_days", "days"])
    quote, promise, days = lines.quoted_days, lines.promised_days, lines.days.where(lines.arrived)
    offer, at_least = lines.groupby(_OFFER, sort=False).ngroup(), np.minimum(lines.days, quote)

    def so_far(miss: pd.Series) -> pd.Series:
        return miss.fillna(0).clip(lower=0).groupby(offer).cummax()

    late = so_far((days - quote).where(promise <= quote))
    early = so_far((quote - days).where(promise >= quote))
    unpadded = quote.clip(promise - late, promise + early).where(promise.notna())
    usual = np.fmin(days.groupby(offer).transform("median"), quote)

    step = promise.groupby(offer).diff().abs().where(lines.ordered_day.groupby(offer).diff() > 0)
    has_changed = step > np.where(days == promise, 0, WEEKEND_DAYS)
    return pd.DataFrame(
        {
            "by_date": np.maximum(unpadded, at_least),
            "by_quote": np.maximum(usual, at_least),
            "changes": (2 * has_changed - 1).where(step.notna(), 0),
        }
    )
