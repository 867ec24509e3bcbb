"""One line's safety stock and order-up-to level, its packs and limits, and the guard."""
