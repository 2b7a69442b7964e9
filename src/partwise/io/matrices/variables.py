"""Choosing the matrix, its names and its labels among the variables of an archive."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from partwise.io.dataset import Dataset, Request, as_names, listed
from partwise.io.limits import check_size
from partwise.runtime.errors import InputError

_MATRIX = ("x", "fea", "data", "matrix", "counts")
_LABELS = ("y", "gnd", "labels", "label", "target", "classes")
_ROW_NAMES = ("row_names", "rownames", "ids", "sample_names")
_COLUMN_NAMES = ("column_names", "colnames", "feature_names", "columns")


@dataclass(frozen=True)
class Variable:
    """An array that has not been read yet."""

    shape: tuple[int, ...]
    read: Callable[[], Any]
    sparse: bool = False


def from_variables(request: Request, variables: Mapping[str, Variable]) -> Dataset:
    """The variable that `request.key` names, or else the one with a usual name, or else the only matrix."""
    key = request.key or _choose(request, variables)
    if key not in variables:
        raise InputError(f'{request.path} has no variable "{key}"; it has {listed(list(variables), 12)}')
    matrix, used = variables[key], {key}
    if not matrix.sparse:
        check_size(request.path, matrix.shape, on_disk=request.on_disk is not False)

    def vector(usual: tuple[str, ...], length: int) -> list[str] | None:
        for name, variable in variables.items():
            if name.lower() in usual and variable.shape in {(length,), (length, 1), (1, length)}:
                used.add(name)
                return as_names(cell.item() if np.ndim(cell) else cell for cell in np.ravel(variable.read()))
        return None

    dataset = Dataset(values=matrix.read())
    if len(matrix.shape) == 2:
        n_rows, n_columns = matrix.shape
        dataset.row_names, dataset.column_names = vector(_ROW_NAMES, n_rows), vector(_COLUMN_NAMES, n_columns)
        dataset.labels = vector(_LABELS, n_rows)
        if dataset.labels is None and request.transpose is not False:
            dataset.labels = vector(_LABELS, n_columns)  # one label a column says where the samples are
            dataset.samples_in_columns = dataset.labels is not None
    if len(variables) > 1:
        unused = [name for name in variables if name not in used]
        dataset.notes.append(f'variable "{key}"' + f"; left out: {listed(unused, 8)}" * bool(unused))
    if labels := [name for name in sorted(used - {key}) if name.lower() in _LABELS]:
        dataset.notes.append(f"labels: {listed(labels)}")
    return dataset


def _choose(request: Request, variables: Mapping[str, Variable]) -> str:
    matrices = [name for name, item in variables.items() if len(item.shape) == 2 and min(item.shape) > 1]
    candidates = [name for name in matrices if name.lower() in _MATRIX] or matrices or list(variables)
    if len(candidates) != 1:
        held = f"the variables {listed(candidates, 12)}; choose one with --key" if candidates else "no arrays"
        raise InputError(f"{request.path} holds {held}")
    return candidates[0]
