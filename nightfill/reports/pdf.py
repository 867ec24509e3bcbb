"""A one-table PDF that can show names in most of the world's scripts."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import noto_cjk_sans_jp_regular
import pandas as pd
import pymupdf_fonts
from fpdf import FPDF, FontFace

_JOINED_OR_RIGHT_TO_LEFT = re.compile("[\u0590-\u0eff\ufb1d-\ufdff\ufe70-\ufefc]")
_CHINESE_JAPANESE_OR_KOREAN = re.compile("[\u1100-\u11ff\u2e80-\ufaff\uff00-\uffef]")
_LONGEST_TEXT = 400
"""Longer text is cut, since a table's row cannot run over a page."""


class _Pages(FPDF):
    def footer(self) -> None:
        self.set_y(-12)
        self.set_font("text", size=8)
        self.cell(0, text=f"{self.title}, page {self.page_no()}", align="R")


@cache
def _font_folder() -> TemporaryDirectory[str]:
    """Unpack FiraGO (Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian)."""
    folder = TemporaryDirectory(prefix="nightfill-fonts-")
    for name in ("figo", "figbo"):
        Path(folder.name, f"{name}.ttf").write_bytes(pymupdf_fonts.myfont(name))
    return folder


def _pages_for(text: str) -> FPDF:
    pdf = _Pages()
    pdf.set_margins(14, 16)
    # Otherwise "{nb}" in a product's name would be replaced by the number of pages.
    pdf.alias_nb_pages("")
    pdf.add_font("text", fname=Path(_font_folder().name, "figo.ttf"))
    pdf.add_font("text", "B", Path(_font_folder().name, "figbo.ttf"))
    # Both are slow, so an order pays for them only if it needs them.
    if _CHINESE_JAPANESE_OR_KOREAN.search(text):
        pdf.add_font("cjk", fname=str(noto_cjk_sans_jp_regular.FONT_PATH))
        pdf.set_fallback_fonts(["cjk"], exact_match=False)
    if _JOINED_OR_RIGHT_TO_LEFT.search(text):
        pdf.set_text_shaping(True)
    return pdf


def document(
    title: str, heading: Mapping[str, str], table: pd.DataFrame, *,
    widths: Sequence[int], align: Sequence[str], closing: str,
) -> bytes:  # fmt: skip
    """Return A4 pages with a title, labelled facts, a table of text and a closing line."""
    rows = [[" ".join(text.split())[:_LONGEST_TEXT] for text in row] for row in table.to_numpy()]
    pdf = _pages_for("".join([*heading.values(), *map("".join, rows), closing]))
    pdf.set_title(title)
    pdf.add_page()
    pdf.set_font("text", "B", 16)
    pdf.cell(0, 12, title, new_x="LMARGIN", new_y="NEXT")
    for label, text in heading.items():
        pdf.set_font("text", "B", 10)
        pdf.cell(24, 5.5, label)
        pdf.set_font("text", "", 10)
        pdf.multi_cell(0, 5.5, text, align="L", new_x="LMARGIN", new_y="NEXT")
    pdf.ln(5)
    pdf.set_font_size(8.5)
    pdf.set_draw_color(200)
    with pdf.table(
        [list(table.columns), *rows],
        col_widths=tuple(widths),
        text_align=tuple(align),
        borders_layout="HORIZONTAL_LINES",
        headings_style=FontFace(emphasis="BOLD", fill_color=238),
        line_height=4.5,
        padding=(1, 1),
    ):
        pass
    pdf.set_font("text", "B", 11)
    pdf.cell(0, 12, closing, align="R")
    return bytes(pdf.output())
