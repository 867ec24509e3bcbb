"""Transfers as offers: a store orders from its source as it would from a supplier."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.network.topology import Network, network_of
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.lead_time_learning import SupplierPerformance
from nightfill.ordering.sourcing.offers import Offers, offers_for, scheduled
from nightfill.ordering.terms import Terms, describe_series


def all_offers(terms: Terms, day: date, series: pd.DataFrame) -> Offers:
    """Return the series' valid offers and then their transfers, were all to come on time."""
    facts = describe_series(terms, day, series)
    network = network_of(terms, day, facts)
    offers = offers_for(terms, day, facts, SupplierPerformance())
    if not network.tiers():
        return offers
    return offers.followed_by(transfer_offers(network, facts, stock_costs(network, offers)))


def stock_costs(network: Network, offers: Offers) -> Floats:
    """Return what a unit of each series' stock costs: its root's preferred offer, landed.

    Without a valid offer, any offer tells the cost. Without any, it is 0.
    """
    ranked = offers.table[["row", "general", "priority"]].assign(unit_cost=landed_cost(offers))
    ranked = ranked.sort_values(["general", "priority", "unit_cost"]).drop_duplicates("row")
    valid = ranked.set_index("row").unit_cost.reindex(network.root).set_axis(network.keys.index)
    listed = network.keys.sku.map(network.terms.offers.groupby("sku").unit_cost.min())
    return np.asarray(valid.fillna(listed.astype(float)).fillna(0), float)


def transfer_offers(network: Network, facts: pd.DataFrame, unit_cost: Floats) -> Offers:
    """Return an offer from its source for each series that receives transfers."""
    rows = np.flatnonzero(network.holds_stock & (network.source >= 0))
    keys = facts[KEY].iloc[rows].reset_index(drop=True)
    table = keys.assign(
        row=rows,
        supplier=keys.location,
        lead_time_days=network.lead_days[rows].astype(float),
        pack_size=network.inner_pack[rows],
        priority=np.inf,
        currency="",
        general=False,
        supplier_sku="",
        rate=1.0,
        price_per=1.0,
        unit_cost=unit_cost[rows],
        transfer=True,
        **dict.fromkeys(schemas.IMPORT_TERMS, 0.0),
    )
    # Without a cost there is no margin, and nothing to weigh against a lost sale.
    facts = facts.assign(net_price=facts.net_price.where(unit_cost > 0))
    tiers = np.zeros((len(rows), 1)), unit_cost[rows, None]
    offers = scheduled(network.routes, network.day, facts, SupplierPerformance(), table, *tiers)
    sources = facts.location.array.take(network.source[rows])
    return offers.changed(supplier=sources)
