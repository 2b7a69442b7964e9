"""`partwise scene label`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from partwise.cli.common import Common, complain
from partwise.cli.scene.inputs import SceneReading
from partwise.runtime.errors import InputError

_PREVIEWS = 24


def label(
    model: Path,
    images: Path,
    /,
    *,
    out: Path,
    truth: Path | None = None,
    unknown: Annotated[float, Parameter(validator=validators.Number(gte=0, lt=1))] | None = None,
    features: Path | None = None,
    scheduler: str | None = None,
    reading: SceneReading = SceneReading(),
    common: Common = Common(),
) -> int:
    """Label each pixel of IMAGES with a MODEL from "scene train".

    Parameters
    ----------
    model
        The model file.
    images
        A folder of images, or one image.
    out
        The folder for the masks, overlays, confidence maps, shares.csv and report.html.
    truth
        Annotations to score against, of any kind that "scene train" reads.
    unknown
        Give 255 to regions that no class reconstructs. The value, such as 0.01, is the share of
        familiar patches that may be rejected too.
    features
        For a model with pretrained features: the folder that holds DINOv2 on this machine.
    scheduler
        The address of a Dask scheduler, whose workers then label the images.
    """
    from partwise.cli.running import connect
    from partwise.cli.scene.batch import FILES, Job, label_here, label_on_cluster
    from partwise.cli.scene.results import TABLES, Results
    from partwise.io.annotations.classes import Classes
    from partwise.io.outputs import output_folder
    from partwise.runtime.threads import using_threads

    labeler = _load(model, unknown, features).set_params(
        n_jobs=1 if scheduler else -1
    )  # a Dask task has one thread
    paths = _outside(reading.images(images), out, images)
    with using_threads(common.threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*nearly black")  # reported below, with the file's name
        known = Classes(labeler.names_, labeler.colours_)
        annotations = reading.annotations(truth, paths, images, known) if truth else None
        sources = annotations.files if annotations else frozenset()
        paths = [path for path in paths if path not in sources]
        names = _output_names(paths, images)
        job = Job(labeler, reading.max_pixels, set(paths[:: -(-len(paths) // _PREVIEWS)]))
        written = [*TABLES, *(pattern.format(name) for name in names for pattern in FILES)]
        with (
            output_folder(out, [model, *paths, *sources], written) as folder,
            connect(scheduler) if scheduler else nullcontext() as client,
            common.progress("Labelling", len(paths)) as advance,
        ):
            results = Results(folder, job, annotations)
            outcomes = label_on_cluster(job, paths, client) if client else label_here(job, paths)
            for path, name, outcome in zip(paths, names, outcomes, strict=True):
                results.add(path, name, outcome)
                advance()
            lines = results.finish(images.resolve().name)
    common.say(*lines, f"Wrote {out / 'report.html'}")
    for message in results.notes:
        complain(f"warning: {message}")
    for message in results.failures:
        complain(f"error: {message}")
    return 2 if results.failures else 0


def _load(model: Path, unknown: float | None, features: Path | None) -> Any:
    from partwise.io.models import load

    labeler = load(model)
    if type(labeler).__name__ != "SceneLabeler":
        raise InputError(f"{model} is a {type(labeler).__name__}, which labels no images; use partwise apply")
    if unknown and labeler.method != "auto":
        raise InputError(f"--unknown needs a model of the default method, and {model} has {labeler.method}")
    if features and labeler.features == "texture":
        raise InputError(f"{model} uses no pretrained features; leave out --features")
    changes = {"unknown": unknown, "features": features and str(features.resolve())}
    return labeler.set_params(**{name: value for name, value in changes.items() if value is not None})


def _outside(paths: list[Path], out: Path, root: Path) -> list[Path]:
    """`paths` without the results of an earlier run into a folder among them."""
    if root.resolve() not in out.resolve().parents or not (out / "shares.csv").exists():
        return paths
    return [path for path in paths if out.resolve() not in path.resolve().parents] or paths


def _output_names(paths: Sequence[Path], root: Path) -> list[str]:
    """Each image's stem or, where images share one, as much more of its path as tells them apart."""
    whole = [path.relative_to(root) if path != root else Path(path.name) for path in paths]
    forms = [(path.stem, path.with_suffix("").as_posix(), path.as_posix()) for path in whole]
    uses = Counter(form for own in forms for form in {name.casefold() for name in own})
    return [next((name for name in own if uses[name.casefold()] == 1), own[-1]) for own in forms]
