"""The figures of the scene reports. Each draws on a matplotlib axis, and returns it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from partwise.report.figures import colours, current_axis
from partwise.report.overlays import blend, palette
from partwise.report.page import figure_text
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN

_MOST_WRITTEN = 14  # classes for which the cells of a confusion matrix have room for numbers


def plot_overlay(image: Any, labels: Array, labeler: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw `image` tinted by its `labels`, with a legend.

    Parameters
    ----------
    image : array of shape (height, width, 3)
    labels : array of shape (height, width)
    labeler : SceneLabeler, optional
        Gives the classes their names and colours.
    ax : matplotlib Axes, optional
        By default, the current one.
    """
    ax, shades, labels = current_axis(ax), palette(labeler), np.asarray(labels)
    names: dict[Any, str] = {UNKNOWN: "unknown"} | getattr(labeler, "names_", {})
    ax.imshow(blend(image, labels, shades))
    keys = [Patch(color=tuple(shades[index] / 255)) for index in np.unique(labels)]
    texts = [figure_text(names.get(index, index)) for index in np.unique(labels)]
    ax.legend(keys, texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_axis_off()
    return ax


def plot_confusion(confusion: Array, names: Sequence[Any], *, ax: Axes | None = None) -> Axes:
    """Draw a confusion matrix (true class by predicted class) as percentages of each true class."""
    ax, confusion = current_axis(ax), np.asarray(confusion)
    shares = 100 * confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    texts = [figure_text(name, 16) for name in names]
    ax.set_xticks(range(len(texts)), texts, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(texts)), texts)
    ax.tick_params(length=0, labelsize=min(10, 200 / len(texts)))
    ax.set(xlabel="predicted", ylabel="true")
    if len(texts) <= _MOST_WRITTEN:
        for row, column in np.argwhere(shares >= 0.5):
            ink = "white" if shares[row, column] > 55 else "black"
            ax.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=ink, size=9)
    return ax


def plot_class_tree(model: Any, names: Sequence[Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the hierarchy of classes, with each branch coloured by its technique.

    Parameters
    ----------
    model : ReconstructionClassifier
        Fitted with `method="tree"`; or its `tree_`.
    names : sequence of str, optional
        By default, the model's `classes_`.
    ax : matplotlib Axes, optional
    """
    if (tree := getattr(model, "tree_", model)) is None:
        raise InputError('this model has no class tree; fit it with method="tree"')
    ax, inks = current_axis(ax), colours(2)
    names = getattr(model, "classes_", range(len(tree.children) + 1)) if names is None else names
    order = [leaf for branch in tree.forks()[-1] for leaf in branch]
    nodes: list[tuple[float, float]] = [(0, order.index(leaf)) for leaf in range(len(order))]
    for children, techniques in zip(tree.children, tree.techniques, strict=True):
        (left_x, left_y), (right_x, right_y) = ends = [nodes[child] for child in children]
        x, y = min(left_x, right_x) - 1, (left_y + right_y) / 2
        nodes.append((x, y))
        for (end_x, end_y), technique in zip(ends, techniques, strict=True):
            ax.plot([x, x, end_x], [y, end_y, end_y], color=inks[technique], lw=2)
    ax.set_yticks(range(len(order)), [figure_text(names[leaf], 20) for leaf in order])
    ax.set(xticks=[], ylim=(len(order) - 0.5, -0.5))
    ax.tick_params(length=0, labelleft=False, labelright=True)
    ax.spines[:].set_visible(False)
    ax.legend(
        [Patch(color=ink) for ink in inks], ["PCA", "NMF"], loc="lower left", bbox_to_anchor=(0, 1), ncols=2
    )
    return ax


def plot_dispersion(
    dispersions: Array, advantages: Array, names: Sequence[Any], *, ax: Axes | None = None
) -> Axes:
    """Draw NMF's advantage over PCA against each class's dispersion. Both have the shape (seeds, classes)."""
    ax = current_axis(ax)
    x, y = np.mean(dispersions, axis=0), np.mean(advantages, axis=0)
    ax.axhline(0, color="#8a9099", lw=1)
    ax.errorbar(x, y, np.std(advantages, axis=0), np.std(dispersions, axis=0), "o", color=colours(1)[0], lw=1)
    for name, *place in zip(names, x, y, strict=True):
        ax.annotate(figure_text(name, 16), (place[0], place[1]), (4, 4), textcoords="offset points", size=9)
    ax.set(xlabel="dispersion", ylabel="log2(alpha of NMF / alpha of PCA)")
    ax.margins(0.12)
    return ax
