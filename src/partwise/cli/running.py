"""What factorize, cluster and apply share round a fit: checks in the user's terms, Dask and the summary."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from partwise import __version__
from partwise.io.dataset import Dataset, counted, listed
from partwise.io.limits import require
from partwise.io.outputs import write_json
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import first_place, stored_cells
from partwise.runtime.types import Matrix

_CONNECT_SECONDS = 15


def check_cells(dataset: Dataset, *, negative: str | None, missing: str | None) -> None:
    """Refuse infinity by its row and column; likewise negative and missing cells, if given a way out."""
    if not dataset.in_memory:
        return
    values = dataset.values
    cells = stored_cells(values)
    low, high = cells.min(initial=0), cells.max(initial=0)
    if low >= 0 and high < np.inf:
        return
    faults = (
        ("infinite", np.isinf, "correct them, or leave them empty"),
        ("missing", np.isnan, missing),
        ("negative", lambda cells: cells < 0, negative),
    )
    for kind, test, way_out in faults:
        if way_out is not None and (faulty := test(cells)).any():
            count = counted(np.count_nonzero(faulty), f"{kind} value")
            row, column = first_place(values, faulty)
            place = f"in row {listed([dataset.ids[row]])}, column {listed([dataset.feature_ids[column]])}"
            raise InputError(f"{dataset.path} has {count}, the first {place}; {way_out}")


@contextmanager
def naming_options(options: Mapping[str, str]) -> Iterator[None]:
    """Reword the library's errors and warnings, with each parameter in `options` named as its option."""
    pattern = re.compile(rf"(?<![\w\"/.-])`?({'|'.join(map(re.escape, options))})(?![\w\"])`?(=)?")

    def reworded(message: object) -> str:
        return pattern.sub(lambda found: options[found[1]] + " " * bool(found[2]), str(message))

    with warnings.catch_warnings():
        show = warnings.showwarning
        warnings.showwarning = lambda message, *more, **named: show(reworded(message), *more, **named)
        try:
            yield
        except InputError as error:
            raise InputError(reworded(error)) from error


@contextmanager
def placed(dataset: Dataset, scheduler: str | None) -> Iterator[Matrix]:
    """The dataset's values: as they are, or as a Dask array on the cluster at `scheduler`."""
    if scheduler is None:
        yield dataset.values
        return
    from partwise.io.matrices.blocks import as_dask_array

    with connect(scheduler) as client:
        yield as_dask_array(dataset, client)


def connect(scheduler: str) -> Any:
    """A client of the Dask scheduler at this address, for use in a `with` block."""
    distributed = require("distributed", "--scheduler", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"the Dask scheduler at {scheduler} has no workers; start one") from error
    return client


def write_summary(folder: Path, command: str, dataset: Dataset, model: Any, **results: Any) -> None:
    """Write summary.json: what was read, the model's settings, and the `results`."""
    n_rows, n_columns = dataset.values.shape
    settings = {
        name: value
        for name, value in model.get_params(deep=False).items()
        if isinstance(value, str | int | float | None) and name != "callback"
    }
    data = {"name": dataset.name, "rows": n_rows, "columns": n_columns, "notes": dataset.notes}
    header = {"command": command, "version": __version__, "data": data}
    write_json(
        folder / "summary.json", header | {"model": type(model).__name__, "settings": settings} | results
    )
