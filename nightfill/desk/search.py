"""Matching words whatever their case and accents, in a night's tables and in the order book."""

import re
import unicodedata
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

_STROKED = str.maketrans("øłđħ\N{LATIN SMALL LETTER DOTLESS I}", "oldhi")
"""The letters whose mark Unicode does not count as an accent."""
_ALPHABETS_END = 0x2000  # No later character is a letter with an accent.


def folded(text: str) -> str:
    """Return text in lower case and without accents."""
    parts = unicodedata.normalize("NFKD", text.casefold()).translate(_STROKED)
    return "".join(each for each in parts if not unicodedata.combining(each))


def folded_column(column: pa.ChunkedArray) -> pa.Array:
    """Fold a column. Only its distinct texts beyond ASCII pass through Python."""
    text = column.cast(pa.large_string()).fill_null("").combine_chunks()
    is_other = pc.invert(pc.string_is_ascii(text))
    others = text.filter(is_other).dictionary_encode()
    plain = pa.array(map(folded, others.dictionary.to_pylist()), pa.large_string())
    return pc.replace_with_mask(pc.ascii_lower(text), is_other, plain.take(others.indices))


def holds_word(column: sa.ColumnElement[Any], word: str, dialect: str) -> sa.ColumnElement[bool]:
    """Select the rows whose column holds a word. Each letter stands for all that fold to it."""
    is_sqlite = dialect == "sqlite"

    def pattern(letter: str) -> str:
        if letter.isalpha() and (alike := _letters().get(folded(letter))):
            return f"[{letter}{alike}]"
        return re.sub(r"([*?[])", r"[\1]", letter) if is_sqlite else re.escape(letter)

    whole = "".join(map(pattern, unicodedata.normalize("NFC", word)))
    return column.bool_op("GLOB")(f"*{whole}*") if is_sqlite else column.regexp_match(whole)


@cache
def _letters() -> dict[str, str]:
    """Return the letters that fold to each plain one."""
    letters: dict[str, str] = {}
    for letter in filter(str.isalpha, map(chr, range(_ALPHABETS_END))):
        letters[folded(letter)] = letters.get(folded(letter), "") + letter
    return letters
