"""What the cards of a report show: leading features, rows and their pictures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from partwise.data.disk import read_rows
from partwise.estimators.leading import leading
from partwise.io.dataset import Dataset
from partwise.io.images import read_image
from partwise.io.outputs import printable
from partwise.report.appearance import as_picture, picture_shape
from partwise.report.page import image_uri
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array
from partwise.scenes.pixels import for_display

MOST_CARDS = 100
_LONGEST_NAME = 80
_MOST_THUMBNAILS = 120  # each is decoded again


@dataclass
class Cards:
    """Turns rows and components of one dataset into what `templates/cards.html` draws."""

    dataset: Dataset
    n_thumbnails: int = 0

    @cached_property
    def image_shape(self) -> tuple[int, ...] | None:
        """The shape of the pictures that the rows are, if they are."""
        dataset = self.dataset
        if dataset.recipe.image_shape or dataset.images or dataset.texts:
            return dataset.recipe.image_shape
        if dataset.values.shape[1] > 256**2:
            return None
        rows = read_rows(dataset.values, slice(0, 100))
        return picture_shape(np.nan_to_num(as_dense(rows)))

    def picture(self, values: Array) -> str | None:
        """A row or a component as an image source, if the rows are pictures."""
        if self.image_shape is None:
            return None
        pixels = as_picture(np.nan_to_num(values), self.image_shape)
        by_columns = self.dataset.recipe.suffix == ".mat"
        return image_uri(pixels.T if by_columns else pixels, 128, "png" if pixels.size < 5000 else "jpeg")

    def bars(self, component: Array, count: int = 10) -> list[tuple[str, int]]:
        """The leading features, each with its percentage of the largest."""
        names, top = self.dataset.column_names, leading(component[None], count)[0]
        return [
            (
                short(names[j] if names else f"column {j}"),
                round(100 * float(component[j] / component[top[0]])),
            )
            for j in top
        ]

    def row(self, row: int) -> dict[str, Any]:
        """A row's id, and its picture, the start of its text or its few values."""
        dataset = self.dataset
        name = dataset.row_names[row] if dataset.row_names else f"row {row}"
        brief = dataset.texts or (dataset.values.shape[1] <= 8 and not dataset.images)
        text = dataset.describe_row(row, 110) if brief else None
        return {"id": short(name), "text": text and printable(text), "picture": self._row_picture(row)}

    def _row_picture(self, row: int) -> str | None:
        if self.image_shape is not None:
            values = read_rows(self.dataset.values, slice(row, row + 1))
            return self.picture(np.ravel(as_dense(values)))
        if self.dataset.images is None or self.n_thumbnails >= _MOST_THUMBNAILS:
            return None
        self.n_thumbnails += 1
        return image_uri(for_display(read_image(self.dataset.images[row])), 96)


def short(name: object) -> str:
    """A user's name at a length that fits a card."""
    text = printable(name)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def what_was_read(dataset: Dataset) -> list[str]:
    """The summary of the data, without the folders on this computer, since a page is passed on."""
    first, *others = dataset.describe()
    return [printable(line.strip()) for line in (first.replace(str(dataset.path), dataset.name, 1), *others)]
