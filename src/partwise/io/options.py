"""The settings that say how a file is read. The command line shows them without loading NumPy."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read the data.

    Parameters
    ----------
    transpose
        The file has one sample in each column. GCT, 10x and term-document files are turned without it.
    key
        Which sheet, variable or layer to read, such as raw or counts in .h5ad.
    header
        Whether the first row holds names. Needed only when they are numbers.
    id_column
        The column that names the rows. Give a column by its name, or by its number from 1.
    label_column
        The column of known labels, which may have gaps.
    text_column
        The column of documents, which are read through tf-idf.
    drop
        A column to leave out. May be repeated.
    keep
        A column to use although it looks like ids or labels. May be repeated.
    decimal
        The decimal mark. Needed only when numbers such as 1,234 can be read in two ways.
    encoding
        The code page of text that is not Unicode.
    image_features
        What a folder of images becomes.
    image_size
        Images become pixels after shrinking to this longest side.
    """

    transpose: bool | None = None
    key: str | None = None
    header: bool | None = None
    id_column: str | None = None
    label_column: str | None = None
    text_column: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    encoding: str = "cp1252"
    image_features: Literal["pixels", "histogram", "dinov2"] = "pixels"
    image_size: int = 64
