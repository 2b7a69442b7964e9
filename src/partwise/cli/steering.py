"""The options of `partwise factorize` that steer the fit, and the files that they name."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from partwise.cli.common import Count
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.io.dataset import Dataset

Amount = Annotated[float | None, Parameter(validator=validators.Number(gte=0))]


@Parameter(name="*", group="Steering the fit")
@dataclass(frozen=True, kw_only=True)
class Steering:
    """What is asked of the factors, and how they are found.

    Parameters
    ----------
    sparsity
        More of it gives each row fewer parts. Free of units: 0.01 is mild, and 0.5 is strong.
    component_sparsity
        More of it gives each part fewer columns.
    ridge
        More of it shrinks the parts, which steadies a fit with many missing cells.
    sum_to_one
        Make each row's codes sum to one, for unmixing.
    fixed
        A file of components, laid out like components.csv, that stay as they are. They count in --rank.
    start_components
        A file like components.csv to start from.
    start_codes
        A file like codes.csv to start from.
    cell_weights
        A matrix of the data's shape that says how much each cell counts.
    sample_weights
        A file with an id and a weight for each row.
    unstored
        What the cells that a sparse file leaves out mean.
    negative
        Refuse negative values, or fit them as well as possible (Frobenius loss only).
    restarts
        Fit this many times, keep the best, and report how stable each part is.
    solver
        mu is the published multiplicative rule, and is slower.
    max_iter
        Stop after this many iterations.
    tol
        Stop when an iteration improves the loss by less than this share.
    """

    sparsity: Amount = None
    component_sparsity: Amount = None
    ridge: Amount = None
    sum_to_one: bool = False
    fixed: Path | None = None
    start_components: Path | None = None
    start_codes: Path | None = None
    cell_weights: Path | None = None
    sample_weights: Path | None = None
    unstored: Literal["zero", "missing"] = "zero"
    negative: Literal["error", "fit"] = "error"
    restarts: Count = 1
    solver: Literal["auto", "mu"] = "auto"
    max_iter: Count | None = None
    tol: Amount = None

    @property
    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]

    def parameters(self, dataset: "Dataset") -> dict[str, Any]:
        """The arguments of `NMF`. Those that were not given keep the library's defaults."""
        from partwise.io.matrices.companions import read_components

        names = "sparsity component_sparsity ridge sum_to_one unstored negative solver max_iter tol"
        given = {name: value for name in names.split() if (value := getattr(self, name)) is not None}
        if self.fixed:
            given["fixed_components"] = read_components(self.fixed, dataset)
        if self.start_codes and not self.start_components:
            raise InputError("--start-codes needs --start-components too")
        return given | {"n_init": self.restarts}

    def arrays(self, dataset: "Dataset") -> dict[str, Any]:
        """The arguments of `fit_transform`."""
        from partwise.io.matrices import companions

        files = {
            "W": (self.start_codes, companions.read_codes),
            "H": (self.start_components, companions.read_components),
            "sample_weight": (self.sample_weights, companions.read_sample_weights),
            "cell_weight": (self.cell_weights, companions.read_cell_weights),
        }
        return {name: read(path, dataset) for name, (path, read) in files.items() if path}
