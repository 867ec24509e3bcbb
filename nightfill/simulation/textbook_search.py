"""The search for the safety factors with which the textbook policy would have cost least."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

from nightfill.simulation.baseline_policies import Textbook

FIRST_Z, STEPS = 2.0, (2.0, 1.0, 0.5, 0.25)  # Few steps, as each replays the period.
LOWEST_Z, HIGHEST_Z = -4.0, 12.0  # They end the search where the cost keeps falling.

Costs = Callable[[list[Textbook]], Sequence[float]]


def best_textbook(costs_of: Costs, *, has_sources: bool) -> Textbook:
    """Return the cheapest z for each level, on the sources' own stock or on the echelon's.

    A pattern search moves to the cheapest neighbour while there is one, and then halves its step.
    The neighbours include the diagonals, since stock at one level stands in for stock at the other.
    """
    costs: dict[Textbook, float] = {}

    def cheapest(rules: list[Textbook]) -> Textbook:
        if new := [rule for rule in rules if rule not in costs]:
            costs.update(zip(new, costs_of(new), strict=True))
        return min(rules, key=lambda rule: round(costs[rule], 4))

    def descend(rule: Textbook) -> Textbook:
        for step in STEPS:
            while (better := cheapest(_around(rule, step, has_sources))) != rule:
                rule = better
        return rule

    best = descend(Textbook(FIRST_Z, FIRST_Z))
    if has_sources:
        best = cheapest([best, descend(replace(best, echelon=True))])
    return cheapest([best, Textbook()])


def _around(rule: Textbook, step: float, has_sources: bool) -> list[Textbook]:
    """Return the rule, which wins ties, and its neighbours."""
    moves = (0, -step, step)
    rules = (
        replace(rule, z=rule.z + store, source_z=rule.source_z + source)
        for store, source in product(moves, moves if has_sources else (0,))
    )
    return [one for one in rules if all(LOWEST_Z <= z <= HIGHEST_Z for z in (one.z, one.source_z))]
