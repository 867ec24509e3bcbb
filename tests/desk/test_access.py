import re

import pytest
from fastapi.testclient import TestClient

from nightfill.orderbook import accounts
from tests.desk.shop import PASSWORD, Desk, words
from tests.support.homes import nightfill

OPEN = {"/login", "/enter", "/health", "/static"}


def routes(desk, method):
    paths = [route.path for route in desk.app.routes if method in getattr(route, "methods", ())]
    return [re.sub(r"{.*?}", "1", path) for path in paths if path not in OPEN]


def add_account(desk):
    with desk.site.book.change("test") as change:
        accounts.save_account(change, "ana", accounts.Role.BUYER, "", PASSWORD)


@pytest.fixture
def stranger(desk):
    return TestClient(desk.app, follow_redirects=False)


def test_no_page_download_or_action_is_open_without_signing_in(desk, stranger):
    requests = [(method, path) for method in ("GET", "POST") for path in routes(desk, method)]
    assert len(requests) > 20
    for method, path in requests:
        response = stranger.request(method, path)
        assert response.headers.get("location", "").startswith("/login"), path


def test_every_action_needs_the_pages_token(desk):
    for path in routes(desk, "POST"):
        assert desk.post(path, csrf_token="guess").status_code == 403, path


def test_a_viewer_sees_everything_and_changes_nothing(home):
    viewer = Desk(home, "vic", "viewer")
    assert "Approve " not in viewer.text("/")
    assert "Green tea" in viewer.text("/line", sku="tea")
    for path in set(routes(viewer, "POST")) - {"/logout"}:
        assert viewer.post(path).status_code == 403, path


def test_a_form_from_another_site_cannot_even_sign_in(desk, stranger):
    add_account(desk)
    fields = {"name": "ana", "password": PASSWORD}
    response = stranger.post("/login", data=fields, headers={"sec-fetch-site": "cross-site"})
    assert response.status_code == 403


@pytest.mark.parametrize(
    ("then", "expected"),
    [("/exceptions?q=a", "/exceptions?q=a"), ("//else.test", "/"), ("/\\else.test", "/")],
)
def test_signing_in_leads_back_to_this_site_only(desk, stranger, then, expected):
    add_account(desk)
    response = stranger.post("/login", data={"name": "ana", "password": PASSWORD, "then": then})
    assert response.headers["location"] == expected
    assert "HttpOnly" in response.headers["set-cookie"]


def test_guessing_passwords_is_cut_short(desk, stranger):
    add_account(desk)
    tries = [stranger.post("/login", data={"name": "ana", "password": "no"}) for _ in range(6)]
    assert [response.status_code for response in tries] == [401] * 5 + [429]


def test_the_printed_link_works_only_until_there_is_an_account(desk, stranger):
    assert stranger.get("/enter", params={"key": ""}).status_code == 401
    stranger.get("/enter", params={"key": desk.site.entry_key})
    assert stranger.get("/").status_code == 200
    add_account(desk)
    assert stranger.get("/").status_code == 303
    assert stranger.get("/enter", params={"key": desk.site.entry_key}).status_code == 401


def test_removing_the_last_account_does_not_revive_the_link(desk, stranger):
    add_account(desk)
    with desk.site.book.change("test") as change:
        accounts.remove_account(change, "ana")
    assert stranger.get("/enter", params={"key": desk.site.entry_key}).status_code == 401


def test_signing_out_ends_the_session(desk):
    token = desk.client.cookies["nightfill_session"]
    desk.post("/logout")
    again = TestClient(desk.app, cookies={"nightfill_session": token})
    assert "no accounts yet" in words(again.get("/"))


def test_an_oversized_upload_is_refused_before_it_is_read(desk):
    response = desk.client.post("/workbook", headers={"content-length": str(10**10)})
    assert response.status_code == 413


def test_accounts_are_managed_by_command(home):
    at = ("--home", home.path)
    assert nightfill("users", "add", "vic", "--role", "viewer", *at, input="short").returncode == 2
    assert nightfill("users", "add", "vic", "--role", "viewer", *at, input=PASSWORD).returncode == 0
    assert nightfill("users", "add", "vic", *at, input=PASSWORD).returncode == 0
    assert nightfill("users", "list", *at).stdout.split() == ["vic", "viewer"]
    assert nightfill("users", "remove", "vic", *at).returncode == 0
