"""The real command, a real browser and a real mail server."""

import re
import subprocess
from io import BytesIO

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.desk.browser import button, reloading
from tests.desk.shop import PASSWORD, SETTINGS, TODAY
from tests.support.homes import command, nightfill, run_night, write_home
from tests.support.smtp import attachments, secure_smtp_server
from tests.support.system import free_port


@pytest.fixture
def start_desk(home):
    """Return a function that starts the desk and gives the address that it prints."""
    started = []

    def start():
        arguments = command("desk", "--home", home.path, "--port", free_port())
        started.append(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
        return re.search(r"http://\S+", started[0].stdout.readline())[0]

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=60)


def test_a_buyers_morning_orders_nothing_twice(home, page, start_desk, monkeypatch):
    nightfill("users", "add", "ana", "--home", home.path, input=PASSWORD, check=True)
    with secure_smtp_server(monkeypatch) as inbox:
        write_home(home.path, SETTINGS + inbox.toml)
        page.goto(start_desk())
        page.get_by_label("Name").fill("ana")
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign in").click()

        page.get_by_role("link", name="Plum jam").first.click()
        expect(page.locator(".banner").first).to_contain_text("at risk")
        expect(page.get_by_role("img", name="Demand across prices")).to_be_visible()
        page.get_by_label("Quantity").fill("7")
        expect(page.locator(".quote")).to_contain_text("not a whole number of packs")
        page.get_by_label("Quantity").press("ArrowUp")
        expect(page.locator(".quote")).to_contain_text("24.00 EUR for 2 packs")
        expect(page.locator(".quote")).to_contain_text("more than the proposal")
        page.get_by_placeholder("What do you know?").fill("The shelf was recounted.")
        button(page, "Save").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")

        page.get_by_role("link", name="Morning").click()
        page.get_by_role("link", name="To review").click()
        page.get_by_role("link", name="Today").click()
        button(page, "routine order").click()
        expect(button(page, "^Send")).to_be_visible()
        page.get_by_label("Tick all").check()
        button(page, "Approve ticked").click()
        button(page, "Send 3 orders").dblclick()
        expect(page.locator("td .tag", has_text="sent")).to_have_count(3)

        run_night(home, TODAY)
        page.reload()
        expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
        expect(page.get_by_text("Nothing to send.")).to_be_visible()

    received = dict(zip((to for (to,) in inbox.recipients), inbox.messages, strict=True))
    assert len(inbox.messages) == len(received) == 3
    _, xlsx = attachments(received["orders@bolt.test"]).values()
    rows = [row[:10] for row in openpyxl.load_workbook(BytesIO(xlsx)).active.values]
    assert ("B-1", "jam", "Plum jam", 2, 6, 12, 400, 100, 48, "USD") in rows


def test_one_link_opens_a_new_desk_and_the_keyboard_works_it(page, start_desk):
    page.goto(start_desk())
    page.goto(page.url + "?q=acme")
    page.get_by_role("link", name="Acme", exact=True).focus()
    with reloading(page):
        page.keyboard.type("xa")
    expect(page.get_by_role("status")).to_contain_text("Approved 1 order")

    page.keyboard.type("/plum\n")
    page.wait_for_url("**/products?q=plum")
    page.keyboard.type("j\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Plum jam")
