"""Documents, as the programs of their readers see them."""

import subprocess

from tests.support.system import require


def pdf_text(content):
    program = require("pdftotext", package="poppler-utils")
    return subprocess.check_output([program, "-layout", "-", "-"], input=content).decode()


def pdf_pages(content):
    return pdf_text(content).split("\f")[:-1]


def through_libreoffice(folder, kind, *workbooks):
    """Open some workbooks, and return each as it is saved again as "xlsx" or printed as "pdf"."""
    paths = [folder / f"{number}.xlsx" for number in range(len(workbooks))]
    for path, content in zip(paths, workbooks, strict=True):
        path.write_bytes(content)
    program = require("soffice", package="libreoffice-calc-nogui")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    conversion = ["--headless", "--convert-to", kind, "--outdir", folder / "saved"]
    subprocess.run([program, profile, *conversion, *paths], check=True, timeout=300)
    return [(folder / "saved" / f"{path.stem}.{kind}").read_bytes() for path in paths]
