"""Sent purchase lines in the layout that an ERP's importer takes. No I/O."""

import pandas as pd

from nightfill.settings.desk import ErpFormat

_ORDER_FIELDS = {
    "odoo": {
        "reference": "origin",
        "supplier": "partner_id",
        "ordered_on": "date_order",
        "currency": "currency_id",
    },
    "erpnext": {
        "reference": "name",
        "supplier": "supplier",
        "ordered_on": "transaction_date",
        "currency": "currency",
    },
}
_LINE_FIELDS = {
    "odoo": {
        "sku": "order_line/product_id",
        "quantity": "order_line/product_qty",
        "unit_price": "order_line/price_unit",
        "expected_on": "order_line/date_planned",
    },
    "erpnext": {
        "sku": "items.item_code",
        "quantity": "items.qty",
        "unit_price": "items.rate",
        "expected_on": "items.schedule_date",
    },
}


def for_importer(lines: pd.DataFrame, erp: ErpFormat) -> pd.DataFrame:
    """Return the lines, which are grouped by order, under an ERP's field names.

    Both importers start a new order on every row that has any of the order's own fields, so only
    its first line has them. An order there has one currency, so one that mixes several is priced
    in the shop's.
    """
    if erp == "plain":
        return lines
    is_mixed = lines.groupby("reference").currency.transform("nunique") > 1
    rows = lines.assign(
        unit_price=(lines.price / lines.price_per).mask(is_mixed, lines.unit_cost),
        currency=lines.currency.mask(is_mixed, ""),
    )
    fields = dict(_ORDER_FIELDS[erp])
    if (lines.currency == "").all():
        del fields["currency"]
    orders = rows.drop_duplicates("reference")[list(fields)].reindex(rows.index)
    return orders.join(rows[list(_LINE_FIELDS[erp])]).rename(columns=fields | _LINE_FIELDS[erp])
