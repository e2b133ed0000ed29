"""Grouping the items of a batch by key."""

from collections import defaultdict
from collections.abc import Iterable


def group_indices_by_key[Key](keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Map each key to the indices at which it occurs."""
    indices = defaultdict(list)
    for index, key in enumerate(keys):
        indices[key].append(index)
    return indices
