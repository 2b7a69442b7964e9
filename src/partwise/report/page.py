"""The self-contained HTML page that every report is built on."""

import base64
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from partwise import __version__
from partwise.io.outputs import printable
from partwise.runtime.types import Array

_STYLE: Any = {
    "axes.edgecolor": "#8a9099",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "partwise",
}


def write_page(path: Path, template: str, **context: Any) -> None:
    """Fill `templates/<template>`, which extends `base.html`, and write it. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("partwise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(version=__version__, **context)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def figure_uri(
    draw: Callable[..., Any], *data: Any, size: tuple[float, float] = (5, 3.2), **options: Any
) -> str:
    """Call `draw(*data, ax=ax, **options)` on a new axis of `size` inches, and return it as an image source.

    The image is an SVG, so give artists of many points `rasterized=True`.
    """
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=size, layout="constrained")
        draw(*data, ax=figure.subplots(), **options)
        # Laid out now, since the SVG renderer measures rasterized artists at the wrong resolution.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(
            file, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return _data_uri("svg+xml", file)


def image_uri(pixels: Array, longest_side: int = 480, kind: str = "jpeg") -> str:
    """A uint8 grey or RGB image, shrunk to `longest_side`, as an image source of `kind` "jpeg" or "png"."""
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side, longest_side))
    file = io.BytesIO()
    image.save(file, kind, quality=85)
    return _data_uri(kind, file)


def figure_text(name: object, longest: int = 30) -> str:
    """A user's name as matplotlib text: short, and never read as a formula."""
    text = printable(name)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def _data_uri(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
