"""Fair-share rationing, for the plan and the simulations. The night uses `allocation`."""

import numpy as np

from nightfill.core.arrays import Floats, Ints

BISECTIONS = 12  # Finds the share to 1 in 4,096. The packs left over are handed out after it.


def fair_shares(
    sources: Ints, on_hand: Floats, level: Floats, position: Floats, pack_size: Floats
) -> Floats:
    """Return the whole packs that lift each position to its level, as far as its source has them.

    A source that is short lifts all its stores to the same share f of their levels:

        sum of max(0, f * level - position) = on hand

    The packs left by rounding down go to the stores that rounding cost the most.
    """
    wanted = np.ceil(((level - position) / pack_size).round(9)).clip(0) * pack_size
    short = (np.bincount(sources, wanted, len(on_hand)) > on_hand + 1e-9)[sources] & (wanted > 0)
    if short.any():
        wanted[short] = _ration(
            sources[short], on_hand, (position + wanted)[short], position[short], pack_size[short]
        )
    return np.asarray(wanted)


def units_before(groups: Ints, units: Floats) -> Floats:
    """Return, for each entry, the units of its group's earlier entries."""
    order = np.argsort(groups, kind="stable")
    running = units[order].cumsum() - units[order]
    before = np.empty(len(units))
    before[order] = running - running[np.searchsorted(groups[order], groups[order])]
    return before.round(6)


def _ration(
    sources: Ints, on_hand: Floats, level: Floats, position: Floats, pack_size: Floats
) -> Floats:
    rows, source = np.unique(sources, return_inverse=True)
    stock, share = on_hand[rows], np.zeros(len(rows))
    for step in 0.5 ** np.arange(1, BISECTIONS + 1):
        needed = np.bincount(source, ((share + step)[source] * level - position).clip(0))
        share += step * (needed <= stock)
    packs = (share[source] * level - position) / pack_size
    units: Floats = np.floor(packs.clip(0)) * pack_size

    spare = (stock - np.bincount(source, units))[source]
    order = np.argsort((units / pack_size - packs).round(9), kind="stable")
    further = units_before(source[order], pack_size[order]) + pack_size[order]
    units[order] += pack_size[order] * (further <= spare[order] + 1e-9)
    return units
