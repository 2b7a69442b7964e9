"""The options of every command that reads a matrix."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from partwise.cli.common import Common, Count
from partwise.io.options import Options

if TYPE_CHECKING:
    from partwise.io.dataset import Dataset, Recipe


@Parameter(name="*", group="Reading the data")
@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    __doc__ = Options.__doc__

    transpose: Annotated[bool | None, Parameter(negative="--no-transpose")] = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    image_size: Count = Options.image_size

    def read(
        self,
        path: Path,
        common: Common,
        *,
        recipe: "Recipe | None" = None,
        on_disk: bool | None = False,
        lazily: bool = False,
    ) -> "Dataset":
        """Read the data, and print what was read. `lazily` leaves it on disk wherever the format allows."""
        from partwise.io.matrices.read import read_matrix

        if lazily and on_disk is not True:
            on_disk = path.suffix.lower() in (".npy", ".h5ad", ".zarr") and not (self.transpose or self.drop)
        with common.progress(f"Reading {path.name}"):
            dataset = read_matrix(path, recipe=recipe, on_disk=on_disk, n_jobs=common.threads, **asdict(self))
        common.say(*dataset.describe())
        return dataset
