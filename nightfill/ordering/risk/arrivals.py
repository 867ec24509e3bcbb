"""When the supply that is under way may come, and how long a series depends on it alone."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.ordering import schemas
from nightfill.ordering.network.topology import Network
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing import lead_time_learning as lead
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.sourcing.lead_time_learning import LEAD_LEVELS, MEDIAN, SupplierPerformance
from nightfill.ordering.terms import OUTLOOK_DAYS, Terms


def deliveries_of(proposal: Proposal) -> pd.DataFrame:
    """Return the open lines, and tonight's lines and moves, which are `new` and have no id.

    What is sent of a replaced product also counts for its successor.
    """
    places, moves = proposal.series.location.array, proposal.moves
    days = dict.fromkeys(["quoted_days", "usual_days"], moves.lead_time_days)
    moves = moves.assign(
        location=places[moves.row.to_numpy(int)],
        supplier=places[moves.donor_row.to_numpy(int)],
        fill_rate=1.0,
        transfer=True,
        **days,
    )
    lines = pd.concat([proposal.lines[proposal.lines.quantity > 0], moves], join="inner")
    tonight = lines.assign(
        order_id="",
        ordered_day=0,
        promised_day=_promised_day(lines),
        outstanding=lines.quantity,
        expected=lines.quantity * lines.fill_rate,
    )
    successors = proposal.series.successor_row.to_numpy()[tonight.row.to_numpy(int)]
    tonight = pd.concat([tonight, tonight.assign(row=successors)[successors >= 0]])
    parts = [proposal.deliveries.assign(new=False), tonight.assign(new=True)]
    return pd.concat(parts, ignore_index=True)[[*schemas.UNDER_WAY, "new"]].astype({"row": int})


def arrival_days(
    terms: Terms, day: date, deliveries: pd.DataFrame, performance: SupplierPerformance
) -> Ints:
    """Return delivery by `LEAD_LEVELS`: the day of its arrival, given that it has not come yet.

    The lead times that have already gone by are ruled out. An order that is d days past even its
    usual day also waits an exponential time with a mean of d: the later, the less it is to be
    counted on. Nothing comes before its promised day, and what misses that day waits for the
    next one on which it can be delivered.
    """
    known = deliveries[["ordered_day", "promised_day", "quoted_days"]].to_numpy(float)
    ordered, promised, quoted = np.hsplit(known, 3)
    leads = performance.lead_days(deliveries.supplier, quoted[:, 0])
    days = np.where(leads > quoted, np.maximum(ordered + leads, promised), promised)
    gone_by = ((days < 0) * lead.LEAD_WEIGHTS).sum(axis=1, keepdims=True)
    band = np.searchsorted(lead.LEAD_EDGES[1:-1], (gone_by + (1 - gone_by) * LEAD_LEVELS).round(9))
    further_wait = np.rint(days[:, [MEDIAN]].clip(max=0) * np.log(1 - LEAD_LEVELS))
    ready = np.maximum(np.take_along_axis(days, band, axis=1), further_wait).astype(int)
    longest = min(ready.max(initial=0), lead.LONGEST_LEAD_DAYS)
    calendar = DeliveryCalendar(terms, day, deliveries, longest)
    delivered = np.column_stack([calendar.arrival(days, np.zeros_like(days)) for days in ready.T])
    return np.asarray(np.where(ready > promised, np.maximum(delivered, ready), ready))


def horizon_days(series: pd.DataFrame, network: Network) -> Ints:
    """Return the days until each series' next order or transfer can be there.

    Tonight's order may be late, so its slowest lead time counts, but only until the order after
    it is due: what that one brings is not decided yet. A location that is `starved` waits until
    its source's next delivery can reach it.
    """
    slowest = np.maximum(series.lead_time_days, _promised_day(series) + _delay(series, "slowest"))
    tonight = series.order_in_days == 0
    days = np.minimum(slowest, series.cover_days).where(tonight, series.lead_time_days)
    horizon: Ints = days.fillna(OUTLOOK_DAYS).clip(lower=1).to_numpy(int)
    restocked = series.first_likely_day.fillna(series.lead_time_days).fillna(OUTLOOK_DAYS)
    day = restocked.to_numpy(int)
    for _ in network.tiers():
        day = np.where(series.starved, network.reach(day[network.source]), day)
    return np.where(series.starved, np.maximum(horizon, day), horizon)


def _promised_day(lines: pd.DataFrame) -> pd.Series:
    return lines.lead_time_days - _delay(lines, "usual")


def _delay(lines: pd.DataFrame, how: str) -> pd.Series:
    return (lines[f"{how}_days"] - lines.quoted_days).clip(lower=0)
