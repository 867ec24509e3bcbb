"""Joint replenishment: minimum order values, order costs, loads and budgets."""
