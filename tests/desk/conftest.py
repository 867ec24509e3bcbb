import shutil

import pytest

from nightfill.home import Home
from tests.desk.browser import chromium, serving
from tests.desk.shop import TODAY, Desk, write_shop
from tests.support.homes import run_night


@pytest.fixture(scope="session")
def finished_night(tmp_path_factory):
    home = write_shop(tmp_path_factory.mktemp("desk"))
    run_night(home, TODAY)
    return home


@pytest.fixture
def home(finished_night, tmp_path):
    return Home(shutil.copytree(finished_night.path, tmp_path / "home"))


@pytest.fixture
def desk(home):
    desk = Desk(home)
    with desk.site.book:
        yield desk


@pytest.fixture
def page():
    with chromium() as page:
        yield page


@pytest.fixture
def site(desk, page):
    with serving(desk, page) as address:
        yield address
