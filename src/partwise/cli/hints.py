"""Labels from the command line's options, and a fit that speaks of hints by their ids."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise.cli.common import Common
from partwise.cli.reading import Reading
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.io.dataset import Dataset


def read_labelled(
    data: Path, labels: Path | None, reading: Reading, common: Common, **placement: Any
) -> tuple["Dataset", Any]:
    """The data, and `y` or None.

    `--label-column` picks from the file `labels` if there is one, and otherwise from the data. Labels that
    were merely found in the data are never used as hints.
    """
    from partwise.io.labels import read_labels

    column = reading.label_column
    dataset = replace(reading, label_column=None if labels else column).read(data, common, **placement)
    dataset.require_unique_ids()
    if labels is not None:
        return dataset, _as_y(read_labels(labels, dataset.ids, column=column, encoding=reading.encoding))
    if column is not None and dataset.labels is None:
        raise InputError(f'{data} has no column "{column}" of labels for its samples; give --labels a file')
    return dataset, _as_y(dataset.labels) if column is not None and dataset.labels else None


def fit_with_hints(model: Any, X: Any, y: Any, answers: Any, ids: list[str]) -> None:
    """Fit `model`. The library tells conflicts by row numbers; here they go by `ids`, or to suspects.csv."""
    from partwise.guidance.certainty import ConflictError

    warnings.filterwarnings("ignore", "The hints cannot all hold")
    try:
        model.fit(X, y, constraints=answers)
    except ConflictError as error:
        raise InputError(error.describe(ids)) from error


def _as_y(labels: list[str]) -> Any:
    """Whole numbers become integers, so that further clusters get numbers too."""
    import numpy as np

    known = set(labels) - {"", "-1"}
    if not known:
        warnings.warn("no row has a label yet", stacklevel=2)
        return None
    if all(label.isascii() and label.isdigit() and label == str(int(label)) for label in known):
        return np.array([int(label or -1) for label in labels])
    return np.array(labels, object)
