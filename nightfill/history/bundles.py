"""What a bundle's promotion means for its parts."""

import pandas as pd

LEAST_SHARE = 0.5
"""A part that sells mostly outside the bundle is not counted as promoted with it."""
_PAIR = ["bundle", "sku"]


def passed_on(promotions: pd.DataFrame, bundled: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
    """Return the bundles' promotions as promotions of the parts that sell mostly in them.

    share = the part's units sold in that bundle / all its units sold
    discount = the bundle's discount * share

    `promotions` and `bundled` have a row for each part, and `sales` includes `bundled`.
    """
    text = dict.fromkeys(_PAIR, str)
    within = bundled.groupby(_PAIR, as_index=False).quantity.sum().astype(text)
    total = within.sku.map(sales.groupby("sku").quantity.sum().rename(str)).astype(float)
    shares = within[_PAIR].assign(share=(within.quantity / total).round(6).clip(upper=1))
    passed = promotions.astype(text).merge(shares[shares.share >= LEAST_SHARE], on=_PAIR)
    return passed.assign(discount=passed.discount * passed.share).drop(columns=["bundle", "share"])
