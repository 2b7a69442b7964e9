"""The stages in order, from graphs and hints to beliefs."""

from partwise.guidance.certainty import ConflictError, honour_certain, lean_towards
from partwise.guidance.committee import deliberate, gauge, propose_count, seat
from partwise.guidance.evidence import Evidence
from partwise.guidance.geometry import Geometry
from partwise.guidance.graph import Graph
from partwise.guidance.reading import fill_empty
from partwise.runtime.types import Array

_TRIAL_CLUSTERS = 10  # sizes the graphs on which a number of clusters is proposed


def decide(
    geometry: Geometry, hints: Evidence, tied: Array, n_clusters: int | None
) -> tuple[Graph, Evidence, Array, Array]:
    """The best graph, `hints` with their error rate, and the beliefs as `weigh_answers` returns them.

    `tied` comes from `tied_groups`. Without `n_clusters`, a number is proposed, and raised if the certain
    pairs need more.
    """
    count = n_clusters or propose_count(seat(geometry.graphs(_TRIAL_CLUSTERS), hints), hints)
    while True:
        seats = seat(geometry.graphs(count), hints)
        gauged = gauge(seats[0], hints)
        beliefs, together = deliberate(seats, gauged)
        beliefs = lean_towards(beliefs, fill_empty(beliefs, hints))
        try:
            return seats[0], gauged, honour_certain(beliefs, tied, hints), together
        except ConflictError:
            if n_clusters:
                raise
            count += 1
