"""From a demand distribution to orders: position, supplier choice, policy, rules and reasons."""
