"""How well learned lead times hold on real deliveries: each quarter from the years before it.

The data is USAID's "Supply Chain Shipment Pricing Data". It has no quoted lead times, so a
vendor's quote is taken to be the median of the lead times that it had scheduled before.

    python benchmarks/lead_times.py FOLDER    # holds scms.parquet
"""

import argparse
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.data.tables import TABLES
from nightfill.ordering import terms
from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.sourcing.lead_time_learning import LEAD_LEVELS, observe
from nightfill.settings.ordering import Costs, Ordering

QUARTERS = pd.date_range("2009-01-01", "2014-10-01", freq="QS")


def read_lines(folder: Path) -> pd.DataFrame:
    """Return the lines that have an order date, as a `purchase_orders` table."""
    raw = pd.read_parquet(folder / "scms.parquet")
    lines = pd.DataFrame(
        {
            "order_id": raw["PO / SO #"],
            "sku": raw["Item Description"],
            "supplier": raw["Vendor"],
            "ordered_on": pd.to_datetime(
                raw["PO Sent to Vendor Date"], format="%m/%d/%y", errors="coerce"
            ),
            "expected_on": pd.to_datetime(raw["Scheduled Delivery Date"], format="%d-%b-%y"),
            "received_on": pd.to_datetime(raw["Delivered to Client Date"], format="%d-%b-%y"),
        }
    )
    lines = lines[lines.received_on >= lines.ordered_on]
    return lines.assign(location="", quantity=1.0, received=1.0, status="closed", unit_size=1.0)


def predict(lines: pd.DataFrame, day: date, coming: pd.DataFrame, weight: float) -> pd.DataFrame:
    """Return the coming orders of known vendors: days taken, quote, and learned quantiles."""
    past = lines[lines.ordered_on < pd.Timestamp(day)]
    quotes = (past.expected_on - past.ordered_on).dt.days.groupby(past.supplier).median().round()
    tables = {
        name: terms.plain_text(TABLES[name].schema.empty_table().to_pandas(date_as_object=False))
        for name in terms.TABLES
    }
    suppliers = quotes.clip(lower=0).rename("lead_time_days").reset_index()
    tables["suppliers"] = pd.concat([tables["suppliers"], suppliers], ignore_index=True)
    shop = terms.Terms(**tables, costs=Costs(), budgets=(), ordering=Ordering())
    purchases = purchases_on(shop, day, lines, rewind=True)
    record = observe(shop, day, purchases).performance(weight)

    coming = coming[coming.supplier.isin(quotes.index)].drop_duplicates("order_id")
    quoted = coming.supplier.map(quotes).to_numpy()
    learned = pd.DataFrame(record.lead_days(coming.supplier, quoted), columns=LEAD_LEVELS)
    return learned.assign(
        quoted=quoted, days=(coming.received_on - coming.ordered_on).dt.days.to_numpy()
    )


def pinball_days(days: pd.Series, quantile: pd.Series, level: float) -> float:
    """Return the mean loss of a quantile, in days."""
    return float(np.maximum(level * (days - quantile), (1 - level) * (quantile - days)).mean())


def main() -> None:
    """Print how often orders came within each quantile, and its loss against the quote's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quote-weight", type=float, default=Ordering().quote_weight)
    args = parser.parse_args()
    lines = read_lines(args.folder)
    quarter = lines.ordered_on.dt.to_period("Q").dt.start_time
    orders = pd.concat(
        predict(lines, start.date(), lines[quarter == start], args.quote_weight)
        for start in QUARTERS
    )
    print(
        f"{len(orders)} orders; {(orders.days <= orders.quoted).mean():.1%} came within the quote"
    )
    print("quantile  came within  loss, days  the quote's loss")
    for level in LEAD_LEVELS:
        learned, quoted = (pinball_days(orders.days, orders[by], level) for by in (level, "quoted"))
        within = (orders.days <= orders[level]).mean()
        print(f"{level:8.1%} {within:12.1%} {learned:11.1f} {quoted:17.1f}")


if __name__ == "__main__":
    main()
