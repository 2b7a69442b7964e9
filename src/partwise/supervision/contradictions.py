"""Contradictions: chains of "same" that lead from one end of a "different" to the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from partwise.runtime.types import Array
from partwise.supervision.constraints import Constraints, pair_matrix


@dataclass(frozen=True)
class Chain:
    """`rows` that are each said to be the same as the next, although the last differs from the first.

    `by_label` says for each of those steps, the closing one last, whether labels say so, not an answer.
    """

    rows: tuple[int, ...]
    by_label: tuple[bool, ...]

    def describe(self, names: Sequence[Any] | None = None) -> str:
        """The chain in one line, such as "0 = 1 = 2, yet 0 and 2 differ"."""
        shown = [str(row if names is None else names[row]) for row in self.rows]
        notes = [" (by label)" * flag for flag in self.by_label]
        steps = "".join(f" = {name}{note}" for name, note in zip(shown[1:], notes, strict=False))
        return f"{shown[0]}{steps}, yet {shown[0]} and {shown[-1]} differ{notes[-1]}"


class Contradictions:
    """The contradictions among `answers` and the labels in `codes` (-1 where unknown, one for each row).

    Each class is one extra node, joined to its rows, so time and memory are linear in the hints.
    """

    def __init__(self, answers: Constraints, codes: Array) -> None:
        self.n_rows, labelled = len(codes), np.flatnonzero(codes >= 0)
        self.size = self.n_rows + codes.max() + 1
        memberships = np.column_stack([labelled, self.n_rows + codes[labelled]])
        rivals = self.n_rows + np.transpose(np.triu_indices(self.size - self.n_rows, 1))
        self.pairs = np.concatenate([answers.pairs, memberships, rivals])
        self.same = np.concatenate([answers.same, np.ones(len(labelled), bool), np.zeros(len(rivals), bool)])
        links = pair_matrix(self.pairs[self.same], np.ones(self.same.sum()), self.size)
        self.groups = connected_components(links, directed=False)[1]
        """For each node, its group of nodes that "same" ties together."""
        self.broken = np.flatnonzero(~self.same & np.equal(*self.groups[self.pairs.T]))

    def first(self) -> Chain | None:
        """One contradiction, or None if all hints can hold at once given enough clusters."""
        return self.through(self.broken[0]) if len(self.broken) else None

    def through(self, answer: int) -> Chain | None:
        """The shortest contradiction that the answer numbered `answer` is part of, or None."""
        start, end = self.pairs[answer]
        if self.groups[start] not in self.groups[self.pairs[self.broken, 0]]:
            return None
        # Two copies of the nodes: "same" stays in its copy, and "different" leads to the second.
        others = np.arange(len(self.pairs)) != answer
        same, different = (
            pair_matrix(self.pairs[which], np.ones(which.sum()), self.size)
            for which in (self.same & others, ~self.same & others)
        )
        steps = sparse.block_array([[same, different], [None, same]], format="csr")
        before = breadth_first_order(steps, start)[1]
        path = [end + self.size * self.same[answer]]
        while path[-1] != start:
            if before[path[-1]] < 0:
                return None
            path.append(before[path[-1]])
        # Read the loop from just after its "different" step.
        first_copy = [int(node) for node in path[::-1] if node < self.size]
        nodes = [int(node - self.size) for node in path[::-1] if node >= self.size] + first_copy
        return self._chain(nodes) if len(set(nodes)) == len(nodes) else None

    def _chain(self, nodes: list[int]) -> Chain:
        places = [place for place, node in enumerate(nodes) if node < self.n_rows]
        by_label = [after - place > 1 for place, after in pairwise(places)]
        return Chain(tuple(nodes[place] for place in places), (*by_label, places[0] > 0))
