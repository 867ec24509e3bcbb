"""The morning page: the night's state, the largest exceptions, the orders, and the two buttons."""

from datetime import date

import sqlalchemy as sa
from fastapi import APIRouter, BackgroundTasks, Response

from nightfill.desk.budgets import budget_use
from nightfill.desk.fields import Seen, Ticked
from nightfill.desk.formats import counted, money
from nightfill.desk.listing import Chosen, ListQuery, Page
from nightfill.desk.order_lists import page_of_orders, totals_of
from nightfill.desk.status import night_status
from nightfill.desk.visit import Buyer, Visit, Visitor
from nightfill.orderbook import approval, sending
from nightfill.orderbook.approval import APPROVABLE, WAITING
from nightfill.orderbook.book import RefusedError
from nightfill.orderbook.schema import IS_PURCHASE, Status, orders
from nightfill.settings import load_settings

router = APIRouter()
LISTED_EXCEPTIONS = 5
UNDER_WAY = orders.c.status.in_([Status.APPROVED, Status.SENDING, Status.UNCERTAIN])


@router.get("/")
def morning(visit: Visitor, choice: Chosen) -> Response:
    """Show what needs a decision first."""
    results = visit.site.results(visit.book)
    status = night_status(visit.site, results.run if results else None)
    if results is None:
        return visit.page("no_night.html", status=status)
    is_sending = not sending.catch_up(visit.site.book)
    day = results.run.date
    groups = {
        "review": APPROVABLE,
        "routine": visit.routine,
        "approved": orders.c.status.in_([Status.APPROVED, Status.SENDING]),
        "failed": (orders.c.status == Status.APPROVED) & (orders.c.problem != ""),
        "uncertain": orders.c.status == Status.UNCERTAIN,
        "sent": (orders.c.status == Status.SENT) & (orders.c.ordered_on == day),
    }
    groups = {name: IS_PURCHASE & which for name, which in groups.items()}
    groups["transfers"] = ~IS_PURCHASE & WAITING
    return visit.page(
        "morning.html",
        status=status,
        results=results,
        is_sending=is_sending,
        totals=totals_of(visit.book, groups),
        exceptions=results.exceptions.table.slice(0, LISTED_EXCEPTIONS).to_pylist(),
        orders=_orders_page(visit, day, choice),
        next_id=approval.next_to_review(visit.book, visit.routine),
        budgets=budget_use(visit.book, results),
    )


def _orders_page(visit: Visit, day: date, choice: ListQuery) -> Page:
    today = (orders.c.ordered_on == day) & (orders.c.status != Status.CANCELLED)
    views = {
        "review": orders.c.status == Status.PROPOSED,
        "attention": (orders.c.status == Status.PROPOSED) & ~visit.routine,
        "approved": UNDER_WAY,
        "sent": orders.c.status == Status.SENT,
        "cancelled": orders.c.status == Status.CANCELLED,
    }
    urgency = sa.case(
        ((orders.c.status == Status.UNCERTAIN) | (orders.c.problem != ""), 0),
        (views["attention"], 1),
        (views["review"], 2),
        (UNDER_WAY, 3),
        else_=4,
    )
    shown = IS_PURCHASE & views.get(choice.show, today | UNDER_WAY)
    return page_of_orders(visit.book, shown, choice, first_by=[urgency, orders.c.day.desc()])


@router.post("/approve")
def approve(visit: Buyer, seen: Seen, order_id: Ticked = None) -> Response:
    """Approve the ticked orders."""
    if not order_id:
        raise RefusedError("Tick the orders that you want to approve.")
    return _approve(visit, orders.c.id.in_(order_id), seen)


@router.post("/approve-routine")
def approve_routine(visit: Buyer, seen: Seen) -> Response:
    """Approve every routine order, on whatever page of the list it is."""
    return _approve(visit, visit.routine, seen)


def _approve(visit: Visit, which: sa.ColumnElement[bool], seen: int) -> Response:
    with visit.change() as change:
        approved = approval.approve(change, which, seen, visit.newest_run_id())
    value = sum(order.value for order in approved)
    return visit.done(f"Approved {counted(len(approved), 'order')}, worth {money(value)}.")


@router.post("/send")
def send(visit: Buyer, afterwards: BackgroundTasks) -> Response:
    """Start sending every approved order. The morning page shows how far it has got."""
    # Read afresh, so that a mended mail setting needs no restart.
    settings = load_settings(visit.site.home)
    emails = visit.results.suppliers.email.to_dict()
    lock = sending.take_sending_lock(visit.site.book, wait_seconds=0.5)
    if lock is None:
        return visit.done("The approved orders are already being sent.")
    arguments = (visit.site.book, lock, visit.session.name, emails, settings.desk, settings.mail)
    afterwards.add_task(sending.send_approved, *arguments)
    return visit.done()
