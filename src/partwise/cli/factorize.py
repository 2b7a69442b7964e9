"""`partwise factorize`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from partwise.cli.common import Common, Count
from partwise.cli.reading import Reading
from partwise.cli.steering import Steering
from partwise.io.outputs import output_folder, write_csv, write_numbers
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.io.dataset import Dataset

_FILES = ("codes.csv", "components.csv", "model.npz", "report.html", "summary.json")
_CONSENSUS_FILES = ("consensus_components.csv", "consensus_groups.csv", "consensus_matrix.csv")
_LOSSES = {"frobenius": "frobenius", "kl": "kullback-leibler"}
_OPTIONS = {
    "n_components": "--rank",
    "n_init": "--restarts",
    "fixed_components": "--fixed",
    "cell_weight": "--cell-weights",
    "sample_weight": "--sample-weights",
    "sum_to_one": "--sum-to-one",
    'negative="fit"': "--negative fit",
    "max_iter": "--max-iter",
    "tol": "--tol",
    "W": "--start-codes",
    "H": "--start-components",
}
_SHOWN_PARTS = 12


@Parameter(name="*", group="Large data")
@dataclass(frozen=True, kw_only=True)
class Scaling:
    """Where the data and the work go.

    Parameters
    ----------
    on_disk
        Read .npy, .h5, .h5ad or Zarr block by block, or load it. By default, over 1 GiB stays on disk.
    scheduler
        The address of a Dask scheduler, whose workers then hold the data.
    device
        A PyTorch device, such as cuda.
    checkpoint
        A file in which the fit saves its state. The same command goes on from it.
    """

    on_disk: Annotated[bool | None, Parameter(negative="--in-memory")] = None
    scheduler: str | None = None
    device: str | None = None
    checkpoint: Path | None = None


def factorize(
    data: Path,
    /,
    *,
    rank: str,
    out: Path,
    loss: Literal["frobenius", "kl"] = "frobenius",
    min_rank: Count = 1,
    max_rank: Count = 20,
    reading: Reading = Reading(),
    steering: Steering = Steering(),
    scaling: Scaling = Scaling(),
    common: Common = Common(),
) -> None:
    """Find the parts that the rows of DATA are made of. Empty cells count as missing.

    Parameters
    ----------
    data
        A matrix or table in any usual format, or a folder of documents or images.
    rank
        The number of parts, or auto to choose it by how well held-out cells are predicted.
    out
        The folder for codes.csv, components.csv, model.npz, report.html and summary.json.
    loss
        kl suits counts.
    min_rank
        The least that --rank auto tries.
    max_rank
        The most that --rank auto tries.
    """
    if rank.lower() != "auto" and not (rank.isdecimal() and int(rank)):
        raise InputError(f'--rank is "{rank}"; give a whole number from 1, or auto')
    import numpy as np

    from partwise.cli.running import check_cells, naming_options, placed
    from partwise.estimators.parts.nmf import NMF

    on_disk = False if steering.cell_weights and scaling.on_disk is None else scaling.on_disk
    dataset = reading.read(data, common, on_disk=on_disk, lazily=scaling.scheduler is not None)
    way_out = "use --negative fit with the Frobenius loss, or shift or clip the data"
    check_cells(dataset, negative=way_out if steering.negative == "error" else None, missing=None)
    inputs = [data, *dataset.side_files, *steering.files]
    with output_folder(out, inputs, _FILES, optional=_CONSENSUS_FILES) as folder:
        settings: dict[str, Any] = {
            "beta_loss": _LOSSES[loss],
            "random_state": common.seed,
            "n_jobs": common.threads,
        }
        model = NMF(
            **settings, **steering.parameters(dataset), device=scaling.device, checkpoint=scaling.checkpoint
        )
        arrays = steering.arrays(dataset)
        ranks = range(min_rank, max_rank + 1)
        with naming_options(_OPTIONS), placed(dataset, scaling.scheduler) as X:
            choice = None if rank.isdecimal() else _choose_rank(dataset, model, arrays, ranks, common)
            with common.progress("Factorizing") as advance:
                model.set_params(n_components=choice.rank if choice else int(rank), callback=advance)
                codes = np.asarray(model.fit_transform(X, **arrays))
        with common.progress("Writing"):
            _write(folder, dataset, model.set_params(device=None), codes, choice)
    common.say(*_account(dataset, model, choice), f"Wrote {out}: open {out / 'report.html'}")


def part_names(count: int) -> list[str]:
    """What the files call the components."""
    return [f"part_{number}" for number in range(count)]


def _choose_rank(dataset: "Dataset", model: Any, arrays: dict[str, Any], ranks: range, common: Common) -> Any:
    """Choose under the model's own loss, penalties and weights. Data on disk is judged by a sample."""
    from partwise.estimators.parts.rank import choose_rank
    from partwise.io.matrices.blocks import sample_rows

    if "H" in arrays:
        raise InputError("a given start has its own rank; give --rank a number")
    rows, X = sample_rows(dataset)
    if not dataset.in_memory:
        dataset.notes.append(f"the rank was chosen on {X.shape[0]:,} evenly spread rows")
        common.say(f"  {dataset.notes[-1]}")
    n_fixed = 0 if model.fixed_components is None else len(model.fixed_components)
    possible = [rank for rank in ranks if n_fixed <= rank <= 0.75 * min(X.shape)]
    if not possible:
        raise InputError(
            "no rank from --min-rank to --max-rank can be tested on this data; give --rank a number"
        )
    settings = model.get_params() | {name: weights[rows] for name, weights in arrays.items()}
    with common.progress("Choosing the rank"):
        return choose_rank(X, possible, **settings)


def _write(folder: Path, dataset: "Dataset", model: Any, codes: Any, choice: Any) -> None:
    from partwise.cli.running import write_summary
    from partwise.io.models import save
    from partwise.report.factorization import write_factorization_report

    parts = part_names(len(model.components_))
    write_numbers(folder / "codes.csv", ["id", *parts], dataset.ids, codes)
    write_numbers(folder / "components.csv", ["component", *dataset.feature_ids], parts, model.components_)
    save(model, folder / "model.npz", recipe=dataset.recipe)
    write_factorization_report(folder / "report.html", dataset, model, codes, choice)
    results = {
        "rank": len(parts),
        "iterations": model.n_iter_,
        "converged": model.converged_,
        "reconstruction_error": model.reconstruction_err_,
        "explained": model.explained_,
        "missing_cells": model.n_missing_,
        "shares": model.shares_,
        "top_features": model.top_features(10, dataset.feature_ids),
        "top_samples": model.top_samples(codes, 10, dataset.ids),
    }
    if choice is not None:
        results["rank_curve"] = {"ranks": choice.ranks, "losses": choice.losses, "errors": choice.errors}
    if model.n_init > 1:
        results |= _write_consensus(folder, dataset, model.consensus_)
    write_summary(folder, "factorize", dataset, model, **results)


def _write_consensus(folder: Path, dataset: "Dataset", consensus: Any) -> dict[str, Any]:
    from partwise.report.factorization import MOST_CONSENSUS_ROWS

    parts, components = part_names(len(consensus.components)), consensus.components
    write_numbers(folder / "consensus_components.csv", ["component", *dataset.feature_ids], parts, components)
    groups = (parts[label] for label in consensus.labels)
    write_csv(folder / "consensus_groups.csv", ["id", "component"], zip(dataset.ids, groups, strict=True))
    if len(dataset.ids) > MOST_CONSENSUS_ROWS:
        return {"stability": consensus.stability, "cophenetic": None}
    write_numbers(folder / "consensus_matrix.csv", ["id", *dataset.ids], dataset.ids, consensus.matrix)
    return {"stability": consensus.stability, "cophenetic": consensus.cophenetic}


def _account(dataset: "Dataset", model: Any, choice: Any) -> list[str]:
    from partwise.io.dataset import counted

    ending = "converged" if model.converged_ else "not converged"
    lines = [
        f"{counted(len(model.components_), 'part')}, {model.explained_:.1%} explained "
        f"({ending} after {counted(model.n_iter_, 'iteration')})"
    ]
    if choice is not None:
        at_end = "; a higher --max-rank may do better" * int(choice.rank == max(choice.ranks))
        lines.insert(0, f"Chose rank {choice.rank} from {min(choice.ranks)} to {max(choice.ranks)}{at_end}")
    if model.n_missing_:
        lines.append(f"  ignored as missing: {counted(model.n_missing_, 'cell')}")
    if model.n_init > 1:
        lines.append(f"  stability of the parts: {min(model.stability_):.2f} to {max(model.stability_):.2f}")
    if dataset.column_names is not None:
        words = model.top_features(6, dataset.column_names)[:_SHOWN_PARTS]
        lines += [f"  part_{k} ({model.shares_[k]:.0%}): {', '.join(top)}" for k, top in enumerate(words)]
    return lines
