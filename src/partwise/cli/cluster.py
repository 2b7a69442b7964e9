"""`partwise cluster`."""

import warnings
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

import partwise
from partwise.cli.common import Common, Count
from partwise.cli.hints import fit_with_hints, read_labelled
from partwise.cli.reading import Reading
from partwise.io.outputs import output_folder, write_csv
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.cli.review import Review
    from partwise.io.dataset import Dataset

_METHODS = {
    "guided": "GuidedClustering",
    "pccf": "PCCF",
    "lccf": "LCCF",
    "ccf": "CCF",
    "cf": "ConceptFactorization",
    "gnmf": "GNMF",
    "cnmf": "CNMF",
    "sskk": "SSKK",
}
_FILES = ("clusters.csv", "suspects.csv", "model.npz", "report.html", "summary.json")
_OPTIONS = {"n_clusters": "--clusters", "n_components": "--clusters", "max_iter or tol": "--max-iter"}
_SHOWN_CLUSTERS = 12


def cluster(
    data: Path,
    /,
    *,
    out: Path,
    clusters: str = "auto",
    pairs: tuple[Path, ...] = (),
    labels: Path | None = None,
    method: Literal["guided", "pccf", "lccf", "ccf", "cf", "gnmf", "cnmf", "sskk"] = "guided",
    kernel: Literal["linear", "cosine", "rbf"] | None = None,
    max_iter: Count | None = None,
    questions: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 20,
    scheduler: str | None = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> None:
    """Group the rows of DATA, helped by any pairs or labels that you have.

    Parameters
    ----------
    data
        A matrix or table in any usual format, or a folder of documents or images.
    out
        The folder for clusters.csv, questions.csv, suspects.csv, model.npz, report.html and summary.json.
    clusters
        The number of clusters. The guided method can propose one.
    pairs
        A file with the columns a, b and relation (same or different). May be repeated.
    labels
        A file with the columns id and label, for some of the rows.
    method
        guided needs no tuning. The others are the published factorizations.
    kernel
        For pccf, lccf, ccf, cf and sskk.
    max_iter
        For the methods other than guided: stop after this many iterations.
    questions
        How many pairs to suggest in questions.csv.
    scheduler
        The address of a Dask scheduler, for cf and pccf with the linear kernel.
    """
    model = _model(method, clusters, {"kernel": kernel, "max_iter": max_iter}, common)
    if scheduler is not None and (method not in ("cf", "pccf") or kernel not in (None, "linear")):
        raise InputError(
            "--scheduler needs --method cf or pccf and the linear kernel: only they split by rows"
        )
    from partwise.cli.review import Review
    from partwise.cli.running import check_cells, naming_options, placed

    _refuse_unused(method, model, {"pairs": pairs, "labels": labels or reading.label_column})
    dataset, y = read_labelled(data, labels, reading, common, lazily=scheduler is not None)
    negative = "use another --method, or shift the data" if method in ("gnmf", "cnmf") else None
    check_cells(dataset, negative=negative, missing="clustering needs every cell, so fill or drop them")
    answers = _read_answers(pairs, dataset, reading.encoding)
    inputs = [data, *dataset.side_files, *pairs, *([labels] if labels else [])]
    with output_folder(out, inputs, _FILES) as folder:
        with naming_options(_OPTIONS), placed(dataset, scheduler) as X, common.progress("Clustering"):
            fit_with_hints(model, X, y, answers if pairs else None, dataset.ids)
        with common.progress("Writing"):
            review = Review(model, dataset, y, answers)
            asked, questions_file = review.questions(questions), _free_questions_file(out, pairs)
            _write(folder, review, asked, questions_file)
    advice = [f"To improve it, fill in {out / questions_file} and give it to --pairs"] if asked else []
    common.say(*_account(review, out), *advice, f"Wrote {out}: open {out / 'report.html'}")


def write_clusters(path: Path, ids: list[str], labels: Any, confidence: Any, title: str = "cluster") -> None:
    """Write each row's cluster and the confidence in it."""
    rows = zip(ids, labels.tolist(), confidence.astype(float).round(4).tolist(), strict=True)
    write_csv(path, ["id", title, "confidence"], rows)


def _model(method: str, clusters: str, settings: dict[str, Any], common: Common) -> Any:
    auto = clusters.lower() == "auto"
    if not (clusters.isdecimal() and int(clusters)) and not (auto and method == "guided"):
        raise InputError("give --clusters a whole number from 1; only --method guided can choose it")
    kind = getattr(partwise, _METHODS[method])
    model = kind(None if auto else int(clusters), random_state=common.seed, n_jobs=common.threads)
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() - model.get_params().keys():
        raise InputError(f"--method {method} has no {name}; leave out --{name.replace('_', '-')}")
    return model.set_params(**given)


def _refuse_unused(method: str, model: Any, hints: dict[str, Any]) -> None:
    for kind, given in hints.items():
        if given and kind not in getattr(model, "hints", hints):
            raise InputError(f"--method {method} cannot use {kind}; leave them out, or choose guided or pccf")


def _read_answers(files: tuple[Path, ...], dataset: "Dataset", encoding: str) -> Any:
    answers = partwise.Constraints(n_samples=len(dataset.ids))
    for file in dict.fromkeys(files):
        found = partwise.read_pairs(file, dataset.ids, encoding=encoding)
        if not len(found.pairs):
            warnings.warn(
                f"{file} holds no answers yet; write same or different under relation", stacklevel=2
            )
        answers += found
    return answers


def _write(folder: Path, review: "Review", questions: list[list[int]], questions_file: str) -> None:
    from partwise.cli.running import write_summary
    from partwise.io.pairs import HEADER
    from partwise.report.clustering import write_clustering_report

    model, dataset, ids = review.model, review.dataset, review.dataset.ids
    write_clusters(folder / "clusters.csv", ids, model.labels_, model.confidence_)
    write_csv(folder / questions_file, HEADER, ((ids[a], ids[b], "") for a, b in questions))
    write_csv(folder / "suspects.csv", [*HEADER, "doubt", "reason"], review.suspects)
    partwise.save(model, folder / "model.npz", recipe=dataset.recipe)
    write_clustering_report(
        folder / "report.html",
        dataset,
        model,
        facts=review.worded_facts,
        groups=review.groups,
        questions=questions,
        questions_file=questions_file,
        suspects=review.suspects,
    )
    results = {"groups": review.groups, "suspects": len(review.suspects), "questions_file": questions_file}
    write_summary(
        folder, "cluster", dataset, model, view=getattr(model, "view_", None), **review.facts, **results
    )


def _account(review: "Review", out: Path) -> list[str]:
    lines = [", ".join(f"{name}: {value}" for name, value in review.worded_facts.items()).capitalize()]
    for group in review.groups[:_SHOWN_CLUSTERS]:
        words = ", ".join(group["features"][:6])
        lines.append(f"  {group['cluster']}: {group['size']:,} rows" + f" ({words})" * bool(words))
    if review.suspects:
        lines.append(f"Answers that look wrong: {len(review.suspects):,}, in {out / 'suspects.csv'}")
    return lines


def _free_questions_file(out: Path, pairs: tuple[Path, ...]) -> str:
    """questions.csv, or the first of questions-2.csv and so on that is no input and holds no answers."""
    from partwise.io.pairs import holds_answers

    for name in chain(["questions.csv"], (f"questions-{number}.csv" for number in count(2))):
        is_input = (out / name).exists() and any((out / name).samefile(file) for file in pairs)
        if not is_input and not holds_answers(out / name):
            break
        if not is_input:
            warnings.warn(
                f"{out / name} holds answers and is kept; give it to --pairs to use them", stacklevel=2
            )
    return name
