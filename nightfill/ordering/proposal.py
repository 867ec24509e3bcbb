"""The ordering's main steps: each series' order, before supplier minimums and budgets apply."""

from dataclasses import dataclass, replace
from datetime import date
from functools import reduce

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.history import correlation
from nightfill.history.sales_record import SalesRecord
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.inventory.dated_stock import dated_stock, without_expired
from nightfill.ordering.inventory.open_transfers import delivered_to_stock, with_commitments
from nightfill.ordering.inventory.position import NEVER, Supply, lay_out, supply_of
from nightfill.ordering.inventory.sales_orders import (
    against_reserved,
    book,
    only_to_order,
    without_forecast,
    without_futile_reservations,
)
from nightfill.ordering.inventory.superseded_stock import superseded_stock
from nightfill.ordering.inventory.supersession import Supersession, supersession_of
from nightfill.ordering.network.echelons import Echelons
from nightfill.ordering.network.pooling import pool, pooled_prices
from nightfill.ordering.network.routes import stock_costs, transfer_offers
from nightfill.ordering.network.topology import Network, network_of
from nightfill.ordering.network.transfer_planning import TransferPlanner
from nightfill.ordering.policy.buying import Orders, buy
from nightfill.ordering.policy.guard import guarded, stock_limits
from nightfill.ordering.sourcing.basket_costs import may_save
from nightfill.ordering.sourcing.lead_time_learning import SupplierPerformance
from nightfill.ordering.sourcing.offers import Offers, offers_for
from nightfill.ordering.sourcing.supplier_choice import choose_offers
from nightfill.ordering.terms import OUTLOOK_DAYS, Terms, describe_series


@dataclass(frozen=True)
class Proposal:
    """Tonight's orders and transfers for some series. `schemas` declares each of its tables."""

    series: pd.DataFrame
    lines: pd.DataFrame
    """One for each series with an offer or a source, and a `gap` line where a faster supplier
    helps. The index is the position of the line's offer."""
    steps: pd.DataFrame
    """Of the lines that joint replenishment may still change."""
    offers: Offers
    """Every valid offer of a supplier, and then every transfer route."""
    supply: Supply
    """By series, before tonight's lines. A source's includes the stock and bookings below it."""
    demand: Demand
    """What each series orders for. A source's includes that of all the locations below it."""
    deliveries: pd.DataFrame
    """The open lines that count as supply."""
    moves: pd.DataFrame
    network: Network
    sales: SalesRecord
    volumes: pd.DataFrame
    """What could be bought from whom, as `basket_costs.volumes_of` returns it."""
    sales_orders: pd.DataFrame
    """The `BOOKED_LINES`."""


def propose(
    terms: Terms,
    day: date,
    series: pd.DataFrame,
    demand: Demand,
    sales: SalesRecord,
    stock: pd.DataFrame,
    purchases: pd.DataFrame,
    performance: SupplierPerformance,
    transfers: pd.DataFrame | None = None,
    sales_orders: pd.DataFrame | None = None,
    lots: pd.DataFrame | None = None,
) -> Proposal:
    """Propose a transfer for each series that has a source, and then an order for the others.

    `stock` is as `counts.counted_stock` returns it, with `held` set where the data is too old
    to order from. `purchases` are as `purchases.purchases_on` returns them, and the `transfers`
    under way as `transfers_on` does. `sales_orders` come from `sales_orders_on`, and the stock's
    `lots` from `counts.counted_lots`.
    """
    network = network_of(terms, day, series)
    to_order = only_to_order(network, sales, series.override_units.to_numpy())
    demand = without_forecast(demand, to_order)
    facts = _describe(network, series, demand).assign(to_order=to_order)
    offers = offers_for(terms, day, facts, performance)
    under_way = delivered_to_stock(terms, pd.concat([purchases, transfers], ignore_index=True))
    lots = schemas.empty(schemas.COUNTED_LOTS) if lots is None else lots
    stock, lots = without_expired(stock, lots)
    booked = schemas.empty(schemas.BOOKED_LINES)
    if sales_orders is not None:
        stock, lots = without_futile_reservations(network, sales_orders, stock, lots)
        booked, stock = against_reserved(network, sales_orders, stock)
    stock = with_commitments(network, stock, transfers)
    parts, own, deliveries = supply_of(facts, offers, stock, under_way, performance)

    supersession = supersession_of(network, facts, offers, own, demand)
    facts, demand = _with_active_windows(facts, supersession), supersession.demand_of(demand)
    last_day = facts.ends_in_days.to_numpy(float)
    offers = offers.changed(ends_in_days=last_day[offers.days("row")])
    demand, bookings = book(network, booked, demand, last_day)
    unbooked = own.stock - replace(own, bookings=bookings).booked(np.full(len(facts), NEVER))
    inherited, left, deliveries = superseded_stock(
        network, supersession, demand, unbooked, deliveries
    )
    owed = _owed(network, parts)
    ordered_today = np.isin(np.arange(len(facts)), deliveries.row[deliveries.ordered_day == 0])

    def completed(each: Offers) -> Offers:
        rows = each.days("row")
        return each.changed(owed=owed[rows], ordered_today=ordered_today[rows])

    shared: Floats = np.full(len(facts), series.get("correlation", correlation.USUAL))
    pools = pool(network, demand, shared, (facts.max_stock != 0).to_numpy(), last_day)
    pooled = bookings and bookings.pooled(network)
    if dated := dated_stock(lots, parts.committed.to_numpy(float), own.stock):
        in_stock = own.stock.clip(0)
        dated = dated.facing(pools.total, pooled, network.with_stores(in_stock) - in_stock)
    supply = lay_out((own.stock + inherited).round(9), deliveries)
    supply = replace(supply, lots=own.lots, dated=dated, bookings=bookings)
    is_free = offers.tier_costs.min(axis=1) == 0
    facts = facts.join(parts).assign(
        owed=owed,
        predecessor_stock=inherited,
        left_to_successor=left,
        own_stock=supply.stock,
        spare=own.stock.clip(0),
        on_order=supply.on_order(np.full(len(facts), OUTLOOK_DAYS)),
        outlook=pools.total.total_mean(OUTLOOK_DAYS),
        stale=stock.held,
        source_stale=stock.held.to_numpy()[network.source] & (network.source >= 0),
        costs_nothing=np.isin(np.arange(len(facts)), offers["row"][is_free]),
        stock_cost=stock_costs(network, offers),
        **dict.fromkeys(schemas.NETWORK_FLOWS, 0.0),
    )

    stated = facts.min_stock.fillna(0) + (-own.stock).clip(0) + series.override_units.to_numpy()
    limits = stock_limits(network, sales, stated.to_numpy(float))
    # A replaced product is only sent in place of its successor, whose limit holds for it.
    limits[facts.successor_row >= 0] = np.inf
    offers = guarded(completed(offers), limits)

    sent, moves, before_tonight = [], schemas.empty(schemas.MOVES), supply
    if network.tiers():
        routes = transfer_offers(network, facts, facts.stock_cost.to_numpy()).changed(regular=True)
        routes = guarded(completed(routes), limits)
        usual = choose_offers(offers, pools.total, np.zeros(len(offers)), terms).regular
        echelons = Echelons(network, facts, pools, offers.take(usual).followed_by(routes), pooled)
        flow = TransferPlanner(echelons, supply)
        sent, moves = flow.send(routes), flow.moves
        offers, supply = flow.for_buying(offers)
        facts = facts.assign(**flow.figures, spare=flow.spare)
    facts = facts.assign(stock=facts.own_stock + facts.downstream_stock - facts.stuck_stock)
    held = (facts.stale | facts.costs_nothing).to_numpy()
    bought, steps, volumes = buy(terms, offers, pools.total, supply, held)
    orders = reduce(Orders.followed_by, sent, bought)
    return Proposal(
        facts[schemas.SERIES],
        orders.lines,
        steps,
        orders.offers,
        replace(before_tonight, stock=facts.stock.to_numpy(float).round(9), bookings=pooled),
        pools.total,
        deliveries,
        moves,
        network,
        sales,
        volumes,
        booked,
    )


def with_basket_savings(proposal: Proposal, savings: pd.Series) -> Proposal:
    """Return what `propose` would with these `basket_savings`, for series without transfers.

    Only a series that has several offers, one of them with a saving, is valued again.
    """
    series, offers, rows = proposal.series, proposal.offers, proposal.offers.days("row")
    may_move = np.isin(rows, rows[may_save(offers, savings)])
    if not (again := np.flatnonzero(may_move & (np.bincount(rows)[rows] > 1))).size:
        return proposal
    terms = replace(proposal.network.terms, basket_savings=savings)
    contested = offers.take(again).changed(owed=series.owed.to_numpy()[rows[again]])
    held = (series.stale | series.costs_nothing).to_numpy()
    bought, steps, _ = buy(terms, contested, proposal.demand, proposal.supply, held)

    new = bought.lines.set_axis(again[bought.lines.index])
    lines = pd.concat([proposal.lines[~proposal.lines.index.isin(again)], new])
    kept = proposal.steps[~proposal.steps.line.isin(again)]
    table = offers.table.drop(index=again), bought.offers.table.set_axis(again)
    return replace(
        proposal,
        lines=lines.sort_index().sort_values("gap", kind="stable"),
        steps=pd.concat([kept, steps.assign(line=again[steps.line])], ignore_index=True),
        offers=replace(offers, table=pd.concat(table).sort_index()),
    )


def _owed(network: Network, parts: pd.DataFrame) -> Floats:
    """Return the units that each series, and all that it supplies, have promised to others."""
    owed: Floats = (parts.reserved + parts.committed).to_numpy(float)
    for rows in reversed(network.tiers()):
        owed = owed + network.add_up(rows, owed[rows])
    return owed


def _describe(network: Network, series: pd.DataFrame, demand: Demand) -> pd.DataFrame:
    """Return the series' facts and their place in the network. A source has its stores' price."""
    facts = describe_series(network.terms, network.day, series)
    local_price, net_price = pooled_prices(network, demand, facts.net_price.to_numpy(float))
    return facts.assign(
        net_price=net_price,
        local_price=local_price,
        min_stock=facts.min_stock.where(network.holds_stock),
        source=facts.location.array.take(network.source, allow_fill=True, fill_value=""),
        source_row=network.source,
        holds_stock=network.holds_stock,
        supplies=network.supplies,
    )


def _with_active_windows(facts: pd.DataFrame, supersession: Supersession) -> pd.DataFrame:
    """Add each series' active window. It is `replaced` if a successor ends its life."""
    successors = supersession.successors
    return facts.assign(
        active_from_days=supersession.starts,
        active_until_days=supersession.ends,
        replaced=supersession.ends < facts.ends_in_days,
        ends_in_days=np.minimum(facts.ends_in_days, supersession.ends),
        successor=facts.sku.array.take(successors, allow_fill=True, fill_value=""),
        successor_row=np.where(supersession.complete, successors, -1),
    )
