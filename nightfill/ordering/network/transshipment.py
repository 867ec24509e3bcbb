"""Lateral transshipment: moves from stores where stock lies idle to those that need it."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.ordering import schemas
from nightfill.ordering.network.allocation import Requests
from nightfill.ordering.sourcing.offers import whole_packs
from nightfill.settings.ordering import Costs


def suggest_moves(
    requests: Requests, lacking: Floats, surplus: Floats, still_bought: Bools, costs: Costs
) -> pd.DataFrame:
    """Pair the `surplus` of some lines with the needs of others of the same source.

    A moved pack makes up for one that the line is `lacking`, or else takes the place of one from
    the source. The best uses are matched with the packs that would be missed least, while

        gain = sales saved there - sales lost here + cost of keeping it here - move cost > 0

    Sales count until the source's next supply. Keeping it costs only where it is `still_bought`:
    otherwise a move just leaves another unit over.
    """
    lines = requests.lines
    surplus = whole_packs(surplus.clip(0), lines.pack_size)
    has_donor = np.isin(requests.source, requests.source[surplus > 0])
    sent = lines.quantity.to_numpy()
    saving = requests.steps(lacking * has_donor, sent)
    instead = requests.steps(sent * (has_donor & still_bought), 0 * sent).assign(worth=0.0)
    wanted = pd.concat([saving, instead], ignore_index=True).rename_axis("step")
    wanted = wanted.sort_values(
        ["source", "worth", "location", "step"], ascending=[True, False, True, True]
    )
    offered = requests.steps(surplus * np.isin(requests.source, wanted.source), -surplus)
    keeping = _cost_of_keeping(requests, offered, costs) * still_bought[offered.line]
    offered["worth"] = offered.sells * requests.values.shortage_cost[offered.line] - keeping
    offered = offered.sort_values(["source", "worth", "location"])

    taker, giver, units = _matched(wanted, offered)
    gain = taker.worth.to_numpy() - giver.worth.to_numpy() - costs.move_cost
    pairs = lines[["row", "lead_time_days"]].iloc[taker.line]
    donors = lines.row.to_numpy()[giver.line]
    pairs = pairs.assign(donor_row=donors, quantity=units, gain=gain * units)
    keys = ["row", "donor_row", "lead_time_days"]
    return pairs[gain > 1e-9].groupby(keys, as_index=False).sum().round(6)[schemas.MOVES]


def _cost_of_keeping(requests: Requests, steps: pd.DataFrame, costs: Costs) -> Floats:
    """Return the cost of holding a unit of each step until it sells, or is written off.

    What is about to spoil would spoil after a move too, so that is no cost of keeping it.
    """
    offers, line, day = requests.valuation.offers, steps.line.to_numpy(), steps.sale_day.to_numpy()
    last_day = np.minimum(offers["shelf_life_days"], costs.write_off_days)[line]
    written_off = (day > last_day) & (last_day == costs.write_off_days)
    share = costs.holding_rate * day.clip(0, last_day) / 365
    share += (1 - costs.salvage_share) * written_off
    return np.asarray((share * offers["unit_cost"][line]).round(9))


def _matched(
    first: pd.DataFrame, second: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, Floats]:
    """Lay two queues of steps side by side for each source, and return the pieces that overlap."""
    totals = [steps.groupby("source").units.sum() for steps in (first, second)]
    length = pd.concat(totals, axis=1).fillna(0).min(axis=1).sort_index()
    start = length.cumsum() - length
    ends = [
        (
            np.minimum(steps.groupby("source").units.cumsum(), steps.source.map(length))
            + steps.source.map(start)
        ).to_numpy(float).round(6)
        for steps in (first, second)
    ]  # fmt: skip
    edges = np.unique(np.r_[0, ends[0], ends[1]])
    in_first, in_second = (np.searchsorted(end, edges[1:]) for end in ends)
    return first.iloc[in_first], second.iloc[in_second], np.diff(edges)
