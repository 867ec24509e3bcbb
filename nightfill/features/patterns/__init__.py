"""Seasons, price elasticity, promotions, cannibalisation and cold start, learned across series."""
