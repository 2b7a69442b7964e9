"""The options by which the scene commands find images and their labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from partwise.cli.common import Common, Count
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.io.annotations.classes import Classes
    from partwise.io.annotations.read import Annotations


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class SceneReading:
    """How images and annotations are read.

    Parameters
    ----------
    only
        A text file that lists the images to use, one name on each line.
    legend
        A text file that names the classes of masks, as in "sky", "3 sky" or "#3C1098 sky" on each line.
        By default, a legend.txt or classes.txt in or beside the masks' folder.
    unlabelled
        The index, colour or name that means "no label", as 255 and "unlabelled" do; or "none".
    background
        A class for all that no LabelMe or COCO region covers. By default that is unlabelled.
    max_pixels
        Larger images are refused.
    """

    only: Path | None = None
    legend: Path | None = None
    unlabelled: str | None = None
    background: str | None = None
    max_pixels: Count = 250_000_000

    def images(self, source: Path) -> list[Path]:
        """The image files to use."""
        from partwise.io.images import find_images, select_images

        paths = find_images(source)
        return select_images(paths, self.only) if self.only else paths

    def annotations(
        self, source: Path | None, paths: Sequence[Path], root: Path, known: "Classes | None" = None
    ) -> "Annotations":
        """The labels of the images `paths`, which were found under `root`."""
        from partwise.io.annotations.classes import Classes
        from partwise.io.annotations.read import Conventions, read_annotations

        conventions = Conventions(
            self.legend, self.unlabelled, self.background, self.max_pixels, known or Classes()
        )
        return read_annotations(source, paths, root, conventions)

    def labelled(
        self, root: Path, source: Path | None, common: Common
    ) -> tuple["Annotations", "OnDemand", "OnDemand"]:
        """The annotations, and the labelled images and their masks, which are read only when they are used."""
        from partwise.io.dataset import counted, listed
        from partwise.io.images import read_image
        from partwise.runtime.threads import using_threads

        found = self.images(root)
        with using_threads(common.threads):
            annotations = self.annotations(source, found, root)
        paths, names = list(annotations.painters), list(annotations.classes.names.values())
        if len(names) < 2:
            raise InputError(
                f"the annotations have only the classes {names}; label two or more, or make a class of "
                "all that is not drawn with --background NAME"
            )
        common.say(f"Read {counted(len(paths), 'image')} labelled by {annotations.kind}")
        used = {*paths, *annotations.files}
        if others := [path.name for path in found if path not in used]:
            common.say(f"Left out {counted(len(others), 'image')} with no labels: {listed(others)}")
        shapes = {}

        def image(path: Path) -> Any:
            pixels = read_image(path, self.max_pixels)
            shapes[path] = pixels.shape
            return pixels

        def mask(path: Path) -> Any:
            return annotations.painters[path](shapes.get(path) or image(path).shape)

        return annotations, OnDemand(paths, image), OnDemand(paths, mask)


class OnDemand(Sequence[Any]):
    """`[read(path) for path in paths]`, without holding any."""

    def __init__(self, paths: list[Path], read: Callable[[Path], Any]) -> None:
        self.paths, self._read = paths, read

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return self._read(self.paths[index])
