"""What `partwise cluster` says about a fitted model, whichever method made it."""

from typing import Any

import numpy as np

from partwise.io.dataset import Dataset
from partwise.runtime.types import Array
from partwise.supervision.constraints import Constraints
from partwise.supervision.metrics import clustering_accuracy

_RELATION = {True: "same", False: "different"}


def questions(model: Any, answers: Constraints, count: int) -> Array:
    """The model's own suggestions, or else its least sure rows, each with the surest of its cluster."""
    if count and hasattr(model, "suggest"):
        return model.suggest(count)
    order = np.argsort(model.confidence_, kind="stable")
    surest = dict(zip(model.labels_[order].tolist(), order.tolist(), strict=True))
    asked = {frozenset(pair) for pair in answers.pairs.tolist()}
    rows = order[: count + len(asked) + len(surest)]
    pairs = [
        (row, surest[label]) for row, label in zip(rows.tolist(), model.labels_[rows].tolist(), strict=True)
    ]
    fresh = [pair for pair in pairs if pair[0] != pair[1] and frozenset(pair) not in asked]
    return np.array(fresh[:count], np.intp).reshape(-1, 2)


def suspects(model: Any, answers: Constraints, ids: list[str]) -> list[tuple[str, str, str, float, str]]:
    """The rows of suspects.csv: the model's own suspects, or else the answers that it goes against."""
    if hasattr(model, "explain_suspects"):
        found = model.explain_suspects(ids)
        return [
            (one.a, one.b, _RELATION[bool(one.same)], round(float(one.doubt), 3), one.reason) for one in found
        ]
    broken = answers.select(~_kept(model, answers) & (answers.weights > 0))
    rows = []
    for (a, b), same in zip(broken.pairs.tolist(), broken.same.tolist(), strict=True):
        where = (
            f"clusters {model.labels_[a]} and {model.labels_[b]}" if same else f"cluster {model.labels_[a]}"
        )
        doubt = round(float(min(model.confidence_[a], model.confidence_[b])), 3)
        rows.append((ids[a], ids[b], _RELATION[same], doubt, f"the fit puts them in {where}"))
    return sorted(rows, key=lambda row: -row[3])


def features(model: Any, dataset: Dataset) -> list[list[str]]:
    """The leading features of each cluster, if they have names and the kernel has features."""
    if dataset.column_names is None or getattr(model, "kernel", "linear") == "rbf":
        return [[] for _ in model.classes_]
    return model.top_features(10, dataset.column_names)


def facts(model: Any, dataset: Dataset, y: Any, answers: Constraints) -> dict[str, Any]:
    """Counts and shares, by name. Labels that came with the data and were not hints serve as a check."""
    found: dict[str, Any] = {"rows": len(model.labels_), "clusters": len(model.classes_)}
    if len(answers.pairs):
        found |= {"pairs": len(answers.pairs), "pairs satisfied": float(_kept(model, answers).mean())}
    given = np.zeros(len(model.labels_), bool) if y is None else ~np.isin(y.astype(str), ["", "-1"])
    if given.any():
        found["labels"] = int(given.sum())
    found["mean confidence"] = float(np.mean(model.confidence_))
    if dataset.labels is not None:
        truth = np.array(dataset.labels)
        checked = (truth != "") & ~given
        if 1 < len(set(truth[checked])) <= max(100, len(model.classes_)):
            found["agreement with known labels"] = float(
                clustering_accuracy(truth[checked], model.labels_[checked])
            )
    return found


def _kept(model: Any, answers: Constraints) -> Array:
    a, b = model.labels_[answers.pairs.T]
    return (a == b) == answers.same
