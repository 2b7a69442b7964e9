"""The questions most worth asking."""

import numpy as np

from partwise.runtime.types import Array


def choose_questions(beliefs: Array, asked: Array, count: int) -> Array:
    anchors = beliefs.argmax(axis=0)
    taken = {frozenset(pair) for pair in asked.tolist()}
    pairs = [(row, anchors[beliefs[row].argmax()]) for row in np.argsort(beliefs.max(axis=1))]
    fresh = [pair for pair in pairs if pair[0] != pair[1] and frozenset(pair) not in taken]
    return np.array(fresh[:count], np.intp).reshape(-1, 2)
