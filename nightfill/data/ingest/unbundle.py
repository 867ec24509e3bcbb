"""Store the bundles' rows again as rows of their parts, so that a shard finds them among its own.

A bundle and its parts lie in any buckets. Were they looked up when a shard is read, every shard
would read most of the sales. Here each part of the lake is read once, when it is new.
"""

import hashlib
from collections.abc import Iterator
from datetime import date
from graphlib import CycleError
from pathlib import Path

import pandas as pd

from nightfill.core.errors import InputError
from nightfill.core.spelling import some
from nightfill.data.ingest.across_tables import files_of
from nightfill.data.ingest.reading import Notice
from nightfill.data.lake.bundles import UNBUNDLED, as_parts, flatten
from nightfill.data.lake.columns import same_text
from nightfill.data.lake.manifest import Holding, Manifest, Origin, Part
from nightfill.data.lake.parts import Staging
from nightfill.data.lake.view import View
from nightfill.data.tables import TABLES


def unbundle(draft: View, earlier: Manifest, folder: Path) -> Manifest:
    """Return the draft's manifest with its bundles, reusing what an `earlier` one worked out."""
    contents, manifest = _contents(draft), draft.manifest
    if contents.empty:
        return manifest
    staging = Staging(folder, draft.store, manifest.roots)
    placed = contents.assign(root=contents.sku.map(manifest.roots))
    digest = hashlib.sha256(placed.to_csv().encode()).hexdigest()[:16]
    unbundled = {}
    for table in UNBUNDLED:
        held = earlier.unbundled.get(table)
        if held is None or held.settings_digest != digest:
            held = Holding(place="bundles", settings_digest=digest, origins={}, parts=())
        unbundled[table] = _brought_up_to_date(held, table, manifest, contents, staging)
    bundles = tuple(contents.bundle.unique())
    return manifest.model_copy(update={"bundles": bundles, "unbundled": unbundled})


def _contents(view: View) -> pd.DataFrame:
    try:
        return flatten(view.read("bundles"))
    except CycleError as error:
        chain = " contains ".join(f'"{name}"' for name in reversed(error.args[1]))
        raise InputError(
            f"{files_of(view, 'bundles')}, column sku: {chain}, which is a cycle. A bundle cannot "
            "be a part of itself: remove one of these rows."
        ) from None


def _brought_up_to_date(
    held: Holding, table: str, manifest: Manifest, contents: pd.DataFrame, staging: Staging
) -> Holding:
    """Unbundle the table's new parts. A part is named by its content, so it never changes."""
    # Two pieces of one long file may hold the very same rows, and both count.
    given = {f"{Path(part.file).stem}-{copy}": part for part, copy in _copies(manifest, table)}
    parts = [part for part in held.parts if part.origins.keys() <= given.keys()]
    for origin in sorted(given.keys() - held.origins.keys()):
        for step in staging.read_in_steps(TABLES[table], [given[origin]]):
            rows = as_parts(table, step.drop_columns(["bucket", "origin"]), contents)
            if len(rows):
                rows = rows.append_column("origin", same_text(origin, len(rows)))
                parts += staging.write(UNBUNDLED[table], rows)
    origins = dict.fromkeys(given, Origin(order=0, span=None))
    return held.model_copy(update={"origins": origins, "parts": tuple(parts)})


def _copies(manifest: Manifest, table: str) -> Iterator[tuple[Part, int]]:
    seen: list[str] = []
    for part in manifest.parts(table):
        yield part, seen.count(name := Path(part.file).stem)
        seen.append(name)


def passed_over(view: View, day: date) -> Iterator[Notice]:
    """Warn of bundles' offers, limits and promotions, which do not work as other products' do."""
    if not view.manifest.bundles:
        return
    given = view.as_given()
    promotions = given.read("promotions", columns=["sku", "ends_on"])
    named = {
        "A bundle is never ordered, so the offers for {} are not used. To buy one ready made, "
        "take it out of bundles.": given.read("offers", columns=["sku"]),
        "A bundle is never ordered, so the limits of {} are not used. Set them on the "
        "parts.": given.read("limits", columns=["sku"]),
        "A promotion of {} lifts only the parts that sell mostly in that bundle. For the others, "
        "override the forecast.": promotions[promotions.ends_on >= pd.Timestamp(day)],
    }
    for message, rows in named.items():
        if bundles := set(view.manifest.bundles).intersection(rows.sku.unique()):
            yield Notice(kind="bundle", message=message.format(some(bundles)))
