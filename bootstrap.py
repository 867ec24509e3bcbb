"""Run a command in nightfill's own environment, and make that environment first if need be.

    python3 bootstrap.py nightfill demo
    python3 bootstrap.py pytest

It needs only Python. It fetches uv into .bootstrap/, and uv installs the versions in uv.lock,
a Java runtime among them, into .venv/.
"""

import ctypes
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".bootstrap"
UV = TOOLS / "bin" / "uv"
UV_REQUIREMENT = "uv>=0.14,<0.15"


def install_uv() -> None:
    """Put uv in the tools folder. Debian's Python may lack either pip or venv, so try both."""
    print("Fetching uv, which installs the rest.", file=sys.stderr)
    shutil.rmtree(TOOLS, ignore_errors=True)
    if find_spec("pip"):
        python, destination = sys.executable, ["--target", str(TOOLS)]
    else:
        subprocess.run([sys.executable, "-m", "venv", str(TOOLS)], check=True)
        python, destination = str(TOOLS / "bin" / "python"), []
    quietly = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore"}
    install = [python, "-m", "pip", "install", "--quiet", *destination, UV_REQUIREMENT]
    subprocess.run(install, check=True, env={**os.environ, **quietly})


def check_openmp() -> None:
    """Name the one library that LightGBM's wheel leaves to the system. Slim images lack it."""
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        sys.exit("LightGBM needs OpenMP: install libgomp1 (Debian, Ubuntu) or libgomp (Fedora).")


def main(command: "list[str]") -> None:
    """Replace this process with the command."""
    if not command or command[0].startswith("-"):
        sys.exit(__doc__)
    if sys.platform == "win32":
        sys.exit("nightfill runs on Linux and macOS. On Windows, run this inside WSL.")
    if sys.platform == "linux":
        check_openmp()
    if not UV.exists():
        try:
            install_uv()
        except subprocess.CalledProcessError:
            sys.exit("uv could not be installed. The reason is above.")
    if not (ROOT / ".venv").exists():
        activate = ROOT / ".venv" / "bin" / "activate"
        print(f"Afterwards, `source {activate}` puts `nightfill` on your path.", file=sys.stderr)
    os.environ.pop("VIRTUAL_ENV", None)
    if not sys.dont_write_bytecode:
        # Python will compile the modules that it uses, which is quicker than compiling all.
        os.environ.setdefault("UV_COMPILE_BYTECODE", "0")
    groups = ["--no-dev"] if command[0] == "nightfill" else []
    if command[:2] == ["nightfill", "compare"]:
        groups += ["--extra", "compare"]
    os.execv(UV, [str(UV), "run", "--project", str(ROOT), "--frozen", *groups, *command])


if __name__ == "__main__":
    main(sys.argv[1:])
