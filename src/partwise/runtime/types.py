"""Type names shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A NumPy array or a SciPy sparse matrix; in public signatures, a data frame too."""
Seed: TypeAlias = Any
"""None, an integer or a `numpy.random.RandomState`, as in scikit-learn."""
