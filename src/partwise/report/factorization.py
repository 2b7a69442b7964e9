"""The report of a factorization."""

from pathlib import Path
from typing import Any

import numpy as np

from partwise.estimators.leading import leading
from partwise.io.dataset import Dataset
from partwise.report.appearance import spectrum_axis
from partwise.report.cards import MOST_CARDS, Cards, short, what_was_read
from partwise.report.figures import plot_components, plot_consensus, plot_convergence, plot_rank_curve
from partwise.report.page import figure_uri, write_page
from partwise.runtime.types import Array

MOST_CONSENSUS_ROWS = 2_000


def write_factorization_report(
    path: Path, dataset: Dataset, model: Any, codes: Array, choice: Any = None
) -> None:
    """Write the page for a fitted `NMF`, its `codes` and, if the rank was chosen, that `choice`."""
    cards, components = Cards(dataset), np.asarray(model.components_)
    stability = getattr(model, "stability_", None)
    plain = cards.image_shape is None and dataset.images is None
    spectra = None
    if plain and spectrum_axis(components, dataset.column_names) is not None:
        size = (9, 0.8 + 0.5 * min(len(components), 24))
        spectra = figure_uri(plot_components, model, dataset.column_names, size=size)
    parts = [
        {
            "share": float(model.shares_[number]),
            "stability": None if stability is None else float(stability[number]),
            "picture": cards.picture(component),
            "bars": cards.bars(component) if plain and not spectra else [],
            "rows": [cards.row(row) for row in leading(codes.T[number : number + 1], 3 if plain else 4)[0]],
        }
        for number, component in enumerate(components[:MOST_CARDS])
    ]
    write_page(
        path,
        "factorization.html",
        title=f"Parts of {short(dataset.name)}",
        figures=_facts(dataset, model),
        model=model,
        parts=parts,
        n_parts=len(components),
        spectra=spectra,
        plots=_plots(model, choice, len(codes)),
        read=what_was_read(dataset),
    )


def _facts(dataset: Dataset, model: Any) -> dict[str, str]:
    facts = {
        "Rows": f"{dataset.values.shape[0]:,}",
        "Columns": f"{dataset.values.shape[1]:,}",
        "Parts": str(len(model.components_)),
        "Explained": f"{model.explained_:.1%}",
        "Loss": "Frobenius" if model.beta_loss == "frobenius" else "KL",
    }
    return facts | ({"Missing cells": f"{model.n_missing_:,}"} if model.n_missing_ else {})


def _plots(model: Any, choice: Any, n_rows: int) -> list[tuple[str, str]]:
    ending = "converged" if model.converged_ else "stopped without converging"
    plots = [(figure_uri(plot_convergence, model), f"The fit {ending} after {model.n_iter_} iterations.")]
    if choice is not None:
        caption = "How well each rank predicts cells that it did not see, with the standard error."
        plots.append((figure_uri(plot_rank_curve, choice), caption))
    if getattr(model, "consensus_", None) is not None and n_rows <= MOST_CONSENSUS_ROWS:
        caption = "How often the restarts put two samples together. Clean blocks mean a stable grouping."
        plots.append((figure_uri(plot_consensus, model.consensus_), caption))
    return plots
