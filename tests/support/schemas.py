"""Checking a table against its declared columns."""

from nightfill.core.columns import SHARE


def check_table(rows, schema, columns):
    """Fail unless a table has a schema's columns, in their order, types and ranges."""
    assert list(rows.columns) == schema, "columns"
    for name, dtype in rows.dtypes.items() if len(rows) else ():
        declared = columns[name]
        is_whole = (declared.dtype, dtype.kind) == ("float64", "i")
        assert dtype == declared.dtype or is_whole, f"{name} is {dtype}, not {declared.dtype}"
        if (declared.dtype, declared.unit) == SHARE:
            assert not (abs(rows[name].to_numpy() - 0.5) > 0.5 + 1e-9).any(), f"{name} is no share"
    return rows
