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
        lots = [np.array(rows.pop(name).tolist(), float) for name in _OF_LOTS if name in rows]
        if lots and lots[0].size:
            supply = replace(supply, lots=Lots(*lots))
        terms = Offers(rows, *(arrays[name] for name in _OF_OFFERS))
        super().__init__(run.date, terms, supply, run.settings.costs)

    def demand_for(self, own: Demand) -> Demand:
        """Return the demand that the series orders for: in its active window, and pooled."""
        if not len(self._pooled.get("daily_mean", ())):
            return own
        shapes = {name: getattr(own, name).shape for name in BY_SERIES}
        return replace(own, **{name: self._pooled[name].reshape(shapes[name]) for name in shapes})


def offers_table(proposal: Proposal) -> pa.Table:
    """Return the rows that `LineLookup` reads: the suppliers' offers, and the transfers."""
    offers, series = proposal.offers, proposal.series
    supply = proposal.supply.take(offers.days("row"))
    rows = offers.table.drop(columns=["row", "name", "category"])
    table = pa.Table.from_pandas(rows.assign(stock=supply.stock), preserve_index=False)
    pooled = series.supplies | has_window(series.active_from_days, series.active_until_days)
    pooled = pooled.to_numpy()[offers.days("row")]
    pools, every = proposal.demand.take(offers.days("row")[pooled]), np.ones(len(offers), bool)
    for source, names, among in (
        (offers, _OF_OFFERS, every),
        (supply, _OF_SUPPLY, every),
        (pools, BY_SERIES, pooled),
        (supply.lots or Lots(*np.zeros((2, len(offers), 0))), _OF_LOTS, every),
    ):
        for name in names:
            values = getattr(source, name)
            offsets = np.r_[0, among.cumsum()] * math.prod(values.shape[1:])
            table = table.append_column(name, pa.ListArray.from_arrays(offsets, values.ravel()))
    return table.replace_schema_metadata()
