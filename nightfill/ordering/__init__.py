"""From a demand distribution to orders. Start at `proposal.propose`; `schemas` has the tables."""
