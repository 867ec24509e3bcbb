"""Notice a code that one file writes as 1001.0 and another as 1001."""

import re
from collections import defaultdict
from collections.abc import Iterator

from nightfill.core.spelling import some
from nightfill.data.ingest.reading import Notice
from nightfill.data.lake.buckets import BUCKETS, Shard, buckets_of
from nightfill.data.lake.parts import DECIMAL_CODE
from nightfill.data.lake.view import View
from nightfill.data.tables import TABLES

_NAMING_SKUS = ("products", "offers", "stock", "sales")
_MOST_TRIED = 3  # Each try reads a bucket of four tables, and one example is enough.


def decimal_codes(view: View) -> Iterator[Notice]:
    """Name the files with such a sku or location. The two are not merged: 2.0 may be a code."""
    for (table, column), files_by_code in _suspects(view).items():
        for code, files in sorted(files_by_code.items())[:_MOST_TRIED]:
            whole = re.split("[.,]", code)[0]
            if _is_known(view, column, whole):
                message = (
                    f'{some(files)}, column {column}: "{code}" and "{whole}" count as different, '
                    f"so these {table} are not matched with the rest. A spreadsheet or a script "
                    "has probably written the codes as decimal numbers. Export the column as text."
                )
                yield Notice(kind="decimal_code", message=message)
                break


def _suspects(view: View) -> dict[tuple[str, str], dict[str, set[str]]]:
    """Return, for each table and column, the files that hold each code with decimals."""
    found: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for table in TABLES:
        for part in view.manifest.parts(table):
            locations = [name for name in part.locations if re.match(DECIMAL_CODE, name)]
            for column, codes in (("sku", part.decimal_skus), ("location", locations)):
                for code in codes:
                    found[table, column][code].update(part.origins)
    return found


def _is_known(view: View, column: str, code: str) -> bool:
    if column == "location":
        return code in view.manifest.locations(*TABLES)
    shard = Shard(int(buckets_of([code], view.manifest.roots)[0]), BUCKETS)
    return any((view.read(name, shard, columns=["sku"]).sku == code).any() for name in _NAMING_SKUS)
