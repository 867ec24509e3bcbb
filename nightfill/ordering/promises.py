"""The lead time that was promised for each past line, which need not be today's quote."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.ordering.terms import Terms, days_until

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


def yardsticks(lines: pd.DataFrame) -> pd.Series:
    """Return the days against which each line's `days` are judged.

    That is its `promised_days`, which come from its expected date. Such a date is not always the
    supplier's word, so where it differs from the `quoted_days`:

    - It may allow for how far the product's deliveries had missed the quote, as nightfill's own
      dates do. So much of the difference is no promise.
    - Dates that differ from line to line and are always met were entered afterwards.
    - An earlier one may be the buyer's wish, so the line is late only beyond the quote.

    A line without a date is taken to have been promised for the product's median days, if those
    are fewer than the quote. A quote that has risen is then believed.
    """
    lines = lines.sort_values(["ordered_day", "promised_days", "days"])
    quote, promise, days = lines.quoted_days, lines.promised_days, lines.days.where(lines.arrived)
    offer = lines.groupby(_OFFER, sort=False).ngroup()

    def so_far(miss: pd.Series) -> pd.Series:
        return miss.fillna(0).clip(lower=0).groupby(offer).cummax()

    late = so_far((days - quote).where(promise <= quote))
    early = so_far((quote - days).where(promise >= quote))
    unpadded = quote.clip(promise - late, promise + early).where(promise.notna())

    changes = (promise.groupby(offer).diff().abs() > 0).groupby(offer).transform("mean")
    is_missed = ((days - promise).abs() > 0).groupby(offer).transform("any")
    unpadded = unpadded.mask((changes > 0.5) & ~is_missed & promise.notna(), quote)

    promised = unpadded.fillna(np.fmin(days.groupby(offer).transform("median"), quote))
    return np.maximum(promised, np.minimum(lines.days, quote))
