"""One series' offers and supply as a run saw them, read without Spark."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.models.demand import BY_SERIES, Demand
from nightfill.ordering import schemas
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.inventory.dated_stock import DatedStock
from nightfill.ordering.inventory.lots import Lots
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.inventory.supersession import has_window
from nightfill.ordering.policy.quotes import LinePricer
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import Offers
from nightfill.runtime.order_files import offers_path, rows_of_sku
from nightfill.runtime.runs import Run

_OF_OFFERS = {"tier_units": float, "tier_costs": float, "covers": int}
_OF_SUPPLY = {"due_days": int, "ordered": float, "expected": float}
_OF_LOTS = ("received_days", "newer_units")
_OF_DATED = {"expiry_days": int, "units": float, "through": float, "unsold": float}
_OF_BOOKINGS = ("due", "claimed")


class LineLookup(LinePricer):
    """Prices any quantity of a series. Its `offers` are empty if it has none."""

    def __init__(self, run: Run, sku: str, location: str, offers: pa.Table | None = None) -> None:
        """Take the series' rows from some of `offers_table`, by default the night's."""
        offers = rows_of_sku(offers_path(run), sku) if offers is None else offers
        if offers.num_columns:
            is_own = (pc.field("sku") == sku) & (pc.field("location") == location)
            rows = offers.filter(is_own).to_pandas()
        else:
            columns = ["supplier", "regular", "lead_time_days", "unit_cost", "stock"]
            rows = pd.DataFrame(columns=[*columns, *_OF_OFFERS, *_OF_SUPPLY])
        # Release 0.2 knew no duty or freight.
        rows = rows.assign(**{name: 0.0 for name in schemas.IMPORT_TERMS if name not in rows})
        rows["transfer"] = np.asarray(rows.get("transfer", np.zeros(len(rows))), bool)
        arrays: dict[str, Any] = {
            name: np.array(rows.pop(name).tolist(), kind)
            for name, kind in (_OF_OFFERS | _OF_SUPPLY).items()
        }
        # Only a series that orders for other than its own forecast has these. The files of earlier
        # nights may lack them.
        self._pooled = {
            name: rows.pop(name).iloc[0] for name in BY_SERIES if name in rows and len(rows)
        }
        supply = Supply(rows.pop("stock").to_numpy(float), *(arrays[name] for name in _OF_SUPPLY))
        if lots := _popped(rows, dict.fromkeys(_OF_LOTS, float)):
            supply = replace(supply, lots=Lots(*lots))
        if dated := _popped(rows, _OF_DATED):
            supply = replace(supply, dated=DatedStock(*dated))
        if booked := _popped(rows, dict.fromkeys(_OF_BOOKINGS, float)):
            supply = replace(supply, bookings=Bookings.of(len(rows), np.arange(len(rows)), *booked))
        terms = Offers(rows, *(arrays[name] for name in _OF_OFFERS))
        super().__init__(run.date, terms, supply, run.settings.costs)

    def demand_for(self, own: Demand) -> Demand:
        """Return the demand that the series orders for: in its active window, and pooled."""
        if not len(self._pooled.get("daily_mean", ())):
            return own
        shapes = {name: getattr(own, name).shape for name in BY_SERIES}
        return replace(own, **{name: self._pooled[name].reshape(shapes[name]) for name in shapes})


def _popped(rows: pd.DataFrame, kinds: dict[str, type]) -> list[Any]:
    """Take out columns of lists that few series have, and that earlier releases did not write."""
    lists: list[Any] = [
        np.array(rows.pop(name).tolist(), kind) for name, kind in kinds.items() if name in rows
    ]
    return lists if lists and lists[0].size else []


def offers_table(proposal: Proposal) -> pa.Table:
    """Return the rows that `LineLookup` reads: the suppliers' offers, and the transfers."""
    offers, series = proposal.offers, proposal.series
    supply = proposal.supply.take(offers.days("row"))
    rows = offers.table.drop(columns=["row", "name", "category"])
    table = pa.Table.from_pandas(rows.assign(stock=supply.stock), preserve_index=False)
    pooled = series.supplies | has_window(series.active_from_days, series.active_until_days)
    pooled = pooled.to_numpy()[offers.days("row")]
    pools, every = proposal.demand.take(offers.days("row")[pooled]), np.ones(len(offers), bool)
    lists = [
        (vars(offers), _OF_OFFERS, every),
        (vars(supply), _OF_SUPPLY, every),
        (vars(pools), BY_SERIES, pooled),
        (vars(supply.lots or Lots(*np.zeros((2, len(offers), 0)))), _OF_LOTS, every),
    ]
    # Every batch writes the same columns, even if it has no dated lots or no bookings.
    dated = supply.dated or DatedStock(supply.due_days[:, :0], *np.zeros((3, len(offers), 0)))
    has_lots = dated.units.sum(axis=1) > 0
    lists.append((vars(dated.take(has_lots)), _OF_DATED, has_lots))
    booked = supply.bookings or Bookings.of(len(offers), np.zeros(0, int), *np.zeros((2, 0, 1)))
    slots = booked.slot[booked.slot > 0]
    totals = {name: getattr(booked, name)[slots] for name in _OF_BOOKINGS}
    for source, names, among in (*lists, (totals, _OF_BOOKINGS, booked.slot > 0)):
        for name in names:
            values = source[name]
            offsets = np.r_[0, among.cumsum()] * math.prod(values.shape[1:])
            table = table.append_column(name, pa.ListArray.from_arrays(offsets, values.ravel()))
    return table.replace_schema_metadata()
