"""Allocation of a warehouse's stock: each pack goes where its marginal value is highest.

A step is some packs of one line, valued in `marginal_value`. `after` is the units before it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering.network.marginal_value import MarginalValues, share_sold
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.safety_stock import Valuation
from nightfill.ordering.sourcing.offers import whole_packs

MIN_STOCK_CHANCE = 0.5
"""A unit that a `min_stock` lacks is ranked as if it had at least this chance of selling."""


@dataclass(frozen=True)
class Requests:
    """What the locations of one tier could be sent: a line for each."""

    valuation: Valuation
    lines: pd.DataFrame
    """`LINES`, as `constraints.decide` returns them."""
    source: Ints
    relief_days: Ints
    """The day of the source's next supply."""
    values: MarginalValues

    def steps(self, units: Floats, after: Floats) -> pd.DataFrame:
        """Return each line's further `units` in steps, with their marginal values."""
        steps = self.values.steps(units, self.lines.pack_size.to_numpy(), after)
        location = self.lines.location.array.take(steps.line)
        return steps.assign(source=self.source[steps.line], location=location)


@dataclass(frozen=True)
class Scarcity:
    """How short each series is as a source, until its next supply."""

    unit_value: Floats
    """What one more unit is expected to earn there, while it can still go to any location."""
    own_claims: pd.DataFrame
    """The steps of what is sold from the source's own shelf."""


def own_claims(sources: Ints, values: MarginalValues, spare: Floats) -> pd.DataFrame:
    """Return the steps of their `spare` stock that some sources may sell themselves."""
    units = np.minimum(np.ceil(values.unmet[:, -1]), spare)
    steps = values.steps(units, np.ones(len(units)), np.zeros(len(units)))
    return steps.assign(source=sources[steps.line], location="", line=-1)[steps.sells > 0]


def allocate(
    requests: Requests, successors: Ints, spare: Floats, scarcity: Scarcity
) -> pd.DataFrame:
    """Return the lines with the `quantity` that their sources' `spare` stock allows.

    A replaced product's stock goes first, in place of its successor.
    """
    lines = requests.lines
    asked, most = lines.proposed.to_numpy(), lines.most.to_numpy()
    successor = pd.Index(lines.row).get_indexer(successors[lines.row])
    old = np.flatnonzero((successor >= 0) & (most > 0) & (spare[requests.source] > 0))
    old = old[np.unique(successor[old], return_index=True)[1]]
    quantity: Floats = np.zeros(len(lines))
    replaced, instead = np.zeros((2, len(lines)))
    if old.size:
        instead[old] = np.minimum(np.maximum(asked[old], asked[successor[old]]), most[old])
        quantity = _by_marginal_value(requests, instead, replaced, spare, scarcity)
        replaced[successor[old]] = np.minimum(quantity[old], asked[successor[old]])
        spare = spare - np.bincount(requests.source, quantity, len(spare))
    rest = np.where(instead > 0, 0, asked - replaced)
    quantity = quantity + _by_marginal_value(requests, rest, replaced + quantity, spare, scarcity)

    lacking = (asked - replaced - quantity).clip(0).round(9)
    old_first = (replaced > 0) | ((instead > asked) & (quantity > asked))
    short = (lacking >= lines.pack_size) | ((quantity > asked) & ~old_first)
    return lines.assign(
        quantity=quantity,
        lacking=lacking,
        rule_flags=lines.rule_flags
        | Rule.OLD_STOCK_FIRST.where(old_first)
        | Rule.SOURCE_SHORT.where(short),
    )


def _by_marginal_value(
    requests: Requests, asked: Floats, after: Floats, spare: Floats, scarcity: Scarcity
) -> Floats:
    """Return how much each line is sent, on top of `after`.

    The packs `asked` for compete with all that could be sold until the source's next supply, in
    the order of what they would earn. Those that are not asked for yet stay at the source, unless
    it turns somebody down: then what is sure to sell elsewhere goes there at once.
    """
    lines = requests.lines
    now = _weighed(requests, asked, after, scarcity)
    required = now.after < lines.need.to_numpy()[now.line]
    least_worth = MIN_STOCK_CHANCE * lines.shortage_cost.to_numpy()[now.line] * required
    # What a customer has ordered goes before anything that is only forecast.
    is_booked = now.after < np.minimum(lines.booked, -lines.position).to_numpy()[now.line]
    least_worth = least_worth.mask(is_booked, np.max(lines.shortage_cost.to_numpy(), initial=0) * 2)
    now = now.assign(asked=True, worth=np.maximum(now.worth, least_worth))[now.pays | required]
    units = _later_units(requests, now, after + asked, spare, scarcity)
    later = _weighed(requests, units, after + asked, scarcity).assign(asked=False)
    own = scarcity.own_claims.assign(asked=False, pays=False)

    # Where packs earn alike, those that sell sooner go first, or else lines are filled evenly.
    claims = pd.concat([now, later, own]).sort_values(
        ["worth", "sale_day", "progress", "location", "asked"],
        ascending=[False, True, True, True, False],
        ignore_index=True,
    )
    left = spare[claims.source] - claims.groupby("source").units.cumsum() + claims.units
    granted = whole_packs(left.clip(0, claims.units), claims.pack_size)
    refuses = claims.source.isin(claims.source[claims.asked & (granted < claims.units)])
    goes = (claims.asked | (claims.pays & refuses)).to_numpy()
    sent = np.bincount(claims.line[goes], granted[goes], len(lines))
    return np.minimum(sent, whole_packs((lines.most - after).clip(lower=0), lines.pack_size))


def _weighed(requests: Requests, units: Floats, after: Floats, scarcity: Scarcity) -> pd.DataFrame:
    """Return steps, and whether it `pays` to send each today rather than keep it for any store.

    A unit sent today is of use if it sells soon, before the next transfer could arrive. If it
    is still unsold at the source's next supply, it has been missed elsewhere. So it pays if

        lost sale * P(sells soon) >= its value at the source * P(unsold at the next supply)
    """
    steps, unmet = requests.steps(units, after), requests.valuation.unmet
    soon = share_sold(steps, unmet.in_cover, unmet.demand)
    if_sent = requests.lines.shortage_cost.to_numpy()[steps.line] * soon
    if_kept = scarcity.unit_value[steps.source] * (1 - steps.sells)
    return steps.assign(pays=if_sent >= if_kept)


def _later_units(
    requests: Requests, now: pd.DataFrame, after: Floats, spare: Floats, scarcity: Scarcity
) -> Floats:
    """Return each line's further units that could take stock from the steps asked for `now`."""
    lines, source = requests.lines, requests.source
    least_worth = now.groupby("source").worth.min().reindex(source, fill_value=np.inf).to_numpy()
    units = np.minimum(requests.values.last_unit_worth(least_worth) - after, spare[source]).clip(0)
    barred = (Rule.HELD | Rule.END_OF_LIFE).moved(lines) | (lines.max_stock == 0)
    in_time = lines.order_in_days <= requests.relief_days
    units *= (in_time & ~barred).to_numpy()
    claims = pd.concat([now, scarcity.own_claims])
    claimed = np.bincount(np.r_[source, claims.source], np.r_[units, claims.units], len(spare))
    return np.where((claimed > spare)[source], units, 0)
