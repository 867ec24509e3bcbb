"""The night's results as tables: the order lines, and a decision for every series."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.history.series import KEY
from nightfill.ordering.joint.joint_replenishment import BASKET_FIGURES
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.evidence import EVIDENCE
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import OUTLOOK_DAYS

ORDER_COLUMNS = [
    "supplier", *KEY, "quantity", "packs", "unit_cost", "value", "expected_on", "supplier_sku",
    "currency", "supplier_unit_cost", "price_per", "pack_size", "min_quantity",
]  # fmt: skip
DECISION_COLUMNS = [
    *KEY, "name", "category", "supplier", "quantity", "packs", "unit_cost", "value", "expected_on",
    "pack_size", "min_quantity", "gap_supplier", "gap_quantity", "on_hand", "reserved",
    "sold_since_count", "received_since_count", "predecessor_stock", "on_order", "position",
    "lead_time_days", "cover_days", "forecast", "safety_stock", "lost_before_arrival",
    "ideal_quantity", "min_stock", "max_stock", "service_level", "shortage_cost", "gain", "rules",
    "reason", "source", "transfer_quantity", "transfer_wanted", "moved_in", "moved_out", "sent",
    "spare", "committed", "downstream_stock", "stuck_stock", *EVIDENCE, "weekly_sales",
    "routine_quantity", "guard_limit", "guard_cut",
]  # fmt: skip
TRANSFER_COLUMNS = [
    "source", "location", "sku", "quantity", "expected_on", "inner_pack", "unit_cost", "value",
    "kind", "gain",
]  # fmt: skip


def priced(lines: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return lines with the figures that follow from their quantity, as an order states them."""
    return lines.assign(
        packs=np.rint(lines.quantity / lines.pack_size),
        value=(lines.quantity * lines.unit_cost).round(6),
        supplier_unit_cost=(lines.unit_cost / lines.rate).round(6),
        expected_on=dates(day, lines.lead_time_days),
    )


def order_lines(lines: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return the lines that are ordered."""
    return priced(lines[(lines.quantity > 0) & ~lines.transfer], day)[ORDER_COLUMNS]


def transfer_lines(proposal: Proposal, day: date) -> pd.DataFrame:
    """Return the transfers and the moves between stores. The index is the receiving series."""
    lines, moves = proposal.lines[proposal.lines.transfer].set_index("row"), proposal.moves
    moved = lines.loc[moves.row].assign(
        supplier=proposal.series.location.array.take(moves.donor_row),
        quantity=moves.quantity.to_numpy(),
        gain=moves.gain.to_numpy(),
        kind="move",
    )
    both = pd.concat([lines[lines.quantity > 0].assign(kind="supply"), moved])
    names = {"supplier": "source", "pack_size": "inner_pack"}
    return priced(both, day).rename(columns=names)[TRANSFER_COLUMNS].round({"gain": 6})


def by_series(series: pd.DataFrame, lines: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return each series with its regular line and its gap line, if it has them."""
    lines = priced(lines, day).assign(**lines.reindex(columns=BASKET_FIGURES))
    regular = lines[~lines.gap].set_index("row")
    gap = lines[lines.gap].set_index("row")
    cuts = lines.groupby("row")[["guard_cut", "proposed"]].sum().reindex(series.index, fill_value=0)
    gap = gap[["supplier", "quantity", "proposed", "expected_on", "unit_cost"]].add_prefix("gap_")
    rows = series.join(regular[regular.columns.difference(series.columns)]).join(gap).copy()
    offered = rows.supplier.notna()
    position = rows.position.fillna(rows.stock + rows.on_order)
    return rows.assign(
        position=position,
        on_order=(position - rows.stock).round(9),
        need=rows.need.fillna((rows.min_stock - position).clip(lower=0)).fillna(0),
        forecast=rows.forecast.fillna(rows.outlook),
        cover_days=rows.forecast_days.fillna(OUTLOOK_DAYS),
        min_position=regular.min_stock.reindex(rows.index).fillna(rows.min_stock),
        transfer=rows.transfer.fillna(False).astype(bool),
        next_order_on=dates(day, rows.order_in_days),
        for_inner_pack=rows.for_inner_pack.eq(True),
        priced=rows.priced.fillna(True).astype(bool),
        ended=rows.ended.fillna(rows.ends_in_days <= 0).astype(bool),
        guard_cut=cuts.guard_cut,
        unguarded=cuts.proposed + cuts.guard_cut,
        guarded=cuts.proposed,
        guard_limit=rows.guard_limit.where(np.isfinite(rows.guard_limit)),
        rules=rows.rules.fillna(0).astype(int)
        | Rule.GUARD.where(cuts.guard_cut > 0)
        | np.where(rows.holds_stock, Rule.NO_OFFER.where(~offered), Rule.DRAWS_ON_SOURCE.value),
        **rows[["supplier", "gap_supplier"]].fillna(""),
        **rows[["quantity", "packs", "value", "gain", "gap_quantity", "gap_proposed"]].fillna(0.0),
    )


def published(rows: pd.DataFrame, reasons: pd.Series) -> pd.DataFrame:
    """Return the rows of `decisions.parquet`."""
    names = {
        flags: ",".join(str(rule.name).lower() for rule in Rule(int(flags)))
        for flags in rows.rules.unique()
    }
    # Without a margin, the policy's figure only ranks the line. It is no cost to quote.
    rows = rows.assign(
        shortage_cost=rows.shortage_cost.where(rows.priced),
        transfer_quantity=rows.quantity.where(rows.transfer, 0),
        transfer_wanted=rows.proposed.where(rows.transfer, 0),
        supplier=rows.supplier.mask(rows.transfer, ""),
        **rows[["quantity", "packs", "value"]].mask(rows.transfer, 0),
    )
    table = rows.assign(rules=rows.rules.map(names).astype("str"), reason=reasons)[DECISION_COLUMNS]
    numbers = table.select_dtypes("number").columns
    return table.assign(**table[numbers].astype(float).round(6))


def dates(day: date, days: pd.Series) -> pd.Series:
    """Return the dates so many days after `day`."""
    return (pd.Timestamp(day) + pd.to_timedelta(days, unit="D")).astype("datetime64[s]")
