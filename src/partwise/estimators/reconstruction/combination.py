"""Two ways to combine PCA and NMF models, from Guillamet, Schiele and Vitrià (2002).

Errors come as an array (rows, techniques, classes), with the techniques in the order of `TECHNIQUES`.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from partwise.runtime.types import Array

TECHNIQUES = ("pca", "nmf")


def count_confusions(truth: Array, predicted: Array, n_classes: int) -> Array:
    """How often each true class (row) was given each class (column)."""
    pairs = truth.astype(np.intp) * n_classes + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def alpha(confusion: Array) -> Array:
    """The paper's goodness of each class's model: its own rows that it wins, over the others that it wins."""
    own = np.diagonal(confusion)
    others = confusion.sum(axis=0) - own
    return np.divide(own, others, out=np.where(own > 0, np.inf, 0), where=others > 0)


def alphas(errors: Array, codes: Array) -> Array:
    """`alpha` (techniques, classes) of the classifiers that use one technique throughout."""
    n_classes = errors.shape[2]
    return np.array([alpha(count_confusions(codes, won, n_classes)) for won in errors.argmin(axis=2).T])


@dataclass(frozen=True)
class ClassTree:
    """A binary tree over the classes, in which each branch is judged by its own technique.

    As in SciPy's linkage, nodes below the number of classes are leaves, and the others are the rows of
    `children` in order. The last is the root.
    """

    children: Array  # (classes - 1, 2)
    techniques: Array  # (classes - 1, 2), indices into TECHNIQUES

    @classmethod
    def learn(cls, errors: Array, codes: Array) -> "ClassTree":
        """Join the most confused classes first, then give each fork its best techniques. Rows are held out."""
        n_classes = errors.shape[2]
        confusion = sum(count_confusions(codes, won, n_classes) for won in errors.argmin(axis=2).T)
        rates = confusion / np.maximum(np.sum(confusion, axis=1, keepdims=True), 1)
        children = linkage(squareform(2 - rates - rates.T, checks=False), "average")[:, :2].astype(int)
        tree = cls(children, np.zeros_like(children))
        weights = 1 / np.bincount(codes)[codes]
        for fork, (left, right) in enumerate(tree.forks()):
            on_left, on_right = np.isin(codes, left), np.isin(codes, right)
            first, second = errors[..., left].min(axis=2), errors[..., right].min(axis=2)
            gains = {
                (a, b): weights @ np.where(first[:, a] <= second[:, b], on_left, on_right)
                for a, b in product(range(len(TECHNIQUES)), repeat=2)
            }
            tree.techniques[fork] = max(gains, key=gains.__getitem__)
        return tree

    def forks(self) -> list[tuple[list[int], list[int]]]:
        """The classes on the two branches of each fork."""
        members = [[leaf] for leaf in range(len(self.children) + 1)]
        for left, right in self.children:
            members.append(members[left] + members[right])
        return [(members[left], members[right]) for left, right in self.children]

    def regrets(self, errors: Array) -> Array:
        """By how much the way to each class loses at its forks: 0 for the class that the tree picks."""
        regrets = np.zeros((len(errors), errors.shape[2]))
        for (left, right), (a, b) in zip(self.forks(), self.techniques, strict=True):
            lead = (errors[:, a, left].min(axis=1) - errors[:, b, right].min(axis=1))[:, None]
            regrets[:, left] += np.maximum(lead, 0)
            regrets[:, right] += np.maximum(-lead, 0)
        return regrets
