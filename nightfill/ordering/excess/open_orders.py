"""Open purchase lines to cancel, cut or postpone."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering.excess.need import Need, unit_figures
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import Offers

LEAST_DELAY_DAYS = 28  # A shorter delay is not worth asking a supplier for.


def excess_orders(
    proposal: Proposal, series: pd.DataFrame, need: Need, lasting: Floats
) -> pd.DataFrame:
    """Return the lines that are worth changing, given the stock that will not expire.

    Each line is judged from its own arrival, after the stock and what is kept of earlier lines:

        needed = what sells by the horizon + all that is booked + safety stock - supply ahead
    """
    terms, coming = proposal.network.terms, proposal.deliveries
    # What a replaced product will not sell itself has a row at its successor, and is judged there.
    coming = coming[(coming.superseded_share == 0) & (coming.outstanding > 0)]
    coming = coming.sort_values(["due_day", "order_id", "supplier", "outstanding"])
    own = series.drop(columns=["sku", "location", "unit_cost"]).set_index("row")
    lines = coming.join(own, on="row").reset_index(drop=True)
    of_series = series.iloc[lines.row].reset_index(drop=True)
    lines = lines.assign(sku=lines.ordered_sku, inherited=lines.ordered_sku != of_series.sku)
    unit_cost = lines.unit_cost.where(lines.unit_cost > 0, of_series.unit_cost)
    lines = unit_figures(lines, unit_cost, terms.costs)
    due, need = lines.due_day.to_numpy(int), need.take(lines.row.to_numpy(int))
    ends = np.minimum(lines.selling_days, due + lines.shelf_life_days).to_numpy(int)
    horizon = np.maximum(lines.horizon_days, due + terms.ordering.excess_days).to_numpy(int)
    is_too_late = (lines.ends_in_days <= due).to_numpy()
    ends = np.where(is_too_late, due, ends)
    horizon = np.minimum(horizon, ends)
    keep = (need.sells(horizon) + lines.buffer.to_numpy()) * ~is_too_late + need.booked()
    lines = lines.assign(horizon_days=horizon, ends=ends, is_too_late=is_too_late)
    lines = lines.assign(offer=_offer_of(proposal, lines))
    lines = _with_cuts(lines, proposal.offers, keep, lasting)

    asked = np.flatnonzero(lines.judged & ~lines.transfer & (lines.expected > 0))
    lines, need = lines.iloc[asked].reset_index(drop=True), need.take(asked)
    cuts = _cuts(lines, need, proposal.offers, terms.costs.write_off_days)
    options = pd.concat([cuts, _delays(lines, need)]).query("gain > 0")
    best = options.sort_values("gain", ascending=False, kind="stable")
    return best[~best.index.duplicated()].assign(kind="open_order")


def _offer_of(proposal: Proposal, lines: pd.DataFrame) -> Ints:
    """Return the position of each line's offer, or -1."""
    same = ["row", "sku", "supplier"]
    offers = proposal.offers.table[same].reset_index(names="offer").drop_duplicates(same)
    return np.asarray(lines[same].merge(offers, how="left").offer.fillna(-1), int)


def _with_cuts(lines: pd.DataFrame, offers: Offers, keep: Floats, stock: Floats) -> pd.DataFrame:
    """Add the supply `ahead` of each line, and the part that is `kept`, in whole packs."""
    rows, offer, supply = lines.row.to_numpy(int), lines.offer.to_numpy(), stock.copy()
    units, expected = lines.outstanding.to_numpy(float), lines.expected.to_numpy(float)
    fill_rate, is_fixed = (expected / units).clip(1e-9), lines.transfer.to_numpy(bool)
    ahead, kept = np.zeros((2, len(lines)))
    for at in lines.groupby(lines.groupby("row").cumcount()).indices.values():
        ahead[at] = supply[rows[at]]
        needed = ((keep[at] - ahead[at]) / fill_rate[at]).clip(0, units[at])
        supply[rows[at]] += np.where(is_fixed[at], units[at], needed) * fill_rate[at]
        kept[at] = needed
    packed, known = np.ceil(kept.round(9)), offer >= 0
    packed[known] = offers.take(offer[known]).round_up(kept[known])
    return lines.assign(ahead=ahead, kept=np.minimum(packed, units))


def _cuts(lines: pd.DataFrame, need: Need, offers: Offers, write_off_days: int) -> pd.DataFrame:
    """Return the lines with more than they need.

    gain = life cost of the units - margin on those that could not be bought again - a lost tier
    """
    is_over = (lines.outstanding - lines.kept > 1e-9).to_numpy()
    lines, need = lines[is_over], need.take(is_over)
    quantity, due = (lines.outstanding - lines.kept).round(9), lines.due_day.to_numpy(int)
    last_day = np.minimum(lines.ends, np.maximum(due + write_off_days, lines.horizon_days))
    ahead = (lines.ahead + lines.kept).to_numpy()
    cost, chance = need.left_over(lines, ahead, quantity.to_numpy(), due, last_day.to_numpy(int))
    is_last_chance = ~lines.restocked | (lines.ends <= lines.horizon_days)
    known, dearer = (lines.offer >= 0).to_numpy(), np.zeros(len(lines))
    quantities = lines.loc[known, ["outstanding", "kept"]].to_numpy(float)
    dearer[known] = np.diff(offers.take(lines.offer.to_numpy()[known]).unit_cost(quantities))[:, 0]
    return lines.assign(
        action=np.where((lines.kept == 0) & ~lines.inherited, "cancel", "cut"),
        quantity=quantity,
        cost_of_leaving=cost * quantity,
        gain=(cost - lines.margin * chance * is_last_chance) * quantity - dearer * lines.kept,
    )


def _delays(lines: pd.DataFrame, need: Need) -> pd.DataFrame:
    """Return the lines that can wait, by whole weeks, until the supply ahead is down to safety."""
    due, spare = (
        lines.due_day.to_numpy(int),
        (lines.ahead - lines.buffer).to_numpy() - need.booked(),
    )
    latest, until = np.minimum(lines.horizon_days, lines.ends - 1).to_numpy(int), due.copy()
    rows, delay = (
        np.flatnonzero((spare > 0) & ~lines.inherited & ~lines.is_too_late),
        LEAST_DELAY_DAYS,
    )
    while (rows := rows[due[rows] + delay <= latest[rows]]).size:
        rows = rows[need.take(rows).sells(due[rows] + delay) <= spare[rows]]
        until[rows] = due[rows] + delay
        delay += 7
    cost = lines.holding * lines.expected * (until - due)
    return lines.assign(
        action="postpone",
        quantity=lines.outstanding,
        horizon_days=until,
        cost_of_leaving=cost,
        gain=cost,
    )
