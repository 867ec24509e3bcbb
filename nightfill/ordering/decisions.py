"""The night's results as tables: the order lines, and a decision for every series."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering import schemas
from nightfill.ordering.explain import exception_rules
from nightfill.ordering.explain.late_sales_orders import of_sales_orders
from nightfill.ordering.explain.reasons import reasons, transfer_reasons
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.network.pooling import reached_by
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.evidence import with_evidence
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.terms import OUTLOOK_DAYS, dates


def _with_order_figures(lines: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return lines with the figures that follow from their quantity, as an order states them."""
    return lines.assign(
        packs=np.rint(lines.quantity / lines.pack_size),
        value=(lines.quantity * lines.unit_cost).round(6),
        supplier_unit_cost=(lines.unit_cost / lines.rate).round(6),
        expected_on=dates(day, lines.lead_time_days),
    )


def order_lines(lines: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return the lines that are ordered."""
    return _with_order_figures(lines[(lines.quantity > 0) & ~lines.transfer], day)[schemas.ORDERS]


def transfer_lines(proposal: Proposal, day: date) -> pd.DataFrame:
    """Return the transfers and the moves between stores. The index is the receiving series."""
    lines, moves = proposal.lines[proposal.lines.transfer].set_index("row"), proposal.moves
    moved = lines.loc[moves.row].assign(
        supplier=proposal.series.location.array.take(moves.donor_row),
        quantity=moves.quantity.to_numpy(),
        gain=moves.gain.to_numpy(),
        lead_time_days=moves.lead_time_days.to_numpy(),
        kind=np.where(proposal.network.source[moves.row] == moves.donor_row, "supply", "move"),
    )
    both = pd.concat([lines[lines.quantity > 0].assign(kind="supply"), moved])
    names = {"supplier": "source", "pack_size": "inner_pack"}
    both = _with_order_figures(both, day).rename(columns=names)
    return both[schemas.TRANSFER_LINES].round({"gain": 6})


def by_series(proposal: Proposal, ordered: Proposal | None = None) -> pd.DataFrame:
    """Return the `SERIES_DECISIONS`: each series with its regular line and its gap line.

    What comes in and goes out is that of `ordered`, where buyers have changed the proposal.
    """
    ordered = ordered or proposal
    series, day = ordered.series.assign(**_incoming(ordered)), proposal.network.day
    lines = _with_order_figures(proposal.lines, day)
    regular, gap = lines[~lines.gap].set_index("row"), lines[lines.gap].set_index("row")
    cuts = lines.groupby("row")[["guard_cut", "proposed"]].sum().reindex(series.index, fill_value=0)
    gap = gap[["supplier", "quantity", "proposed", "expected_on", "unit_cost"]].add_prefix("gap_")
    rows = series.join(regular[regular.columns.difference(series.columns)]).join(gap).copy()
    offered = rows.supplier.notna()
    supply, outlook = proposal.supply, np.full(len(series), OUTLOOK_DAYS)
    booked = rows.booked.fillna(pd.Series(supply.booked(outlook)))
    expiring = rows.expiring.fillna(pd.Series(supply.expiring(outlook)))
    position = rows.position.fillna(rows.stock + rows.on_order - booked - expiring)
    rows = rows.assign(
        position=position,
        booked=booked,
        booked_later=(supply.booked(np.full(len(series), NEVER)) - booked).round(9),
        expiring=expiring,
        on_order=(position + booked + expiring - rows.stock).round(9),
        need=rows.need.fillna((rows.min_stock - position).clip(lower=0)).fillna(0),
        forecast=rows.forecast.fillna(rows.outlook),
        cover_days=rows.forecast_days.fillna(OUTLOOK_DAYS),
        min_position=regular.min_stock.reindex(rows.index).fillna(rows.min_stock),
        cleared=proposal.network.terms.is_cleared(series),
        fate=np.where(rows.replaced, "replaced", "discontinued"),
        next_order_on=dates(day, rows.order_in_days),
        priced=rows.priced.fillna(True).astype(bool),
        ended=rows.ended.fillna(rows.ends_in_days <= 0).astype(bool),
        guard_cut=cuts.guard_cut,
        unguarded=cuts.proposed + cuts.guard_cut,
        guarded=cuts.proposed,
        guard_limit=rows.guard_limit.where(np.isfinite(rows.guard_limit)),
        rule_flags=rows.rule_flags.fillna(0).astype(int)
        | Rule.GUARD.where(cuts.guard_cut > 0)
        | np.where(rows.holds_stock, Rule.NO_OFFER.where(~offered), Rule.DRAWS_ON_SOURCE.value),
        **rows[["transfer", "for_inner_pack", "clearance"]].eq(True),
        **rows[["supplier", "passed_over", "gap_supplier"]].fillna(""),
        **rows[["quantity", "packs", "value", "gain", "gap_quantity", "gap_proposed"]].fillna(0.0),
    )
    rows = rows.assign(**_part_in_source(rows, proposal))
    return with_evidence(rows, proposal.network, proposal.sales)[schemas.SERIES_DECISIONS]


def _incoming(proposal: Proposal) -> dict[str, Floats]:
    """Return the units and the value of all the lines and moves that go to each series."""
    lines, moves = proposal.lines, proposal.moves
    costs = proposal.series.stock_cost.to_numpy()[moves.row.to_numpy(int)]
    rows, units = np.r_[lines.row, moves.row].astype(int), np.r_[lines.quantity, moves.quantity]
    sums = {"incoming": units, "incoming_value": units * np.r_[lines.unit_cost, costs]}
    count = len(proposal.series)
    return {name: np.bincount(rows, each, count).astype(float) for name, each in sums.items()}


def _part_in_source(rows: pd.DataFrame, proposal: Proposal) -> dict[str, Floats]:
    """Return the days and the units with which each series counts in its source's forecast."""
    network = proposal.network
    if not network.supplies.any():
        return dict.fromkeys(["source_days", "source_forecast"], np.full(len(rows), np.nan))
    days = reached_by(network, rows.cover_days.to_numpy(int)[network.source], rows.ends_in_days)
    counts = np.where(network.source >= 0, rows.max_stock != 0, np.nan)
    return {
        "source_days": days.astype(float) * counts,
        "source_forecast": proposal.demand.total_mean(days) * counts,
    }


def _published(rows: pd.DataFrame, why: pd.Series) -> pd.DataFrame:
    """Return the rows of `decisions.parquet`."""
    names = {
        flags: ",".join(str(rule.name).lower() for rule in Rule(int(flags)))
        for flags in rows.rule_flags.unique()
    }
    # Without a margin, the policy's figure only ranks the line. It is no cost to quote.
    rows = rows.assign(
        shortage_cost=rows.shortage_cost.where(rows.priced),
        transfer_quantity=rows.quantity.where(rows.transfer, 0),
        transfer_wanted=rows.proposed.where(rows.transfer, 0),
        landed_cost=landed_cost(rows),
        rules=rows.rule_flags.map(names).astype("str"),
        reason=why,
        supplier=rows.supplier.mask(rows.transfer, ""),
        **rows[["quantity", "packs", "value"]].mask(rows.transfer, 0),
    )
    table = rows[schemas.DECISIONS]
    return table.assign(**table.select_dtypes("number").astype(float).round(6))


def results_of(
    proposal: Proposal, rows: pd.DataFrame, open_lines: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Return each table by the name of its file. `rows` are the proposal's `SERIES_DECISIONS`."""
    terms, day = proposal.network.terms, proposal.network.day
    why, transfers = reasons(rows, day), transfer_lines(proposal, day)
    overdue = exception_rules.of_purchases(day, open_lines)
    late, unloadable = of_sales_orders(proposal, rows), exception_rules.of_sizes(terms, day, rows)
    return {
        "orders": order_lines(proposal.lines, day),
        "transfers": transfers.assign(reason=transfer_reasons(transfers, why)),
        "decisions": _published(rows, why),
        "exceptions": pd.concat(
            [exception_rules.of_series(terms, rows), overdue, late, unloadable]
        ),
    }
