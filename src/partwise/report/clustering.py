"""The report of a clustering."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from partwise.io.dataset import Dataset
from partwise.report.cards import MOST_CARDS, Cards, short, what_was_read
from partwise.report.figures import colours, plot_clusters, plot_convergence
from partwise.report.page import figure_uri, write_page
from partwise.runtime.types import Array

_MOST_LISTED = 20


def write_clustering_report(
    path: Path,
    dataset: Dataset,
    model: Any,
    *,
    facts: Mapping[str, str],
    features: Sequence[Sequence[str]],
    questions: Array,
    questions_file: str,
    suspects: Sequence[Sequence[Any]],
) -> None:
    """Write the page for a fitted clustering, with each cluster's leading `features`."""
    cards, labels = Cards(dataset), np.asarray(model.labels_)
    pictured = cards.image_shape is not None or dataset.images is not None
    asked = [(cards.row(int(a)), cards.row(int(b))) for a, b in questions[:_MOST_LISTED]]
    typical = model.top_samples(6 if pictured else 4, range(len(labels)))
    clusters = [
        {
            "name": short(name),
            "colour": colour,
            "size": int((labels == name).sum()),
            "features": [] if pictured else [short(word) for word in words],
            "rows": [cards.row(int(row)) for row in rows],
        }
        for name, colour, words, rows in zip(
            model.classes_, colours(MOST_CARDS), features, typical, strict=False
        )
    ]
    has_history = len(getattr(model, "loss_history_", ())) > 0
    write_page(
        path,
        "clustering.html",
        title=f"Clusters of {short(dataset.name)}",
        figures=facts,
        view=getattr(model, "view_", None),
        map=figure_uri(plot_clusters, model, size=(6, 4.6)),
        convergence=figure_uri(plot_convergence, model) if has_history else None,
        clusters=clusters,
        n_clusters=len(model.classes_),
        n_rows=len(labels),
        questions=asked,
        questions_file=questions_file,
        suspects=[[str(cell)[:600] for cell in row] for row in suspects[:_MOST_LISTED]],
        n_suspects=len(suspects),
        read=what_was_read(dataset),
    )
