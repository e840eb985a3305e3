"""Pools: the pieces of speech that are normalised together, share a model set, or share an adaptation."""

from collections.abc import Hashable, Iterable, Sequence


def pools(keys: Iterable[Hashable]) -> list[list[int]]:
    """The numbers of the pieces that have each key, in the order in which the keys first come."""
    members: dict[Hashable, list[int]] = {}
    for number, key in enumerate(keys):
        members.setdefault(key, []).append(number)
    return list(members.values())


def adaptation_pools(keys: Iterable[Hashable], seconds: Sequence[float], shortest: float) -> list[list[int]]:
    """The pools that last at least `shortest` seconds. A transform that is fitted to less does harm."""
    return [pool for pool in pools(keys) if round(sum(seconds[number] for number in pool), 6) >= shortest]
