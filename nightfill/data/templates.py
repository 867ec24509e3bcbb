"""The input tables as users meet them: a CSV template for each, and docs/tables.md.

Write that page again with `python -m nightfill.data.templates > docs/tables.md`.
"""

from nightfill.data.schema import Table
from nightfill.data.tables import TABLES

_INTRODUCTION = """# Input tables

Every table and column that nightfill reads. Required columns are bold. [Inputs](inputs.md) has the
rules that hold across tables. This page is generated from `nightfill/data/tables.py`.
"""


def template(table: Table) -> str:
    """Return a CSV file with the table's header, required columns first."""
    columns = sorted(table.columns, key=lambda column: not column.required)
    return ",".join(column.name for column in columns) + "\n"


def reference_page() -> str:
    """Return the page that documents every table."""
    return "\n".join([_INTRODUCTION, *map(_section, TABLES.values())])


def _section(table: Table) -> str:
    kind = "Dated" if table.dated else "Snapshot"
    lines = [f"## {table.name}", "", f"{kind}. {table.doc}", ""]
    lines += ["| Column | Holds | Meaning |", "| --- | --- | --- |"]
    for column in table.columns:
        name = f"**`{column.name}`**" if column.required else f"`{column.name}`"
        lines.append(f"| {name} | {column.expectation} | {column.doc} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference_page(), end="")
