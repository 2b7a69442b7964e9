"""The figures of the factorize and cluster reports. Each draws on a matplotlib axis, and returns it."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from partwise.estimators.leading import leading
from partwise.report.appearance import as_picture, picture_shape, spectrum_axis
from partwise.report.maps import cluster_map
from partwise.report.page import figure_text
from partwise.runtime.types import Array

_BLUE, _ORANGE = "#2a6fb0", "#d9730d"
_MOST_POINTS = 5_000
_MOST_NAMED = 40
_MOST_ROWS = 24


def plot_components(
    model: Any,
    names: Sequence[str] | None = None,
    *,
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the components as pictures, as spectra or as their leading features, whichever they are.

    Parameters
    ----------
    model : estimator
        A fitted model with `components_`. The first 100 pictures or 24 rows are drawn.
    names : sequence of str, optional
        The features' names, or their wavelengths. By default, those of the data frame that was fitted.
    image_shape : (height, width) or (height, width, 3), optional
        Grey pictures are usually recognised without it.
    ax : matplotlib Axes, optional
        By default, the current one.
    """
    ax, components = current_axis(ax), np.asarray(model.components_)
    names = getattr(model, "feature_names_in_", None) if names is None else names
    if shape := image_shape or picture_shape(components):
        ax.imshow(_montage([as_picture(row, shape) for row in components[:100]]), cmap="gray")
        ax.set_axis_off()
        return ax
    rows = components[:_MOST_ROWS]
    positions = spectrum_axis(components, names)
    for number, row in enumerate(rows):
        if positions is None:
            words = [figure_text(name, 18) for name in leading(row[None], 6, names)[0]]
            ax.text(
                0.01, -number, ", ".join(words), va="center", color=colours(10)[number % 10], clip_on=True
            )
        else:
            heights = 0.85 * row / (np.abs(row).max() or 1) - number
            ax.plot(positions, heights, color=colours(10)[number % 10], lw=1.2, rasterized=len(row) > 1000)
    ax.set_yticks(-np.arange(len(rows)), [f"part_{number}" for number in range(len(rows))])
    ax.set_ylim(0.5 - len(rows), 0.5 if positions is None else 1)
    ax.xaxis.set_visible(positions is not None)
    return ax


def plot_convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted model's `loss_history_` against the iteration, on `ax` or the current axis."""
    ax, history = current_axis(ax), np.asarray(model.loss_history_)
    ax.plot(np.arange(1, len(history) + 1), history, color=_BLUE, marker="." if len(history) < 20 else "")
    if len(history) and history.max() > 10 * history.min() > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="iteration", ylabel="loss")
    return ax


def plot_rank_curve(choice: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out loss of each rank that `choose_rank` tried, on `ax` or the current axis."""
    ax = current_axis(ax)
    ax.errorbar(choice.ranks, choice.losses, choice.errors, color=_BLUE, marker="o", ms=4, capsize=3)
    ax.axvline(choice.rank, color=_ORANGE, linestyle="--", label=f"chosen: {choice.rank}")
    if np.max(choice.losses) > 10 * np.min(choice.losses) > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rank", ylabel="loss on held-out cells")
    ax.legend()
    return ax


def plot_consensus(consensus: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how often restarts put two samples together, from `NMF(n_init=...).consensus_`."""
    ax, order = current_axis(ax), np.argsort(consensus.labels, kind="stable")
    order = order[:: 1 + len(order) // 500]
    image = ax.imshow(consensus.matrix[np.ix_(order, order)], cmap="Blues", vmin=0, vmax=1)
    ax.set(xticks=[], yticks=[], xlabel="samples, by their leading part")
    ax.figure.colorbar(image, ax=ax, label="share of restarts")
    return ax


def plot_clusters(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a map of a fitted clustering's rows, coloured by cluster, on `ax` or the current axis.

    At most 5,000 rows are drawn. The map is schematic: clusters that are alike lie close, and a row lies
    between two if it resembles both.
    """
    ax, labels = current_axis(ax), np.asarray(model.labels_)
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_POINTS]
    classes = list(model.classes_)
    clusters = np.array([classes.index(label) for label in labels[rows]])
    points = cluster_map(model.embedding_[rows], clusters)
    size = float(np.clip(8_000 / len(rows), 4, 36))
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=size,
        c=np.array(colours(len(classes)))[clusters],
        lw=0,
        alpha=0.8,
        rasterized=True,
    )
    box = {"boxstyle": "round,pad=.2", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for cluster in np.unique(clusters) if len(classes) <= _MOST_NAMED else ():
        x, y = np.median(points[clusters == cluster], axis=0)
        ax.text(
            x,
            y,
            figure_text(classes[cluster], 16),
            ha="center",
            va="center",
            fontsize=12 if len(classes) < 15 else 8,
            bbox=box,
        )
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
    return ax


def colours(count: int) -> list[str]:
    """A colour for each of `count` groups. They repeat after 20."""
    pairs = [to_hex(matplotlib.colormaps["tab20"](index)) for index in range(20)]
    palette = pairs[::2] + pairs[1::2]
    return [palette[index % 20] for index in range(count)]


def current_axis(ax: Axes | None) -> Axes:
    """`ax`, or else pyplot's current axis."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def _montage(pictures: list[Array]) -> Array:
    across = math.ceil(math.sqrt(len(pictures)))
    gap = max(1, len(pictures[0]) // 16)
    margins = [(0, gap), (0, gap), (0, 0)][: pictures[0].ndim]
    tiles = [np.pad(picture, margins, constant_values=255) for picture in pictures]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % across)
    return np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)])
