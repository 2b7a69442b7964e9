"""Classification by the error with which each class's own model reconstructs a row."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from partwise.estimators.reconstruction.class_models import ClassModels, held_out_errors, supported_ranks
from partwise.estimators.reconstruction.combination import TECHNIQUES
from partwise.estimators.reconstruction.decision import Rule
from partwise.estimators.validation import check_choice, check_count, check_matrix
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed

METHODS = ("auto", "pca", "nmf", "mixed", "tree")
_PAPER_RANK = 60


class ReconstructionClassifier(ClassifierMixin, BaseEstimator):
    """Fit a low-rank model to each class, and give a row the class that reconstructs it best.

    Every choice, and the calibration of the probabilities, is made on held-out training rows. The models
    are then fitted again on all rows.

    Parameters
    ----------
    method : {"auto", "pca", "nmf", "mixed", "tree"}, default="auto"
        "pca" and "nmf" (with the KL loss) give every class that model, and the least L2 error wins.
        "mixed" gives each class the technique with the higher alpha, and "tree" learns a hierarchy of
        classes with the better technique on each branch. Those four are from Guillamet, Schiele and
        Vitrià (2002), and all but "pca" need non-negative data. "auto" weighs each class's PCA errors at
        several ranks in a logistic model, and takes any data.
    n_components : int, optional
        The rank of the models: by default 60, or half of the features if that is fewer. A class gets at
        most half as many components as it has rows, and its errors are then rescaled to stay comparable.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=-1
        The number of threads.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    ranks_ : ndarray of shape (n_classes,)
        The rank that each class got.
    techniques_ : ndarray of shape (n_classes,)
        "pca" or "nmf": the model behind each column of `reconstruction_errors`.
    alphas_ : ndarray of shape (2, n_classes)
        For "mixed" and "tree": the held-out alpha of each class under PCA, and under NMF.
    tree_ : ClassTree
        For "tree": the hierarchy, which `plot_class_tree` draws.
    validation_score_ : float
        The accuracy on the held-out rows.

    Examples
    --------
    >>> import partwise as pw
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = pw.ReconstructionClassifier("pca", 10, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.97
    True
    >>> model.reconstruction_errors(X[:3]).argmin(axis=1)
    array([0, 1, 2])
    """

    def __init__(
        self,
        method: str = "auto",
        n_components: int | None = None,
        *,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        groups : array of shape (n_samples,), optional
            The source of each row, such as the image of a patch. Rows of a group are held out together.
        """
        check_choice("method", self.method, METHODS)
        X = self._checked(X, reset=True)
        self.classes_, codes = _class_codes(y, groups, X.shape[0])
        rank = self._rank(X.shape[1])
        self.ranks_ = supported_ranks(np.bincount(codes), rank, X.shape[1])
        seed = check_random_state(self.random_state).randint(2**31)
        with using_threads(self.n_jobs):
            errors, held = held_out_errors(X, codes, groups, self.ranks_, self._techniques(), seed)
            self.models_ = ClassModels.fit(X, codes, self.ranks_, self._techniques(), seed)
            self.rule_ = Rule.learn(self.method, errors, codes[held], self.ranks_)
        right = self.rule_.probabilities(errors).argmax(axis=1) == codes[held]
        self.validation_score_ = float(right.mean()) if len(held) else np.nan
        self.techniques_ = np.array(self._techniques())[self.rule_.chosen]
        self.alphas_, self.tree_ = self.rule_.alphas, self.rule_.tree
        return self

    def reconstruction_errors(self, X: Matrix) -> Array:
        """The L2 error (n_samples, n_classes) of each row under each class's model."""
        errors = self._errors(X)
        return self.rule_.own_errors(errors).astype(_result_dtype(X))

    def predict_proba(self, X: Matrix) -> Array:
        """The calibrated probability (n_samples, n_classes) of each class."""
        errors = self._errors(X)
        return self.rule_.probabilities(errors)

    def predict(self, X: Matrix) -> Array:
        """The most probable class of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = "nmf" in self._techniques()
        # A line through two-dimensional blobs, as in scikit-learn's test, describes none of them.
        tags.classifier_tags.poor_score = self.method != "auto"
        return tags

    def _techniques(self) -> tuple[str, ...]:
        if self.method == "auto":
            return ("mean", "few axes", "some axes", "pca")
        return (self.method,) if self.method in TECHNIQUES else TECHNIQUES

    def _rank(self, n_features: int) -> int:
        if self.n_components is None:
            return min(_PAPER_RANK, n_features // 2)
        return check_count("n_components", self.n_components)

    def _checked(self, X: Matrix, reset: bool) -> Matrix:
        hint = 'NMF needs non-negative data, so use method="pca" or "auto"'
        return check_matrix(self, X, reset=reset, signed="nmf" not in self._techniques(), hint=hint)

    def _errors(self, X: Matrix) -> Array:
        check_is_fitted(self)
        with using_threads(self.n_jobs):
            return self.models_.errors(self._checked(X, reset=False))


def _class_codes(y: Any, groups: Any, n_samples: int) -> tuple[Array, Array]:
    try:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
    except ValueError as error:
        raise InputError(str(error)) from None
    for name, values in ("y", y), ("groups", groups):
        if values is not None and len(values) != n_samples:
            raise InputError(f"X has {n_samples} rows and {name} has {len(values)}; give one for each row")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds only one class; a classifier needs two or more")
    return classes, codes


def _result_dtype(X: Matrix) -> type:
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
