"""What `partwise cluster` says about a fitted model, whichever method made it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from partwise.io.dataset import Dataset
from partwise.runtime.types import Array
from partwise.supervision.constraints import Constraints
from partwise.supervision.contradictions import Contradictions
from partwise.supervision.labels import encode_labels
from partwise.supervision.metrics import clustering_accuracy

_RELATION = {True: "same", False: "different"}
_MOST_CHAINS = 100  # each takes a search through the answers
_MOST_CLASSES = 200  # with more, the data's labels are measurements


@dataclass
class Review:
    """A clustering of `dataset`, with the hints `y` and `answers` that it was given."""

    model: Any
    dataset: Dataset
    y: Array | None
    answers: Constraints

    def questions(self, count: int) -> list[list[int]]:
        """The model's own suggestions, or else its least sure rows, each with the surest of its cluster."""
        if count and hasattr(self.model, "suggest"):
            return self.model.suggest(count).tolist()
        order, labels = (
            np.argsort(self.model.confidence_, kind="stable").tolist(),
            self.model.labels_.tolist(),
        )
        surest = {labels[row]: row for row in order}
        asked = {frozenset(pair) for pair in self.answers.pairs.tolist()}
        pairs = [[row, surest[labels[row]]] for row in order[: count + len(asked) + len(surest)]]
        return [pair for pair in pairs if pair[0] != pair[1] and frozenset(pair) not in asked][:count]

    @cached_property
    def suspects(self) -> list[tuple[str, str, str, float, str]]:
        """The rows of suspects.csv: the model's own suspects, or else the answers that it goes against."""
        ids, answers = self.dataset.ids, self.answers
        if hasattr(self.model, "explain_suspects"):
            found = self.model.explain_suspects(ids)
            return [(one.a, one.b, _RELATION[one.same], round(one.doubt, 3), one.reason) for one in found]
        doubts = self.model.confidence_[answers.pairs].min(axis=1).astype(float).round(3)
        broken = sorted(np.flatnonzero(~self._satisfied & (answers.weights > 0)), key=lambda i: -doubts[i])
        contradictions = Contradictions(answers, encode_labels(self.y, len(ids))[1]) if broken else None
        rows: list[tuple[str, str, str, float, str]] = []
        for answer in broken:
            (a, b), same = answers.pairs[answer], answers.same[answer]
            chain = (
                contradictions.through(int(answer)) if contradictions and len(rows) < _MOST_CHAINS else None
            )
            where = " and ".join(dict.fromkeys(map(str, self.model.labels_[[a, b]])))
            reason = (
                f"the hints conflict: {chain.describe(ids)}" if chain else f"the fit puts them in {where}"
            )
            rows.append((ids[a], ids[b], _RELATION[same], doubts[answer], reason))
        return rows

    @cached_property
    def groups(self) -> list[dict[str, Any]]:
        """Each cluster's name and size, its leading features and the ids of its typical rows."""
        model, names = self.model, self.dataset.column_names
        has_features = names is not None and getattr(model, "kernel", None) != "rbf"
        features = model.top_features(10, names) if has_features else [[] for _ in model.classes_]
        typical = model.top_samples(5, self.dataset.ids)
        return [
            {"cluster": name, "size": int((model.labels_ == name).sum()), "features": words, "typical": rows}
            for name, words, rows in zip(model.classes_.tolist(), features, typical, strict=True)
        ]

    @cached_property
    def facts(self) -> dict[str, int | float]:
        """Counts and shares, by name. Labels that came with the data and were not hints serve as a check."""
        labels, n_pairs = self.model.labels_, len(self.answers.pairs)
        facts: dict[str, int | float] = {"rows": len(labels), "clusters": len(self.model.classes_)}
        if n_pairs:
            facts |= {"pairs": n_pairs, "pairs_satisfied": float(self._satisfied.mean())}
        given = np.zeros(len(labels), bool) if self.y is None else ~np.isin(self.y.astype(str), ["", "-1"])
        if given.any():
            facts["labels"] = int(given.sum())
        facts["mean_confidence"] = float(np.mean(self.model.confidence_))
        truth = np.array(self.dataset.labels or [""] * len(labels))
        checked = (truth != "") & ~given
        if 1 < len(set(truth[checked])) <= _MOST_CLASSES:
            facts["agreement_with_known_labels"] = float(clustering_accuracy(truth[checked], labels[checked]))
        return facts

    @property
    def worded_facts(self) -> dict[str, str]:
        """`facts` for people."""
        return {
            name.replace("_", " ").capitalize(): f"{value:.1%}" if isinstance(value, float) else f"{value:,}"
            for name, value in self.facts.items()
        }

    @property
    def _satisfied(self) -> Array:
        a, b = self.model.labels_[self.answers.pairs.T]
        return (a == b) == self.answers.same
