"""Signing in and out."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from nightfill.desk.fields import NO_NUL, Text
from nightfill.desk.formats import TEMPLATES
from nightfill.desk.site import Site
from nightfill.desk.visit import SESSION_COOKIE, Poster, local_path
from nightfill.orderbook import accounts
from nightfill.orderbook.book import RefusedError

router = APIRouter()
FIRST_USER = "owner"


@router.get("/login")
def login_page(request: Request, then: str = "/") -> Response:
    """Ask for a name and a password."""
    return _form(request, then, "", 200)


@router.post("/login")
def login(
    request: Request,
    name: Annotated[str, Form(max_length=200, pattern=NO_NUL)],
    password: Annotated[str, Form(max_length=1000)],
    then: Text = "/",
) -> Response:
    """Open a session for the right password."""
    address = request.client.host if request.client else ""
    try:
        token = accounts.sign_in(request.app.state.site.book, name, password, address)
    except RefusedError as error:
        status = 429 if isinstance(error, accounts.LockedOutError) else 401
        return _form(request, then, str(error), status)
    return _welcome(request, token, then)


@router.get("/enter")
def enter(request: Request, key: str = "") -> Response:
    """Open a session for the link that `nightfill desk` printed, while there are no accounts."""
    site: Site = request.app.state.site
    if secrets.compare_digest(key.encode(), site.entry_key.encode()):
        with site.book.change(FIRST_USER) as change:
            if not accounts.had_accounts_since(change, site.opened_at):
                token = accounts.open_session(change, FIRST_USER, accounts.Role.BUYER)
                return _welcome(request, token, "/")
    return _form(request, "/", "This link no longer works.", 401)


@router.post("/logout")
def logout(visit: Poster) -> Response:
    """End the session."""
    with visit.change() as change:
        accounts.sign_out(change, visit.session)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _form(request: Request, then: str, problem: str, status: int) -> Response:
    with request.app.state.site.book.read() as book:
        context = {"then": then, "problem": problem, "has_accounts": accounts.has_accounts(book)}
    return HTMLResponse(TEMPLATES.get_template("login.html").render(context), status)


def _welcome(request: Request, token: str, then: str) -> Response:
    response = RedirectResponse(local_path(then), 303)
    is_secure = request.url.scheme == "https"
    response.set_cookie(SESSION_COOKIE, token, httponly=True, samesite="lax", secure=is_secure)
    return response
