"""Driving the desk in Chromium."""

import re
import socket
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.support.system import require

PATIENCE_MS = 60_000


@contextmanager
def chromium():
    """Give a page. A script's error, a dialog or a request to another site fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        context, surprises = browser.new_context(), []
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        context.on("weberror", lambda each: surprises.append(each.error))
        context.on("dialog", surprises.append)
        context.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or surprises.append(r)
        )
        yield context.new_page()
        browser.close()
    assert surprises == [], surprises


@contextmanager
def serving(desk, page):
    """Serve a desk from this process, sign the page in as its buyer, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(desk.app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        address, name = f"http://127.0.0.1:{listener.getsockname()[1]}", "nightfill_session"
        token = desk.client.cookies[name]
        page.context.add_cookies([{"name": name, "value": token, "url": address}])
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def button(page, name):
    return page.get_by_role("button", name=re.compile(name))


@contextmanager
def reloading(page):
    """Wait for the page that the block's action leads to, and for its scripts."""
    with page.expect_event("load"):
        yield


_LAYOUT_FAULTS = """() => {
  const faults = [];
  for (const details of document.querySelectorAll("details")) details.open = true;
  dispatchEvent(new Event("resize"));
  for (const each of document.querySelectorAll("html, main *")) {
    const style = getComputedStyle(each);
    const scrolls = each.matches("html") || (!each.matches("input") && style.overflowX === "auto");
    if (scrolls && each.scrollWidth > each.clientWidth) faults.push(`${each.tagName} scrolls`);
  }
  for (const cell of document.querySelectorAll("td")) {
    if (cell.textContent.trim() && !cell.checkVisibility()) faults.push(cell.outerHTML);
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[\\p{L}\\d]+([.,]\\d+)*/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1) faults.push(`broken: ${word[0]}`);
    }
  }
  return faults;
}"""


def layout_faults(page, addresses):
    """Return what scrolls sideways, is hidden or breaks within a word, on phones and tablets."""
    faults = {}
    for address in addresses:
        page.goto(address, wait_until="networkidle")
        for width in (320, 390, 640, 844):
            page.set_viewport_size({"width": width, "height": 700})
            if found := page.evaluate(_LAYOUT_FAULTS):
                faults[address, width] = found
    return faults
