"""A word network as flat arrays.

A network is a list of nodes. Node 0 is the start, a word follows one earlier node, and a join, where alternatives
meet, follows two.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Nodes(NamedTuple):
    """Networks laid end to end. Every array has one entry for each node."""

    key: ndarray  # int32: equal for equal words
    back: ndarray  # int32: how many nodes back the predecessor is
    other: ndarray  # int32: how many nodes back a join's second predecessor is; 0 for a word
    skip: ndarray  # float32: the cost of deleting or inserting the word
    miss: ndarray  # float32: the cost of pairing a reference word with another word
    fragment: ndarray  # bool
    times: ndarray  # float64 (nodes, 2): start and end in seconds; no rows unless the alignment is time-mediated


def part_of(nodes: Nodes, first: int, stop: int) -> Nodes:
    key, back, other, skip, miss, fragment, times = nodes
    span = slice(first, stop)
    return Nodes(key[span], back[span], other[span], skip[span], miss[span], fragment[span], times[span])


def depths(nodes: Nodes) -> ndarray:
    """For each node, the most words on a path from the start up to and including it."""
    depth = np.zeros(len(nodes.key), np.int32)
    for n in range(1, len(depth)):
        before = depth[n - nodes.back[n]]
        depth[n] = max(before, depth[n - nodes.other[n]]) if nodes.other[n] else before + 1
    return depth


def reaches(nodes: Nodes) -> ndarray:
    """For each node, the last one that directly follows it or an earlier node."""
    reach = np.zeros(len(nodes.key), np.int32)
    for n in range(len(reach)):
        reach[n - nodes.back[n]] = reach[n - nodes.other[n]] = n
    for n in range(1, len(reach)):
        reach[n] = max(reach[n], reach[n - 1])
    return reach
