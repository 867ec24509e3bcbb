"""A one-table PDF that can show names in most of the world's scripts."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pymupdf_fonts
from fpdf import FPDF, FontFace
from fpdf.fonts import TTFFont

_JOINED_OR_RIGHT_TO_LEFT = re.compile("[\u0590-\u0eff\ufb1d-\ufdff\ufe70-\ufefc]")
_LATIN_1 = re.compile("[\n -~\xa1-\xff]*")
_MOST_SYSTEM_FONTS = 8
"""Each takes up to a second to load."""
_STAND_IN = "?"
_STAND_IN_NOTE = f'"{_STAND_IN}" stands for characters that only the XLSX of this order can show.'
_LONGEST_TEXT = 400
"""Longer text is cut, since a table's row cannot run over a page."""
_LONGEST_FOOTER = 130  # Characters that fit one line.


class _Pages(FPDF):
    footer_text = ""

    def footer(self) -> None:
        self.set_y(-12)
        self.set_font(size=8)
        self.cell(0, text=f"{self.footer_text}, page {self.page_no()}", align="R")


@cache
def _font_folder() -> TemporaryDirectory[str]:
    """Unpack FiraGO (Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian)."""
    folder = TemporaryDirectory(prefix="nightfill-fonts-")
    for name in ("figo", "figbo"):
        Path(folder.name, f"{name}.ttf").write_bytes(pymupdf_fonts.myfont(name))
    return folder


@cache
def _system_font(character: str) -> tuple[str, int] | None:
    """Return the file and the index in it of a font with a character, if fontconfig knows one."""
    if shutil.which("fc-list") is None:
        return None
    pattern = f":charset={ord(character):x}:outline=true:color=false:variable=false"
    command = ["fc-list", "--format", "%{weight}\t%{slant}\t%{file}\t%{index}\n", pattern]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    fonts = [
        # Upright and regular first, then sans serif.
        (weight != "80" or slant != "0", "serif" in file.lower(), file, int(index))
        for weight, slant, file, index in (line.split("\t") for line in listed.splitlines())
        if file.lower().endswith((".ttf", ".otf", ".ttc"))
    ]
    return min(fonts)[2:] if fonts else None


def _add_fonts(pdf: FPDF, text: str) -> set[str]:
    """Add FiraGO, and system fonts for what it lacks. Return the characters that none has."""
    pdf.add_font("text", fname=Path(_font_folder().name, "figo.ttf"))
    pdf.add_font("text", "B", Path(_font_folder().name, "figbo.ttf"))

    def lacks(family: str, characters: set[str]) -> set[str]:
        font = pdf.fonts[family]
        assert isinstance(font, TTFFont)
        return {each for each in characters if ord(each) not in font.cmap}

    missing = lacks("text", {each for each in text if not each.isspace()})
    fallbacks: list[str] = []
    for character in sorted(missing):
        if character not in missing or len(fallbacks) == _MOST_SYSTEM_FONTS:
            continue
        if font := _system_font(character):
            fallbacks.append(f"system{len(fallbacks)}")
            pdf.add_font(fallbacks[-1], fname=font[0], collection_font_number=font[1])
            missing = lacks(fallbacks[-1], missing)
    pdf.set_fallback_fonts(fallbacks, exact_match=False)
    # Shaping is slow, so an order pays for it only if it needs it.
    if _JOINED_OR_RIGHT_TO_LEFT.search(text):
        pdf.set_text_shaping(True)
    return missing


def document(
    title: str, heading: Mapping[str, str], table: pd.DataFrame, *,
    widths: Sequence[int], align: Sequence[str], closing: str, footer: str,
) -> bytes:  # fmt: skip
    """Return A4 pages with a title, labelled facts, a table of text and a closing line.

    Every page has the `footer`, by which a loose one is told from another document's.
    """
    rows = [[" ".join(text.split())[:_LONGEST_TEXT] for text in row] for row in table.to_numpy()]
    pdf = _Pages()
    pdf.set_margins(14, 16)
    # Otherwise "{nb}" in a product's name would be replaced by the number of pages.
    pdf.alias_nb_pages("")
    everything = "".join([*heading.values(), *map("".join, rows), closing, footer])
    # Every reader has Helvetica, and embedding a font takes far longer than the rest of an order.
    is_plain = _LATIN_1.fullmatch(everything)
    family, missing = ("helvetica", set()) if is_plain else ("text", _add_fonts(pdf, everything))
    # Left out, a character would turn one code into another without a sign.
    stand_ins = dict.fromkeys(map(ord, missing), _STAND_IN)
    rows = [[text.translate(stand_ins) for text in row] for row in rows]
    pdf.set_title(title)
    pdf.footer_text = " ".join(footer.split())[:_LONGEST_FOOTER].translate(stand_ins)
    pdf.add_page()
    pdf.set_font(family, "B", 16)
    pdf.cell(0, 12, title, new_x="LMARGIN", new_y="NEXT")
    for label, text in heading.items():
        pdf.set_font(family, "B", 10)
        pdf.cell(24, 5.5, label)
        pdf.set_font(family, "", 10)
        pdf.multi_cell(0, 5.5, text.translate(stand_ins), align="L", new_x="LMARGIN", new_y="NEXT")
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
    pdf.set_font(family, "B", 11)
    pdf.cell(0, 12, closing.translate(stand_ins), align="R", new_x="LMARGIN", new_y="NEXT")
    if missing:
        pdf.set_font(family, "", 8.5)
        pdf.cell(0, 5, _STAND_IN_NOTE)
    return bytes(pdf.output())
