"""The report of a clustering."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from partwise.io.dataset import Dataset
from partwise.report.cards import MOST_CARDS, Cards, short, what_was_read
from partwise.report.figures import colours, plot_clusters, plot_convergence
from partwise.report.page import figure_uri, write_page

_MOST_LISTED = 20


def write_clustering_report(
    path: Path,
    dataset: Dataset,
    model: Any,
    *,
    facts: Mapping[str, str],
    groups: Sequence[Mapping[str, Any]],
    questions: Sequence[Sequence[int]],
    questions_file: str,
    suspects: Sequence[Sequence[Any]],
) -> None:
    """Write the page for a fitted clustering, whose `groups` are as in summary.json."""
    cards, n_rows = Cards(dataset), len(model.labels_)
    pictured = cards.image_shape is not None or dataset.images is not None
    asked = [(cards.row(a), cards.row(b)) for a, b in questions[:_MOST_LISTED]]
    typical = model.top_samples(8 if pictured else 4)
    clusters = [
        {
            "name": short(group["cluster"]),
            "colour": colour,
            "size": group["size"],
            "features": [] if pictured else [short(word) for word in group["features"]],
            "rows": [cards.row(row) for row in rows],
        }
        for group, colour, rows in zip(groups, colours(MOST_CARDS), typical, strict=False)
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
        n_rows=n_rows,
        questions=asked,
        questions_file=questions_file,
        suspects=[[str(cell)[:600] for cell in row] for row in suspects[:_MOST_LISTED]],
        n_suspects=len(suspects),
        read=what_was_read(dataset),
    )
