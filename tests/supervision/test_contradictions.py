from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partwise import Constraints
from partwise.supervision.contradictions import Contradictions

ANSWERS = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.booleans()), max_size=12)


def test_a_chain_reads_the_same_through_each_of_its_answers():
    found = Contradictions(Constraints([(0, 1), (1, 2), (2, 3)], [(0, 2)]), np.full(4, -1))
    assert [set(found.through(answer).rows) for answer in (0, 1, 3)] == [{0, 1, 2}] * 3
    assert found.through(2) is None
    assert found.first().describe("abcd") == "a = b = c, yet a and c differ"


def test_labels_are_steps_of_a_chain():
    found = Contradictions(Constraints([(1, 2)]), np.array([0, 0, 1, 1]))
    assert found.first().describe() == "1 = 2, yet 1 and 2 differ (by label)"
    found = Contradictions(Constraints([(1, 2)], [(0, 2)]), np.array([0, 0, -1]))
    assert found.first().describe() == "0 = 1 (by label) = 2, yet 0 and 2 differ"


@given(ANSWERS, st.lists(st.sampled_from([-1, -1, -1, 0, 1]), min_size=8, max_size=8))
def test_chains_are_made_of_hints_and_none_is_missed(answers, codes):
    answers = [answer for answer in answers if answer[0] != answer[1]]
    said = {(frozenset((a, b)), same, False) for a, b, same in answers}
    labelled = [row for row in range(8) if codes[row] >= 0]
    said |= {(frozenset((a, b)), codes[a] == codes[b], True) for a in labelled for b in labelled if a < b}
    tied = np.eye(8)
    for (a, b), same, _ in said:
        tied[a, b] = tied[b, a] = max(tied[a, b], same)
    tied = np.linalg.matrix_power(tied, 8) > 0

    constraints = Constraints.from_answers(
        [answer[:2] for answer in answers], [answer[2] for answer in answers]
    )
    found = Contradictions(constraints, np.array(codes))
    assert (found.first() is not None) == any(tied[tuple(rows)] and not same for rows, same, _ in said)
    for chain in filter(None, [found.first(), *map(found.through, range(len(answers)))]):
        steps = [(frozenset(rows), True) for rows in pairwise(chain.rows)]
        steps.append((frozenset((chain.rows[0], chain.rows[-1])), False))
        assert {(*step, flag) for step, flag in zip(steps, chain.by_label, strict=True)} <= said
