"""`partwise apply`."""

import warnings
from pathlib import Path
from typing import Any

from partwise.cli.cluster import write_clusters
from partwise.cli.common import Common
from partwise.cli.factorize import part_names
from partwise.cli.reading import Reading
from partwise.io.outputs import output_folder, write_numbers
from partwise.runtime.errors import InputError


def apply(
    model: Path, data: Path, /, *, out: Path, reading: Reading = Reading(), common: Common = Common()
) -> None:
    """Use a saved MODEL on new DATA, which is read as the model's own data was. Columns are matched by name.

    Parameters
    ----------
    model
        A model.npz from factorize or cluster, or from partwise.save.
    data
        The new matrix, documents or images.
    out
        The folder for codes.csv (from a factorization) or clusters.csv, and summary.json.
    """
    from sklearn.base import is_classifier

    from partwise.cli.running import check_cells, write_summary
    from partwise.io.dataset import counted
    from partwise.io.models import load_with_recipe

    fitted, recipe = load_with_recipe(model)
    kind = type(fitted).__name__
    if kind == "SceneLabeler":
        raise InputError(f"{model} labels images; use it as: partwise scene label MODEL IMAGES --out DIR")
    dataset = reading.read(data, common, recipe=recipe, on_disk=None if kind == "NMF" else False)
    signed = kind != "NMF" or fitted.negative == "fit"
    check_cells(
        dataset,
        negative=None if signed else "the model was fitted without any, so shift or clip them",
        missing=None if kind == "NMF" else "this model needs every cell, so fill or drop them",
    )
    title = "label" if is_classifier(fitted) else "cluster"
    name = "codes.csv" if kind == "NMF" else f"{title}s.csv"
    with output_folder(out, [model, data, *dataset.side_files], [name, "summary.json"]) as folder:
        with common.progress("Applying"):
            _write_results(folder / name, fitted.set_params(n_jobs=common.threads), dataset, title)
        write_summary(folder, "apply", dataset, fitted, file=name)
    common.say(f"Wrote {out / name}: {counted(len(dataset.ids), 'row')} through {kind}")


def _write_results(path: Path, model: Any, dataset: Any, title: str) -> None:
    import numpy as np

    warnings.filterwarnings("ignore", "X does not have valid feature names")  # they were matched on reading
    if not hasattr(model, "predict"):
        codes = np.asarray(model.transform(dataset.values))
        write_numbers(path, ["id", *part_names(codes.shape[1])], dataset.ids, codes)
    else:
        chances = model.predict_proba(dataset.values)
        # A classifier's rule may differ from its most probable class.
        labels = model.predict(dataset.values) if title == "label" else model.classes_[chances.argmax(axis=1)]
        write_clusters(path, dataset.ids, labels, chances[labels[:, None] == model.classes_], title)
