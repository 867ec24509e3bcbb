"""Moves between the stores of a source that has run out."""

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.ordering.allocation import Requests
from nightfill.ordering.claims import whole_packs

NO_MOVES = pd.DataFrame(
    {"row": 0, "donor_row": 0, "quantity": 0.0, "lead_time_days": 0, "gain": 0.0}, index=[]
)


def suggest_moves(
    requests: Requests, lacking: Floats, surplus: Floats, move_cost: float
) -> pd.DataFrame:
    """Pair the packs that lines are `lacking` with the `surplus` of others of the same source.

    The packs that would earn most are matched with those that would be missed least, while

        gain = what it earns there - what it would have earned here - move cost > 0

    Both are judged until the source can deliver again.
    """
    wanted = requests.steps(lacking, requests.lines.quantity.to_numpy())
    surplus = np.where(np.isin(requests.source, wanted.source), surplus, 0)
    surplus = whole_packs(surplus.clip(0), requests.lines.pack_size)
    offered = requests.steps(surplus, -surplus)
    wanted = wanted.sort_values(
        ["source", "worth", "progress", "location"], ascending=[True, False, True, True]
    )
    offered = offered.sort_values(
        ["source", "worth", "progress", "location"], ascending=[True, True, False, True]
    )
    taker, giver, units = _matched(wanted, offered)
    gain = taker.worth.to_numpy() - giver.worth.to_numpy() - move_cost
    rows = requests.lines.row.to_numpy()
    pairs = pd.DataFrame(
        {
            "row": rows[taker.line],
            "donor_row": rows[giver.line],
            "quantity": units,
            "lead_time_days": requests.lines.lead_time_days.to_numpy()[taker.line],
            "gain": gain * units,
        }
    )
    keys = ["row", "donor_row", "lead_time_days"]
    return pairs[gain > 1e-9].groupby(keys, as_index=False).sum().round(6)[NO_MOVES.columns]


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
