"""Joint replenishment: minimum order values, order costs and budgets."""
