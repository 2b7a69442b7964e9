"""`partwise scene study`."""

from pathlib import Path
from typing import Any

from partwise import __version__
from partwise.cli.common import Common, Count
from partwise.cli.scene.inputs import SceneReading


def study(
    images: Path,
    annotations: Path | None = None,
    /,
    *,
    out: Path,
    rank: Count = 60,
    splits: Count = 3,
    reading: SceneReading = SceneReading(),
    common: Common = Common(),
) -> None:
    """Compare PCA with NMF on IMAGES, with the tables of Guillamet, Schiele and Vitrià (2002).

    Parameters
    ----------
    images
        A folder of images.
    annotations
        Their labels, as for "scene train".
    out
        The folder for report.html and summary.json.
    rank
        The rank of each class's models.
    splits
        How many times to split the images into training and test halves, each with its own seed.
    """
    import numpy as np

    from partwise.io.outputs import output_folder, write_json
    from partwise.report.scene_pages import write_study_page
    from partwise.runtime.threads import using_threads
    from partwise.scenes.examples import LabelledImages
    from partwise.scenes.neighbourhood import NEIGHBOURHOODS
    from partwise.scenes.paper import Patches
    from partwise.scenes.study import CLASSIFIERS, Finding, run_trial, split_images

    found, pictures, masks = reading.labelled(images, annotations, common)
    seeds = [(common.seed + step) % 2**32 for step in range(splits)]
    with output_folder(out, found.files, ["report.html", "summary.json"]) as folder:
        with using_threads(common.threads), common.progress("Comparing", splits) as advance:
            every = Patches.cut(LabelledImages(pictures, masks))
            patches, halves = split_images(every, seeds)
            trials = []
            for seed, half in zip(seeds, halves, strict=True):
                trials.append(run_trial(patches, half, rank, seed))
                advance()
        finding, names = Finding.of(trials), found.classes.names
        summary: dict[str, Any] = {
            "command": "scene study",
            "version": __version__,
            "source": images.resolve().name,
            "images": len(pictures),
            "rank": rank,
            "classes": [names[index] for index in patches.classes],
            "left_out": [name for index, name in names.items() if index not in patches.classes],
            "classifiers": CLASSIFIERS,
            "neighbourhoods": NEIGHBOURHOODS,
            "finding": vars(finding) | {"verdict": finding.verdict},
            "trials": [_described(trial, seed) for trial, seed in zip(trials, seeds, strict=True)],
        }
        write_json(folder / "summary.json", summary)
        write_study_page(folder / "report.html", summary, trials[0].tree)
    common.say("Accuracy: " + ", ".join(NEIGHBOURHOODS).replace("none", "direct"))
    for name, row in zip(CLASSIFIERS, np.mean([trial.accuracies for trial in trials], axis=0), strict=True):
        common.say(f"  {name:6}" + "".join(f"{value:7.1%}" for value in row))
    common.say(finding.verdict, f"Wrote {out / 'report.html'}")


def _described(trial: Any, seed: int) -> dict[str, Any]:
    keys = "confusions", "dispersions", "alphas", "advantages", "mean_errors", "pca_closer", "accuracies"
    tables = {key: getattr(trial, key) for key in keys}
    return {"seed": seed, **tables, "nmf_chosen": trial.chosen == 1, "tree": vars(trial.tree)}
