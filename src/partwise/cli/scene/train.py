"""`partwise scene train`."""

from pathlib import Path
from typing import Literal

from partwise.cli.common import Common, Count
from partwise.cli.scene.inputs import SceneReading


def train(
    images: Path,
    annotations: Path | None = None,
    /,
    *,
    out: Path,
    features: str = "texture",
    method: Literal["auto", "pca", "nmf", "mixed", "tree"] = "auto",
    neighbourhood: Literal["none", "mean", "maximal", "combined"] = "combined",
    patch_size: Count | None = None,
    position: Literal["auto", "yes", "no"] = "auto",
    reading: SceneReading = SceneReading(),
    common: Common = Common(),
) -> None:
    """Learn the classes of image regions from IMAGES and their ANNOTATIONS.

    Parameters
    ----------
    images
        A folder of images, or one image.
    annotations
        A folder of masks, scribbles or LabelMe files named like the images, or a COCO file. Without it,
        IMAGES holds one folder per class.
    out
        The model file, such as model.npz.
    features
        "texture", "dinov2" (needs the extra "pretrained") or a folder that holds DINOv2.
    method
        All but "auto" are the paper's classifiers on a 10 x 10 grid, and are far less accurate.
    neighbourhood
        How the paper's classifiers use the neighbours of a patch.
    patch_size
        The side of the smallest patch, in pixels. By default it follows the size of the labelled regions.
    position
        Whether a patch's place in the picture counts; "auto" decides on held-out images.
    """
    from partwise.io.models import save
    from partwise.io.outputs import output_file
    from partwise.scenes.labeler import SceneLabeler

    found, pictures, masks = reading.labelled(images, annotations, common)
    with output_file(out, [*pictures.paths, *found.files]) as path, common.progress("Training") as advance:
        labeler = SceneLabeler(
            features if features in ("texture", "dinov2") else str(Path(features).resolve()),
            method=method,
            neighbourhood=neighbourhood,
            patch_size=patch_size,
            position={"auto": None, "yes": True, "no": False}[position],
            callback=advance,
            random_state=common.seed,
            n_jobs=common.threads,
        ).fit(pictures, masks)
        labeler.names_ = {index: found.classes.names[index] for index in labeler.names_}
        labeler.colours_ = {
            index: colour for index, colour in found.classes.colours.items() if index in labeler.names_
        }
        save(labeler, path)
    common.say(
        "Classes: "
        + ", ".join(
            name if name == str(index) else f"{index} {name}" for index, name in labeler.names_.items()
        )
    )
    if method == "auto":
        use = "used" if labeler.uses_position_ else "not used"
        common.say(f"Patches of {labeler.patch_size_} pixels; position is {use}")
    common.say(
        f"Accuracy on held-out patches, before smoothing: {labeler.validation_score_:.1%}", f"Wrote {out}"
    )
