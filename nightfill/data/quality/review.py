"""Run every data quality gate on a version of the lake. The night and `check` both call this."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import pandas as pd

from nightfill.core.errors import InputError
from nightfill.data.ingest.cost_jumps import KIND as COST_KIND
from nightfill.data.lake import Shard, View
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.data.quality import consistency, costs, counts, spellings
from nightfill.data.terms import read_terms, shop_currencies
from nightfill.history.series import KEY
from nightfill.settings import Settings
from nightfill.settings.ordering import Currencies

_SERIES_IN_SHARD = 25_000  # More than a night's shard, as the gates read only a quarter's days.


@dataclass(frozen=True)
class ShardReview:
    """What the gates need of one shard."""

    signs: counts.CountAnomalies | None
    offers: pd.DataFrame
    names: spellings.Names
    inconsistencies: list[tuple[consistency.Inconsistency, Iterable[str]]]


ShardMapper = Callable[[Callable[[Shard], ShardReview], list[Shard]], Iterable[ShardReview]]


def shards_to_review(view: View) -> list[Shard]:
    """Return the parts in which a shop is read."""
    return Shard.split(1 + view.series_estimate() // _SERIES_IN_SHARD)


def recent_sales(view: View, day: date, shard: Shard) -> pd.DataFrame:
    """Return a shard's last weeks of sales before `day`."""
    last = _last_sales_day(view, day)
    first = last - timedelta(costs.RECENT_DAYS - 1)
    return view.read("sales", shard, first=first, last=last, columns=[*KEY, "date", "quantity"])


def find_issues(
    view: View, settings: Settings, day: date, map_shards: ShardMapper = map
) -> list[QualityIssue]:
    """Return every data quality issue on the morning of `day`, except for stale sales."""
    examine = partial(_examine, view, settings, shop_currencies(view, settings), day)
    parts, manifest = list(map_shards(examine, shards_to_review(view))), view.manifest
    offers = pd.concat([part.offers for part in parts], ignore_index=True)
    misspelt = spellings.spelling_issues(view, day, [part.names for part in parts], offers)
    signs = [part.signs for part in parts if part.signs]
    # Stock that went to another spelling is that issue's to explain.
    explained = {sku for issue in misspelt if issue.table == "stock" for sku in issue.skus or ()}
    issues = [
        *manifest.issues(),
        *misspelt,
        *counts.count_issues(signs, explained, manifest.confirmed),
        *costs.cost_issues(offers, day, [*manifest.confirmed, *manifest.cost_jumps]),
    ]
    found: dict[consistency.Inconsistency, set[str]] = defaultdict(set)
    for inconsistency, names in (
        *(r for part in parts for r in part.inconsistencies),
        *consistency.shop_inconsistencies(view),
    ):
        found[inconsistency].update(names)
    for names in found.values():
        names.difference_update(*(issue.evidence for issue in misspelt))
    judged = (issue for issue in (*issues, *manifest.confirmed) if issue.kind == COST_KIND)
    found[consistency.NO_MARGIN].difference_update(*(issue.skus or () for issue in judged))
    return [*issues, *consistency.as_issues(view, day, found)]


def _examine(
    view: View, settings: Settings, currencies: Currencies, day: date, shard: Shard
) -> ShardReview:
    sales, offers = recent_sales(view, day, shard), costs.NO_OFFERS
    # An offer without an exchange rate is an error, which the ordering and `check` both report.
    with suppress(InputError):
        offers = costs.priced_offers(
            view, shard, read_terms(view, settings, shard, currencies), day
        )
    cheapest = offers.groupby("sku")[["unit_cost", "net_price"]].min()
    is_loss = (cheapest.unit_cost > cheapest.net_price) & cheapest.index.isin(sales.sku.unique())
    known = spellings.known_skus(view, shard, sales)
    return ShardReview(
        counts.signs_in_counts(view, day, shard, sales, known),
        offers,
        spellings.names_in_use(view, day, shard, sales, known),
        [
            *consistency.shard_inconsistencies(view, shard, _last_sales_day(view, day)),
            (consistency.NO_MARGIN, cheapest.index[is_loss]),
        ],
    )


def _last_sales_day(view: View, day: date) -> date:
    span, eve = view.span("sales"), day - timedelta(1)
    return min(eve, span.last) if span else eve
