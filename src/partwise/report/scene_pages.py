"""The pages of `scene label` and `scene study`, each made from the command's summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from partwise.estimators.reconstruction.combination import ClassTree
from partwise.report.page import figure_uri, image_uri, write_page
from partwise.report.scene_figures import plot_class_tree, plot_confusion, plot_dispersion
from partwise.runtime.types import Array

_MOST_FAILURES = 50


def write_label_page(path: Path, summary: Mapping[str, Any], previews: Sequence[tuple[str, Array]]) -> None:
    """`previews` has the caption and the overlay of some of the images."""
    facts = {"Images": f"{summary['images']:,}", "Mean confidence": f"{summary['confidence']:.0%}"}
    scores, confusion = summary.get("scores"), None
    if scores:
        facts |= {
            "Pixel accuracy": f"{scores['accuracy']:.1%}",
            "Mean recall": f"{scores['mean_recall']:.1%}",
            "Mean IoU": f"{scores['mean_iou']:.1%}",
        }
        confusion = _confusion_uri(scores["confusion"], scores["classes"])
    write_page(
        path,
        "scene_label.html",
        title=f"Labels of {summary['source']}",
        figures=facts,
        summary=summary,
        failures=summary["failures"][:_MOST_FAILURES],
        scores=scores,
        confusion=confusion,
        previews=[(caption, image_uri(pixels)) for caption, pixels in previews],
    )


def write_study_page(path: Path, summary: Mapping[str, Any], tree: ClassTree) -> None:
    """The tables are means over the summary's trials, and `tree` is that of the first."""
    names, trials = summary["classes"], summary["trials"]

    def over_seeds(key: str) -> Array:
        return np.array([trial[key] for trial in trials], float)

    confusions = {}
    for name in trials[0]["confusions"]:
        tables = np.array([trial["confusions"][name] for trial in trials])
        rates = 100 * np.trace(tables, axis1=1, axis2=2) / tables.sum(axis=(1, 2))
        confusions[name] = _confusion_uri(tables.sum(axis=0), names), _spread(rates, ".1f")
    accuracies, alphas, errors = (
        100 * over_seeds("accuracies"),
        over_seeds("alphas"),
        over_seeds("mean_errors"),
    )
    sizes = np.array([trial["confusions"]["pca"].sum(axis=1) for trial in trials])
    columns = {
        "dispersion": _spread(over_seeds("dispersions"), ".3f"),
        "alpha_pca": _spread(alphas[:, 0], ".2f"),
        "alpha_nmf": _spread(alphas[:, 1], ".2f"),
        "nmf_chosen": [f"{count:.0f} of {len(trials)}" for count in over_seeds("nmf_chosen").sum(axis=0)],
        "error_pca": _spread(errors[:, 0], ".4f"),
        "error_nmf": _spread(errors[:, 1], ".4f"),
        "pca_closer": _spread(100 * over_seeds("pca_closer") / sizes, ".0f"),
    }
    write_page(
        path,
        "scene_study.html",
        title=f"PCA against NMF on {summary['source']}",
        summary=summary,
        confusions=confusions,
        rows=[
            {"name": name} | {key: cells[place] for key, cells in columns.items()}
            for place, name in enumerate(names)
        ],
        accuracies=[
            [name, *cells]
            for name, cells in zip(("PCA", "NMF", "Mixed", "Tree"), _spread(accuracies, ".1f"), strict=True)
        ],
        tree=figure_uri(plot_class_tree, tree, names, size=(5, 1 + 0.3 * len(names))),
        dispersion=figure_uri(
            plot_dispersion, over_seeds("dispersions"), over_seeds("advantages"), names, size=(5, 3.6)
        ),
    )


def _confusion_uri(confusion: Array, names: Sequence[str]) -> str:
    return figure_uri(plot_confusion, confusion, names, size=(5, 4.6))


def _spread(values: Array, style: str) -> Any:
    """The mean and standard deviation along the first axis, as text in nested lists."""
    if values.ndim > 1:
        return [_spread(part, style) for part in values.swapaxes(0, 1)]
    if not np.isfinite(values).all():
        return "∞"
    return f"{values.mean():{style}}" + (f" ± {values.std(ddof=1):{style}}" if len(values) > 1 else "")
