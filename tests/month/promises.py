"""What must hold after every night, judged from its published files against the world."""

from collections import Counter

import pandas as pd

from tests.month.world import COST, SERIES
from tests.support.homes import read_orders

KEY = ["sku", "location"]


class Morning:
    """A night's results beside the truth."""

    def __init__(self, run, world):
        self.run, self.world = run, world
        self.decisions = pd.read_parquet(run.outputs / "decisions.parquet").set_index(KEY)
        self.exceptions = pd.read_csv(run.outputs / "exceptions.csv", keep_default_na=False)
        self.orders = read_orders(run).set_index(KEY)
        self.held = set(self.decisions.index[self.decisions.rules.str.contains("held")])
        self.missold = wrong_sales(run.view, world)
        counted = self.decisions.on_hand
        self.miscounted = {one for one in SERIES if counted[one] != world.stock[one]}

    def said(self, *kinds):
        return " ".join(self.exceptions.message[self.exceptions.kind.isin(kinds)])

    def the_lake_has_what_sold_or_the_night_says_where_not(self):
        for (series, day), (kept, true) in self.missold.items():
            # The series in which a file is cut may lack only rows that no night has seen.
            is_meant = series in self.held or (series, day) in self.world.booked_within(1)
            is_named = is_meant and self.said("lost_history", "stale_sales")
            assert is_named or self.said("cut_short"), (
                f"The lake has {kept} of {series} on {day}, where {true} sold."
            )

    def every_unit_on_order_counts_once(self, listed):
        """`listed` are the numbers of the lines in tonight's export."""
        true, unsure, later = Counter(), Counter(), Counter()
        for line in self.world.lines:
            if not line.reference and not line.exported:
                continue
            true[line.series] += line.outstanding
            # With the book lost and the export cut, nothing records it, so nothing may be ordered.
            if line.forgotten and not line.exported and self.said("unknown_orders"):
                assert line.series not in self.orders.index
                later[line.series] += line.outstanding
            # A decision shows only what is due within its cover.
            due = (line.approved if line.sent is None else line.sent) + line.promised_days
            if (
                not line.exported
                and due - self.world.today >= self.decisions.cover_days[line.series]
            ):
                later[line.series] += line.outstanding
            # The night cannot know what became of these lines, but must name them.
            if not line.exported and line.reference in self.said("not_in_erp"):
                unsure[line.series] += line.received
            elif line.cancelled_on == self.world.today and line.number not in listed:
                # Until the next count, a line that the ERP has dropped may as well have arrived.
                unsure[line.series] += line.units * line.exported
            elif line.exported and line.number not in listed and self.said("vanished_orders"):
                unsure[line.series] += (
                    line.units if line.cancelled else line.received * line.blurred
                )
        for series in SERIES:
            counted = self.decisions.on_order[series]
            assert -later[series] <= counted - true[series] <= unsure[series], (
                f"{counted} of {series} count as on order, where {true[series]} are: "
                f"{[line for line in self.world.lines if line.series == series][-5:]}"
            )

    def no_order_comes_from_false_data(self):
        # A night may do without what was booked in the last two days: `checks.max_age_days`.
        missold = {series for series, _ in self.missold.keys() - self.world.booked_within(2)}
        for series, order in self.orders.iterrows():
            assert series in SERIES, f"{series} is ordered, and is no product of the shop."
            assert series not in self.miscounted, f"{series} is ordered from a false count."
            assert order.unit_cost == COST, f"{series} is ordered at {order.unit_cost}."
            assert series not in missold, f"{series} is ordered from false sales."

    def sound_data_holds_nothing(self):
        # After the loss of the book, a cancelled line that vanishes looks just like a cut export.
        looks_cut = any(
            line.forgotten and (line.cancelled or line.blurred) for line in self.world.lines
        ) and self.said("unknown_orders")
        assert looks_cut or not self.held, f"{sorted(self.held)} are held."
        assert not self.missold
        assert not self.said("lost_history", "lost_stock", "misspelt", "doubtful_cost", "bad_row")


def wrong_sales(view, world):
    """Return the units in the lake and the true ones, by series and date, where they differ."""
    kept, true = Counter(), world.sold()
    for row in view.read("sales").itertuples():
        kept[(row.sku, row.location), row.date.date()] += row.quantity
    return {key: (kept[key], true[key]) for key in sorted({*kept, *true}) if kept[key] != true[key]}
