"""Turn the forecast into orders, decisions and exceptions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering.decisions import (
    by_series,
    order_lines,
    published,
    transfer_lines,
)
from nightfill.ordering.explain import exception_rules
from nightfill.ordering.explain.reasons import reasons, transfer_reasons
from nightfill.ordering.joint.budgets import NO_BUDGETS, scope_of
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.evidence import with_evidence
from nightfill.ordering.risk import actions
from nightfill.ordering.terms import BASKET
from nightfill.runtime import order_files
from nightfill.runtime.artifacts import SHOP
from nightfill.runtime.held_lines import exceptions_of, held_by, issues_of
from nightfill.runtime.line_lookup import offers_table
from nightfill.runtime.order_stages import Decided, OrderingContext, decide_shards, morning_of
from nightfill.runtime.plan_files import keep_start
from nightfill.runtime.risk_files import assess_shard
from nightfill.runtime.runs import Facts, Run


@dataclass(frozen=True)
class _Totals:
    """What a shard reports. It grows with the suppliers and the locations only."""

    by_basket: pd.DataFrame
    by_location: pd.DataFrame
    sums: pd.Series
    by_doubt: Floats
    """The money at risk in the lines that each of the run's doubts holds."""


def run(run: Run) -> Facts:
    """Write the orders, transfers, decisions, exceptions and budgets: empty without offers."""
    morning = morning_of(run)
    totals, budgets = (
        decide_shards(morning, partial(_write_parts, run)) if morning else ([], NO_BUDGETS)
    )
    budgets.to_parquet(run.outputs / "budgets.parquet", index=False)
    parts = {
        name: [order_files.part_path(run, name, part) for part in range(len(totals))]
        for name in ("orders", "transfers", "decisions", "risks", "exceptions", "offers")
    }
    parts["exceptions"] += sorted(run.folder.glob("exceptions/*.parquet"))
    doubts = issues_of(run)
    at_risk = sum((part.by_doubt for part in totals), np.zeros(len(doubts)))
    order_files.write_part(run, "exceptions", len(totals) + 1, exceptions_of(doubts, at_risk))
    parts["exceptions"].append(order_files.part_path(run, "exceptions", len(totals) + 1))
    if morning is None:
        del parts["offers"]
        facts = _nothing_to_order()
    else:
        facts = _conclude(morning, totals)
        parts["exceptions"].append(order_files.part_path(run, "exceptions", len(totals)))
    found = parts.pop("exceptions")
    rows = {name: order_files.gather(run, name, paths) for name, paths in parts.items()}
    rows["exceptions"] = order_files.gather_exceptions(run, found)
    if rows["transfers"]:
        facts["summary"].append(f"Transfers between locations: {rows['transfers']:,}.")
    if rows["exceptions"]:
        facts["summary"].append(f"Exceptions that need a person: {rows['exceptions']:,}.")
    return {
        "rows": rows["decisions"],
        "lines": rows["orders"],
        "transfers": rows["transfers"],
        "exceptions": rows["exceptions"],
        **facts,
    }


def _write_parts(run: Run, decided: Decided) -> _Totals:
    proposal, terms = decided.proposal, decided.terms
    orders = order_lines(proposal.lines, run.date)
    rows = by_series(proposal.series, proposal.lines, run.date)
    rows = with_evidence(rows, proposal.network, proposal.sales)
    risks = assess_shard(run, decided)
    keep_start(run, decided)
    exceptions = [
        exception_rules.of_series(terms, rows),
        exception_rules.of_purchases(run.date, decided.purchases),
        actions.exceptions(risks),
    ]
    write = partial(order_files.write_part, run, part=decided.shard.index)
    write("orders", rows=orders)
    why, transfers = reasons(rows), transfer_lines(proposal, run.date)
    write("transfers", rows=transfers.assign(reason=transfer_reasons(transfers, why)))
    write("decisions", rows=published(rows, why))
    write("risks", rows=risks)
    write("exceptions", rows=pd.concat(exceptions))
    write("offers", rows=offers_table(proposal))

    turnover = (rows.daily_demand * rows.unit_cost).fillna(0) * ~rows.transfer
    places = decided.series.assign(at_risk=exception_rules.margin_at_risk(terms, rows).to_numpy())
    sums = {
        "turnover": turnover.sum(),
        "served": (turnover * rows.service_level).sum(),
        "held": Rule.HELD.moved(rows).sum(),
        "guarded": Rule.GUARD.moved(rows).sum(),
        "unpriced": (~rows.priced & (rows.forecast > 0) & ~Rule.HELD.moved(rows)).sum(),
    }
    by_doubt = held_by(issues_of(run), terms, places) @ places.at_risk.to_numpy()
    by_basket = exception_rules.order_totals(orders, rows)
    return _Totals(by_basket, _by_location(places), pd.Series(sums), by_doubt)


def _by_location(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("location")[["at_risk"]].sum()


def _conclude(morning: OrderingContext, totals: list[_Totals]) -> Facts:
    """Write the exceptions that concern whole suppliers and locations, and return the facts."""
    run, limit = morning.run, morning.run.settings.checks.max_age_days
    by_basket = pd.concat(part.by_basket for part in totals).groupby(BASKET).sum().round(4)
    by_supplier = by_basket.value.groupby("supplier").sum()
    locations = _by_location(pd.concat(part.by_location for part in totals))
    locations = locations.join(morning.counts.set_index("location"))
    stale = exception_rules.of_locations(locations, limit)
    unusual = exception_rules.of_totals(by_basket)
    order_files.write_part(run, "exceptions", len(totals), pd.concat([stale, unusual]))

    sums = pd.DataFrame([part.sums for part in totals]).sum()
    value = f"{by_supplier.sum():,.2f} {morning.currencies.shop}".strip()
    warnings = {
        f"Nothing is ordered: there is no stock count before {run.date}. An empty stock file is "
        "no count: if nothing is on hand, list one sku with 0.": morning.counts.date.isna().all(),
        "Open orders are unknown: there is no purchase_orders table, so only the orders approved "
        "in nightfill count as supply.": not run.view.has("purchase_orders"),
        "Transfers under way are unknown: there is no transfers table, so only those confirmed in "
        "nightfill count as supply.": _lacks_transfers(run),
        f"Lines held for missing, stale or doubtful data: {sums.held:,.0f}.": sums.held,
        f"Lines ordered to a service level for lack of a price or a margin: "
        f"{sums.unpriced:,.0f}.": sums.unpriced,
    }
    uncounted = list(stale.location[stale.kind == "stale_stock"])
    summary = [f"Suppliers with an order: {len(by_supplier):,}, worth {value} in all."]
    if sums.guarded:
        summary.append(f"Lines cut by the guard to what their sales support: {sums.guarded:,.0f}.")
    return {
        "suppliers": len(by_supplier),
        "value": round(by_supplier.sum(), 2),
        "held": int(sums.held),
        "guarded": int(sums.guarded),
        "service_level": round(sums.served / sums.turnover, 4) if sums.turnover else None,
        "summary": summary,
        "warnings": [text for text, applies in warnings.items() if applies] + _idle_budgets(run),
        "checks": [
            {"name": "stock is fresh", "passed": not uncounted, "stale": uncounted},
            {
                "name": "totals are usual",
                "passed": unusual.empty,
                "unusual": list(unusual.supplier.unique()),
            },
        ],
    }


def _lacks_transfers(run: Run) -> bool:
    places = run.view.read("locations")
    receives = (places.supplied_by != "") & (places.holds_stock != 0)
    return bool(receives.any()) and not run.view.has("transfers")


def _idle_budgets(run: Run) -> list[str]:
    """Warn of budgets that name something unknown: a misspelt one would limit nothing."""
    if not run.settings.budgets:
        return []
    known = {
        "category": set(run.view.read("products", columns=["category"]).category.unique()),
        "supplier": set(run.view.read("offers", columns=["supplier"]).supplier.unique()),
        "location": set(SHOP.load(run).locations),
    }
    return [
        f'The budget for {scope} "{name}" limits nothing: the shop has no such {scope}.'
        for budget in run.settings.budgets
        for scope, name in scope_of(budget).items()
        if name not in known[scope]
    ]


def _nothing_to_order() -> Facts:
    summary = ["Nothing is ordered: there is no offers table."]
    counts = dict.fromkeys(["suppliers", "held", "guarded"], 0)
    return {**counts, "value": 0.0, "service_level": None, "summary": summary}
