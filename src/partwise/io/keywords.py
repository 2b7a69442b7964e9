"""The column names that mean "id", "label" or "date" in users' tables."""

import re

_IDS = re.compile(r"(.* )?id|id .*|unnamed 0|index|idx|row ?names?|(row|sample) (name|number|no)")
_LOOSE_IDS = re.compile(
    r"|no|nr|number|row|name|key|code|sample|subject|patient|customer|user|item|cell|barcode|gene|doc"
    r"|document|file|filename|image|component|student|participant|respondent"
)
_LABELS = re.compile(
    r"(.* )?(labels?|class|classes)|target|category|cluster|group|species|cell ?type|diagnosis|outcome|gnd"
    r"|truth|ground truth"
)


def keyword(name: str) -> str:
    """`name` without its letter case and punctuation: "Must-Link " and "mustLink" are "must link"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def names_ids(name: str, *, first: bool = False) -> bool:
    """Whether a column of this name holds ids. More names count for the `first` column."""
    word = keyword(name)
    return bool(_IDS.fullmatch(word) or (first and _LOOSE_IDS.fullmatch(word)))


def holds_serial_dates(name: str, cell: str) -> bool:
    """Whether a column of this name, with this first `cell`, is dates as a spreadsheet counts them."""
    is_named = {"date", "datetime", "timestamp"} & set(keyword(name).split())
    return bool(is_named and re.fullmatch(r"[1-6]\d{4}([.,]\d+)?", cell.strip()))


def names_labels(name: str) -> bool:
    """Whether a column of this name holds labels."""
    return bool(_LABELS.fullmatch(keyword(name)))
