"""Pure: from a demand distribution to the orders that cost the least money."""
