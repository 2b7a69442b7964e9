"""The experiments of Guillamet, Schiele and Vitrià (2002), repeated on other images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from partwise.data.local import squared_row_norms
from partwise.estimators.reconstruction.class_models import ClassModels, held_out_errors, supported_ranks
from partwise.estimators.reconstruction.combination import TECHNIQUES, ClassTree, alpha, count_confusions
from partwise.estimators.reconstruction.decision import Rule
from partwise.estimators.reconstruction.holdout import deal_groups
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.neighbourhood import NEIGHBOURHOODS
from partwise.scenes.paper import PATCHES_PER_CLASS, Patches, classify_patches

CLASSIFIERS = ("pca", "nmf", "mixed", "tree")
_LEAST_PATCHES = 4  # of a class, on each side of every split


@dataclass(frozen=True)
class Trial:
    """The paper's tables for one split of the images into training and test halves."""

    confusions: dict[str, Array]  # Tables 1, 5 and 6, by classifier
    dispersions: Array  # Table 2
    mean_errors: Array  # Table 4: (techniques, classes)
    pca_closer: Array  # Table 4: the patches of each class that PCA reconstructs better
    accuracies: Array  # Table 7: (classifiers, neighbourhoods)
    chosen: Array  # the technique of each class in the mixed classifier
    tree: ClassTree

    @property
    def alphas(self) -> Array:
        """Table 3: (techniques, classes)."""
        return np.array([alpha(self.confusions[technique]) for technique in TECHNIQUES])

    @property
    def advantages(self) -> Array:
        """log2 of NMF's alpha over PCA's for each class. One is added to each count, to keep it finite."""
        pca, nmf = (
            (table.diagonal() + 1) / (table.sum(axis=0) - table.diagonal() + 1)
            for table in (self.confusions[technique] for technique in TECHNIQUES)
        )
        return np.log2(nmf / pca)


@dataclass(frozen=True)
class Finding:
    """Whether NMF's advantage grows with a class's dispersion, by Spearman's correlation over the classes."""

    by_seed: Array
    correlation: float  # of the means over the seeds
    p_value: float  # two-sided, by permuting the classes

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Finding":
        pairs = np.array([(trial.dispersions, trial.advantages) for trial in trials])
        by_seed, means = np.array([_correlate(*pair)[0] for pair in pairs]), pairs.mean(axis=0)
        return cls(by_seed, *_correlate(*means))

    @property
    def verdict(self) -> str:
        if np.isnan(self.correlation):
            return "These classes are too few or too alike to tell whether dispersion favours NMF"
        if self.p_value >= 0.05:
            return "There is no clear link between a class's dispersion and whether NMF beats PCA"
        if self.correlation > 0:
            return "NMF does better against PCA on the more dispersed classes, as the paper suggests"
        return "NMF does worse against PCA on the more dispersed classes, against the paper's suggestion"


def split_images(patches: Patches, seeds: Sequence[int]) -> tuple[Patches, list[Array]]:
    """Which images each seed trains on, and `patches` without the classes that some split cannot test."""
    classes = patches.classes
    counts = (
        (patches.labels[:, None] == classes).reshape(patches.images[-1] + 1, -1, len(classes)).sum(axis=1)
    )
    splits = [deal_groups(counts > 0, 2, np.random.default_rng(seed)) == 0 for seed in seeds]
    fewest = np.min([counts[side].sum(axis=0) for split in splits for side in (split, ~split)], axis=0)
    usable = classes[fewest >= _LEAST_PATCHES]
    if len(usable) < 2:
        raise InputError(
            f"the study needs two classes that each fill {_LEAST_PATCHES} cells of the 10 x 10 grid in both "
            "halves of the images; label more images, with whole regions and not scribbles"
        )
    return Patches(
        patches.histograms, np.where(np.isin(patches.labels, usable), patches.labels, UNKNOWN)
    ), splits


def run_trial(patches: Patches, split: Array, rank: int, seed: int) -> Trial:
    """Learn from the images of `split`, making every choice among them, and test on the others."""
    random, classes = np.random.default_rng(seed), patches.classes
    train, test = patches.of_images(split), patches.of_images(~split)
    rows = train.sample(PATCHES_PER_CLASS, random)
    X, codes = train.histograms[rows], np.searchsorted(classes, train.labels[rows])
    ranks = supported_ranks(np.bincount(codes), rank, X.shape[1])
    held_errors, held = held_out_errors(X, codes, train.images[rows], ranks, TECHNIQUES, seed)
    errors = ClassModels.fit(X, codes, ranks, TECHNIQUES, seed).errors(test.histograms)

    truth, sample = np.searchsorted(classes, test.labels), test.sample(PATCHES_PER_CLASS, random)
    rules, confusions, accuracies = {}, {}, []
    for name in CLASSIFIERS:
        used = [TECHNIQUES.index(name)] if name in TECHNIQUES else [0, 1]
        rules[name] = Rule.learn(name, held_errors[:, used], codes[held], ranks)
        won = np.array([classify_patches(rules[name], errors[:, used], way)[0] for way in NEIGHBOURHOODS])
        confusions[name] = count_confusions(truth[sample], won[0, sample], len(classes))
        accuracies.append((won == truth)[:, test.labels != UNKNOWN].mean(axis=1))
    own = [errors[sample[truth[sample] == code], :, code] for code in range(len(classes))]
    assert rules["tree"].tree is not None
    return Trial(
        confusions,
        np.array([dispersion(X[codes == code]) for code in range(len(classes))]),
        np.transpose([found.mean(axis=0) for found in own]),
        np.array([np.count_nonzero(found[:, 0] < found[:, 1]) for found in own]),
        np.array(accuracies),
        rules["mixed"].chosen,
        rules["tree"].tree,
    )


def dispersion(X: Matrix) -> float:
    """The trace of the covariance of the rows of `X`."""
    mean = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()
    return max(float(squared_row_norms(X).mean() - mean @ mean), 0.0)


def _correlate(first: Array, second: Array) -> tuple[float, float]:
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return np.nan, np.nan
    shuffles = stats.PermutationMethod(rng=np.random.default_rng(0))
    result = stats.pearsonr(stats.rankdata(first), stats.rankdata(second), method=shuffles)
    return float(result.statistic), float(result.pvalue)
