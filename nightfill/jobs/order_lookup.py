"""One series' offers and supply as a run saw them, read without Spark."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nightfill.jobs.order_files import offers_path
from nightfill.ordering.offers import Offers
from nightfill.ordering.position import Supply
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.quotes import Line
from nightfill.runs import Run

_OF_OFFERS = {"tier_units": float, "tier_costs": float, "covers": int}
_OF_SUPPLY = {"due_days": int, "ordered": float, "expected": float}


class LineLookup(Line):
    """Prices any quantity of a series. Its `offers` are empty if it has none."""

    def __init__(self, run: Run, sku: str, location: str) -> None:
        path, key = offers_path(run), [("sku", "=", sku), ("location", "=", location)]
        if path.exists():
            rows = pq.read_table(path, filters=key).to_pandas()
        else:
            columns = ["supplier", "regular", "lead_time_days", "stock", *_OF_OFFERS, *_OF_SUPPLY]
            rows = pd.DataFrame(columns=columns)
        arrays: dict[str, Any] = {
            name: np.array(rows.pop(name).tolist(), kind)
            for name, kind in (_OF_OFFERS | _OF_SUPPLY).items()
        }
        supply = Supply(rows.pop("stock").to_numpy(float), *(arrays[name] for name in _OF_SUPPLY))
        offers = Offers(rows, *(arrays[name] for name in _OF_OFFERS))
        super().__init__(run.date, offers, supply, run.settings.costs)


def offers_table(proposal: Proposal) -> pa.Table:
    """Return the rows that `LineLookup` reads."""
    offers = proposal.offers.table.drop(columns=["row", "name", "category"])
    table = pa.Table.from_pandas(offers.assign(stock=proposal.supply.stock), preserve_index=False)
    for source, names in ((proposal.offers, _OF_OFFERS), (proposal.supply, _OF_SUPPLY)):
        for name in names:
            values = getattr(source, name)
            offsets = np.arange(len(values) + 1) * values.shape[1]
            table = table.append_column(name, pa.ListArray.from_arrays(offsets, values.ravel()))
    return table.replace_schema_metadata()
