"""The estimator that labels the regions of images."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from partwise.estimators.reconstruction.classifier import METHODS, ReconstructionClassifier
from partwise.estimators.validation import check_amount, check_choice, check_count
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Seed
from partwise.scenes import paper
from partwise.scenes.cells import CELL, Describer, Grid
from partwise.scenes.examples import Examples, LabelledImages, as_mask, check_classes, choose_side
from partwise.scenes.grid import GRID, UNKNOWN, cell_of_pixels, colour_histograms
from partwise.scenes.neighbourhood import NEIGHBOURHOODS
from partwise.scenes.pixels import as_bytes, strips
from partwise.scenes.pretrained import External, FeatureFunction, dinov2_features
from partwise.scenes.smoothing import label_pixels
from partwise.scenes.texture import Texture
from partwise.scenes.training import Course

_OTHER_SIZE = 1.5  # the ratio of sides from which a photograph is taken to have another resolution


class Labelling(NamedTuple):
    """The class index (uint8) of each pixel, and the probability (float32) that it is right."""

    labels: Array
    confidence: Array


class SceneLabeler(BaseEstimator):
    """Label each pixel of an image, after learning from a few images with masks or scribbles.

    Each class gets low-rank models of the colour and texture of its patches, at several scales. A small
    network, trained on held-out images, weighs their reconstruction errors, and the result is smoothed
    along the picture's edges.

    Parameters
    ----------
    features : "texture", "dinov2", folder or callable, default="texture"
        "dinov2" needs the extra `pretrained`, and fetches facebook/dinov2-small; a folder holds a copy
        of it. A callable maps a uint8 RGB array to features (rows, columns, n) on any grid that covers it.
    method : {"auto", "pca", "nmf", "mixed", "tree"}, default="auto"
        All but "auto" are the paper's pipeline: a `ReconstructionClassifier` on the colour histograms of
        a 10 x 10 grid. They are far less accurate.
    neighbourhood : {"none", "mean", "maximal", "combined"}, default="combined"
        How the paper's methods use the eight neighbours of a patch.
    patch_size : int, optional
        The side in pixels of the smallest patch. By default it follows the size of the labelled regions.
    position : bool, optional
        Whether a patch's place in the picture counts. By default it does if that helps on held-out images.
    unknown : float, default=0
        If positive, regions that no class reconstructs get the label 255. It is the share of the held-out
        patches that would be rejected too, such as 0.01, and can be changed after `fit`.
    callback : callable, optional
        Called with no arguments as `fit` makes progress.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=-1
        The number of threads.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class indices in the masks.
    names_, colours_ : dict
        The name of each index, and its colour as 0xRRGGBB where the annotation files gave one.
    patch_size_ : int
    uses_position_ : bool
    framed_ : bool
        Whether position helped beyond doubt, as it does in photographs of whole scenes. A much larger
        image is then taken to be the same view at a higher resolution, and is read with larger patches.
    validation_score_ : float
        The accuracy on held-out patches, before smoothing.

    Examples
    --------
    >>> import numpy as np, partwise as pw
    >>> image, mask = np.zeros((48, 64, 3), np.uint8), np.zeros((48, 64), np.uint8)
    >>> image[:, :30], image[:, 30:], mask[:, 30:] = (60, 120, 220), (40, 160, 60), 1
    >>> labeler = pw.SceneLabeler(random_state=0).fit([image], [mask])
    >>> labeler.predict(image)[0, 27:33]
    array([0, 0, 0, 1, 1, 1], dtype=uint8)
    """

    def __init__(
        self,
        features: str | FeatureFunction = "texture",
        *,
        method: str = "auto",
        neighbourhood: str = "combined",
        patch_size: int | None = None,
        position: bool | None = None,
        unknown: float = 0.0,
        callback: Callable[[], object] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.features = features
        self.method = method
        self.neighbourhood = neighbourhood
        self.patch_size = patch_size
        self.position = position
        self.unknown = unknown
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, images: Any, masks: Any) -> Self:
        """Learn the classes.

        Parameters
        ----------
        images : sequence of arrays of shape (height, width, 3) or (height, width)
            uint8, uint16, or floats from 0 to 1. A sequence that reads its items on demand is never held
            in memory whole.
        masks : sequence of arrays of shape (height, width)
            Class indices, with 255 where the class is unknown. One index alone labels a whole image.
        """
        self._check_settings()
        seed = check_random_state(self.random_state).randint(2**31 - 100)
        with using_threads(self.n_jobs):
            labelled = LabelledImages(images, masks)
            self.white_ = labelled.white
            (self._fit_cells if self.method == "auto" else self._fit_paper)(labelled, seed)
        self.names_ = {index: str(index) for index in self.classes_.tolist()}
        self.colours_: dict[int, int] = {}
        return self

    def label(self, image: Any) -> Labelling:
        """The `labels` of `image` and the `confidence` in them, both of shape (height, width)."""
        check_is_fitted(self, "names_")
        self._check_settings()
        pixels = as_bytes(image, self.white_)
        with using_threads(self.n_jobs):
            is_paper = isinstance(self.classifier_, ReconstructionClassifier)
            return self._label_paper(pixels) if is_paper else self._label_cells(pixels)

    def predict(self, image: Any) -> Array:
        """The class index (height, width) of each pixel of one image."""
        return self.label(image).labels

    def score(self, images: Any, masks: Any) -> float:
        """The share of the labelled pixels of `images` that get the class that `masks` gives them."""
        right = known = 0
        for image, mask in zip(images, masks, strict=True):
            labels = self.predict(image)
            mask = as_mask(mask, labels.shape)
            right += int(np.count_nonzero((labels == mask) & (mask != UNKNOWN)))
            known += int(np.count_nonzero(mask != UNKNOWN))
        return float(right / known) if known else np.nan

    def _check_settings(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS)
        check_choice("position", self.position, (None, True, False))
        check_amount("unknown", self.unknown, 1)
        if self.patch_size is not None:
            check_count("patch_size", self.patch_size)
        if self.method != "auto" and (
            self.features != "texture" or self.unknown or self.patch_size or self.position
        ):
            raise InputError(
                f'the paper\'s method "{self.method}" has its own patches; features, patch size, position and '
                'unknown need the method "auto"'
            )

    def _fit_paper(self, labelled: LabelledImages, seed: int) -> None:
        patches = paper.Patches.cut(labelled)
        check_classes(patches.classes)
        classifier = ReconstructionClassifier(self.method, paper.RANK, random_state=seed)
        rows = patches.sample(paper.PATCHES_PER_CLASS, np.random.default_rng(seed))
        self.classifier_: Any = classifier.fit(
            patches.histograms[rows], patches.labels[rows], patches.images[rows]
        )
        self.classes_, self.validation_score_ = classifier.classes_, classifier.validation_score_
        self.uses_position_ = self.framed_ = False

    def _label_paper(self, pixels: Array) -> Labelling:
        errors = self.classifier_.models_.errors(colour_histograms(pixels))
        codes, confidence = paper.classify_patches(self.classifier_.rule_, errors, self.neighbourhood)
        cells = np.ix_(*(cell_of_pixels(side) for side in pixels.shape[:2]))
        labels, confidence = self.classes_[codes], confidence.astype(np.float32)
        return Labelling(labels.reshape(GRID, GRID)[cells], confidence.reshape(GRID, GRID)[cells])

    def _fit_cells(self, labelled: LabelledImages, seed: int) -> None:
        side, self.area_ = choose_side(labelled.pair(index)[1] for index in labelled.probes)
        self.patch_size_, self.framed_ = self.patch_size or side, bool(self.position)
        areas = self._learn(labelled, self.position, seed)
        if self.position is None and any(self._side(area) != self.patch_size_ for area in areas):
            self._learn(labelled, True, seed)  # photographs of several resolutions, now each at its own scale

    def _learn(self, labelled: LabelledImages, position: bool | None, seed: int) -> list[int]:
        """Fit everything that depends on the size of patches, and return the images' areas."""
        examples = Examples(labelled, self._side, seed)
        check_classes(np.unique(examples.cells.classes))
        grids = (examples.grid(index) for index in labelled.probes)
        if self.features == "texture":
            self.texture_ = Texture.learn([grid.centre(40) for grid in grids], np.random.default_rng(seed))
            describer: Describer = self.texture_
        else:
            describer = external = External.for_training(self._function(), grids)
            self.unit_ = external.unit
        lesson = Course(examples, describer, seed, self.callback or (lambda: None)).learn(position)
        self.classifier_, self.validation_score_ = lesson.classifier, lesson.accuracy
        self.classes_, self.uses_position_ = lesson.classifier.classes, lesson.classifier.uses_position
        self.framed_ = lesson.framed
        return examples.areas

    def _label_cells(self, pixels: Array) -> Labelling:
        grid = Grid(pixels, self._side(pixels.shape[0] * pixels.shape[1]))
        describer = self.texture_ if self.features == "texture" else External(self._function(), self.unit_)
        probabilities, novelty = self.classifier_.classify(grid, describer)
        indices = self.classes_
        if self.unknown:
            novel = (novelty > self.classifier_.novelty_limit(self.unknown))[..., None]
            probabilities = np.concatenate([probabilities * ~novel, novel], axis=2)
            indices = np.append(indices, np.uint8(UNKNOWN))
        labels, confidence = label_pixels(grid, probabilities)
        for rows in strips(labels):
            labels[rows] = indices.take(labels[rows])
        return Labelling(labels, confidence)

    def _side(self, area: int) -> int:
        """The size of patches for an image of `area` pixels."""
        ratio = (area / self.area_) ** 0.5
        if not self.framed_ or self.patch_size or 1 / _OTHER_SIZE < ratio < _OTHER_SIZE:
            return self.patch_size_
        return max(round(self.patch_size_ * ratio), min(self.patch_size_, CELL))

    def _function(self) -> FeatureFunction:
        return (
            self.features if callable(self.features) else partial(dinov2_features, source=str(self.features))
        )
