"""nightfill installed outside the checkout, as a user installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.system import require

ROOT = Path(__file__).parents[2]


def call(*arguments, **options):
    return subprocess.run(
        arguments, check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def from_a_wheel(uv, folder):
    call(uv, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_a_git_url(uv, folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [from_a_wheel, from_a_git_url])
def test_an_installed_nightfill_runs_the_demo(source, tmp_path):
    uv = require("uv", also_in=str(ROOT / ".bootstrap/bin"))
    environment = tmp_path / "environment"
    call(uv, "venv", "--python", sys.executable, environment)
    call(uv, "pip", "install", "--python", environment, source(uv, tmp_path), cwd=tmp_path)
    # As for a user, Python may write its cache; and the checkout is not on its path.
    plain = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    output = call(environment / "bin/nightfill", "demo", cwd=tmp_path, env=plain)
    [orders] = tmp_path.glob("demo/outputs/*/orders.csv")
    assert str(orders.parent) in output
    assert len(orders.read_text().splitlines()) > 1
    assert list(environment.glob("lib/*/site-packages/nightfill/dags/.airflowignore"))
    shutil.rmtree(environment)
