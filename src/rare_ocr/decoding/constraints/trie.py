"""A trie over character groups, stored in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import IndexArray
from rare_ocr.model.charset import Charset

ROOT_NODE = 0


class TrieEdges(NamedTuple):
    """The outgoing edges of several nodes, as parallel arrays."""

    parent_indices: IndexArray
    """The index of each edge's parent in the queried nodes."""
    symbols: IndexArray
    child_nodes: IndexArray


def encode_group_ids(texts: Sequence[str], charset: Charset) -> tuple[IndexArray, IndexArray]:
    """The concatenated base group IDs of `texts`, with `EOS_ID` for a character without one; and their lengths."""
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    lookup_table = np.zeros(int(code_points.max(initial=0)) + 1, np.int32)
    lookup_table[code_points] = 1  # marks the code points in use, so that each is looked up once
    for code_point in np.flatnonzero(lookup_table).tolist():
        lookup_table[code_point] = charset.base_group_ids[charset.get_group_id(chr(code_point))]
    return lookup_table[code_points], np.fromiter(map(len, texts), np.int64, len(texts))


class Trie:
    """Nodes are numbered in breadth-first order, so siblings are adjacent and edge i leads to node i + 1."""

    def __init__(self, texts: Sequence[str], charset: Charset) -> None:
        symbols, lengths = encode_group_ids(texts, charset)
        text_offsets = np.cumsum(lengths) - lengths
        self.end_nodes = np.full(len(texts), ROOT_NODE, np.int64)
        """The node at which each text ends."""
        self.level_starts = [ROOT_NODE, ROOT_NODE + 1]
        """The first node of each depth, followed by the node count."""

        # An edge is encoded as parent * group_count + symbol, so that sorting gives breadth-first order.
        level_edges = []
        text_indices = np.arange(len(texts))
        for depth in range(lengths.max()):
            text_indices = text_indices[lengths[text_indices] > depth]
            keys = self.end_nodes[text_indices] * charset.group_count + symbols[text_offsets[text_indices] + depth]
            edges, edge_indices = np.unique(keys, return_inverse=True)
            self.end_nodes[text_indices] = len(self) + edge_indices
            self.level_starts.append(len(self) + len(edges))
            level_edges.append(edges)

        self._edge_symbols = np.concatenate([(edges % charset.group_count).astype(np.int32) for edges in level_edges])
        child_counts = np.zeros(len(self) + 1, np.int32)
        for edges in level_edges:
            parents, counts = np.unique(edges // charset.group_count, return_counts=True)
            child_counts[parents + 1] = counts
        self._edge_offsets = np.cumsum(child_counts, dtype=np.int32)
        """The edges of node n are those from `_edge_offsets[n]` up to `_edge_offsets[n + 1]`."""

    def __len__(self) -> int:
        return self.level_starts[-1]

    def get_children(self, nodes: IndexArray) -> TrieEdges:
        first_edges = self._edge_offsets[nodes]
        child_counts = self._edge_offsets[nodes + 1] - first_edges
        parent_indices = np.arange(len(nodes)).repeat(child_counts)
        output_offsets = child_counts.cumsum() - child_counts
        edges = np.arange(len(parent_indices)) + (first_edges - output_offsets)[parent_indices]
        return TrieEdges(parent_indices, self._edge_symbols[edges], edges + 1)

    def find_node(self, symbols: Sequence[int]) -> int | None:
        """The node that `symbols` lead to from the root, if there is one."""
        node = ROOT_NODE
        for symbol in symbols:
            first_edge = int(self._edge_offsets[node])
            child_symbols = self._edge_symbols[first_edge : self._edge_offsets[node + 1]].tolist()
            if symbol not in child_symbols:
                return None
            node = first_edge + child_symbols.index(symbol) + 1
        return node
