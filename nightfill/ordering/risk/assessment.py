"""Each series' stock-out risk tonight, from the distributions of demand and lead time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.history.windows import ratio
from nightfill.ordering import schemas
from nightfill.ordering.explain.exception_rules import unit_margin
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.risk.arrivals import arrival_days, deliveries_of, horizon_days
from nightfill.ordering.risk.run_outs import run_outs
from nightfill.ordering.sourcing.lead_time_learning import LEAD_LEVELS, MEDIAN, SupplierPerformance
from nightfill.ordering.terms import OUTLOOK_DAYS

LATE = int(np.searchsorted(LEAD_LEVELS, 0.9))
"""The level of lead time at which a delivery counts as late, but not freakishly so."""


@dataclass(frozen=True)
class Assessment:
    """The `ASSESSED_SERIES` of a proposal and their `ARRIVALS`, if its lines are ordered."""

    risks: pd.DataFrame
    deliveries: pd.DataFrame


def assess(proposal: Proposal, performance: SupplierPerformance) -> Assessment:
    """Return the risks. A series without a shelf, or whose stock is not known, has none."""
    deliveries, demand, terms = deliveries_of(proposal), proposal.demand, proposal.network.terms
    days = arrival_days(terms, proposal.network.day, deliveries, performance)
    deliveries = deliveries.assign(likely_day=days[:, MEDIAN], late_day=days[:, LATE])
    series = _describe(proposal, deliveries)
    found = run_outs(series, demand, deliveries, days, proposal.supply)

    horizon = series.horizon_days.to_numpy()
    forecast = demand.total_mean(horizon) + proposal.supply.claimed(horizon)
    # A customer who waits does so for about half the days from the stock-out to the next supply.
    waited = ((horizon - found.day + 1) / 2).fillna(1).clip(lower=1)
    cost_share = 1 + series.backorder_share * (terms.costs.waiting_share_per_day * waited - 1)
    risks = series.assign(
        **found.where(series.holds_stock & ~series.stale, axis=0),
        **_under_way(deliveries, series),
        method="distributions",
        forecast=forecast,
        forecast_7_days=demand.total_mean(7),
        forecast_28_days=demand.total_mean(28),
        days_of_cover=ratio(series.stock.clip(lower=0).to_numpy() * horizon, forecast),
        unit_margin=unit_margin(terms, series).fillna(0) * cost_share,
        shortage_cost=series.shortage_cost * cost_share,
    )
    return Assessment(risks[schemas.ASSESSED_SERIES], deliveries[schemas.ARRIVALS])


def _describe(proposal: Proposal, deliveries: pd.DataFrame) -> pd.DataFrame:
    """Return each series with its regular line, its first delivery and its horizon."""
    lines, network = proposal.lines[~proposal.lines.gap], proposal.network
    regular = lines[schemas.RISK_LINE].assign(offer=lines.index).set_axis(lines.row)
    first = deliveries.groupby("row")[["promised_day", "likely_day"]].min().astype(float)
    series = proposal.series.join(regular).join(first.add_prefix("first_"))
    of_predecessors = series.spare.groupby(series.successor_row).sum()
    spare = series.spare + of_predecessors.reindex(series.index, fill_value=0)
    series["starved"] = (network.source >= 0) & (spare.to_numpy()[network.source] <= 0)
    return series.assign(
        stock=series.stock - series.moved_out,
        supplier=series.supplier.fillna(""),
        horizon_days=horizon_days(series, network),
        lead_time_days=series.lead_time_days.fillna(OUTLOOK_DAYS),
        cover_days=series.cover_days.fillna(2 * OUTLOOK_DAYS),
    )


def _under_way(deliveries: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    """Return what is on its way to each series, and how much of it is in time or overdue."""
    units, row = deliveries.outstanding, deliveries.row
    in_time = deliveries.likely_day < series.horizon_days.to_numpy()[row]
    parts = {
        "in_transit": units * ~deliveries.new,
        "ordered_tonight": units * deliveries.new,
        "due_in_time": units * in_time,
        "overdue": units * (deliveries.promised_day < 0),
    }
    sums = pd.DataFrame(parts, dtype=float).groupby(row).sum()
    return sums.reindex(series.index, fill_value=0).round(6)
