"""Record a home as a release leaves it: `python tests/upgrades/record_home.py COMMIT`.

The commit's own code runs two nights of an invented shop, with a buyer at work between and after
them. The home is stored as `<version>.tar.xz` beside this file. Record one for every release.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from datetime import date, timedelta
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAST_NIGHT = date(2026, 6, 2)
SETTINGS = '[shop]\ntimezone = "UTC"\n'


def record(commit):
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(source, filter="data")
        version = tomllib.loads((source / "pyproject.toml").read_text())["project"]["version"]
        installed = source / f"nightfill-{version}.dist-info"
        installed.mkdir()
        (installed / "METADATA").write_text(f"Name: nightfill\nVersion: {version}\n")
        environment = os.environ | {"PYTHONPATH": folder}
        subprocess.run([sys.executable, __file__], cwd=source, env=environment, check=True)
        with tarfile.open(HERE / f"{version}.tar.xz", "w:xz") as home:
            home.add(source / "home", ".", filter=anonymous)


def anonymous(member):
    if member.name.endswith(".eml"):  # A message names the machine that wrote it.
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def keep_shop():
    """This runs on the release's own source and test helpers."""
    from nightfill.orderbook import accounts
    from nightfill.simulation.shop import Size, generate_shop
    from tests.desk.shop import PASSWORD, Desk
    from tests.support.homes import run_night, write_home

    shop = generate_shop(LAST_NIGHT, size=Size(series=70, locations=2, days=200, categories=2))
    tables = ("sales", "stock", "offers", "suppliers", "products", "prices", "purchase_orders")
    home = write_home(Path("home").absolute(), SETTINGS, **{t: shop.tables[t] for t in tables})
    first = run_night(home, LAST_NIGHT - timedelta(1))
    shutil.rmtree(first.folder / "work")  # To keep the recording small.
    desk = Desk(home)
    with desk.site.book:
        line, *_ = desk.lines().values()
        desk.post("/line/edit", line_id=line.id, quantity=10 * line.quantity, why="A fair.")
        desk.post("/approve", order_id=line.order_id)
        desk.post("/send")
        period = {"starts_on": LAST_NIGHT, "ends_on": LAST_NIGHT + timedelta(9)}
        path = f"/line/override?sku={line.sku}&location={line.location}"
        desk.post(path, daily_units=30, why="A fair.", **period)
        run_night(home, LAST_NIGHT)
        line, *_ = desk.lines().values()
        desk.post("/approve", order_id=line.order_id)
        with desk.site.book.change("test") as change:
            accounts.save_account(change, "ana", accounts.Role.BUYER, "ana@shop.test", PASSWORD)


if __name__ == "__main__":
    record(sys.argv[1]) if sys.argv[1:] else keep_shop()
