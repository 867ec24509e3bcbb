"""Validate the supply network in `locations`, and the locations that other tables name."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import islice

import pandas as pd

from nightfill.core.errors import InputError
from nightfill.core.spelling import nearest, some
from nightfill.data.ingest.across_tables import files_of
from nightfill.data.ingest.reading import Notice
from nightfill.data.lake.view import View

_MOST_PROBLEMS = 10  # One wrong warehouse name would otherwise be listed for every store.


def check_network(view: View) -> None:
    """Stop at an unknown source, a cycle, or a location that no transfer could reach."""
    locations = view.read("locations").astype({"location": str, "supplied_by": str})
    locations = locations.set_index("location").sort_index()
    sources = dict(locations.supplied_by[locations.supplied_by != ""].items())
    problems = [*_cycles(sources), *islice(_broken_links(locations), _MOST_PROBLEMS)]
    if problems:
        files = files_of(view, "locations")
        raise InputError("\n".join(f"{files}, {problem}" for problem in problems))


def outside_the_network(view: View) -> Iterator[Notice]:
    """Warn of the locations whose transfers, offers or limits have no effect on any order."""
    locations = view.read("locations")
    stockless = view.stockless_locations()
    for table in ("offers", "limits"):
        if named := stockless & view.manifest.locations(table):
            message = (
                f"{files_of(view, table)}, column location: no stock is held at {some(named)}, so "
                "its rows buy nothing, though a max_stock of 0 delists. Name its source instead."
            )
            yield Notice(kind="holds_no_stock", message=message)

    known = set(locations.location) | view.manifest.locations("sales", "stock")
    transfers = view.read("transfers", columns=["source", "location", "status"])
    under_way = transfers[~transfers.status.isin(["draft", "closed", "cancelled"])]
    for column, effect in (("source", "come off no stock"), ("location", "are nobody's supply")):
        if unknown := set(under_way[column].unique()) - known:
            message = (
                f"{files_of(view, 'transfers')}, column {column}: no other table knows "
                f"{some(unknown)}, so those transfers {effect} and may be sent again. Spell each "
                "location as locations does, or add it there."
            )
            yield Notice(kind="unknown_location", message=message)


def _cycles(sources: Mapping[str, str]) -> Iterator[str]:
    try:
        TopologicalSorter({name: [source] for name, source in sources.items()}).prepare()
    except CycleError as error:
        chain = " is supplied by ".join(f'"{name}"' for name in reversed(error.args[1]))
        yield (
            f"column supplied_by: {chain}, which is a cycle. Leave it blank for the location "
            "that buys from suppliers."
        )


def _broken_links(locations: pd.DataFrame) -> Iterator[str]:
    for name, row in locations.iterrows():
        place, source = f'location "{name}", column', row.supplied_by
        if not source:
            if not row.holds_stock:
                yield (
                    f"{place} supplied_by: it holds no stock, so name the location whose stock "
                    "it sells."
                )
        elif source not in locations.index:
            guess = nearest(source, locations.index.drop(name))
            remedy = f'Did you mean "{guess}"? If not, add' if guess else "Correct it, or add"
            yield f'{place} supplied_by: "{source}" is an unknown location. {remedy} a row for it.'
        elif not locations.holds_stock[source]:
            yield (
                f'{place} supplied_by: "{source}" holds no stock, so it can send none. Name '
                "another source, or set its holds_stock to yes and count it in stock."
            )
        elif row.holds_stock and pd.isna(row.lead_time_days):
            yield (
                f"{place} lead_time_days: it is blank. Give the days that a transfer from "
                f'"{source}" takes, for example 2, or set holds_stock to no.'
            )
