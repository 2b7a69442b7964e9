"""Turning the names, indices and colours in annotation files into one numbering of the classes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from partwise.io.annotations.legends import NO_CLASS, Entry
from partwise.io.annotations.masks import GREY, Swatch
from partwise.runtime.errors import InputError
from partwise.scenes.grid import UNKNOWN

_BLACK, _WHITE = 0, 0xFFFFFF
_STRAY_SHARE = 0.02  # of a mask: colours that no legend has, as smoothed outlines leave them
_BLANK_SHARE = 0.9  # of all pixels: a background that may just be the paper under scribbles

Masks = Mapping[Path, Mapping[int, Swatch]]


@dataclass(frozen=True)
class Classes:
    """The name of each class index, and its colour as 0xRRGGBB if the annotations gave one."""

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, int] = field(default_factory=dict)


class Numbering:
    """Gives out class indices. A class that is `known` keeps its own, and others get a free one."""

    def __init__(self, known: Classes, unlabelled: str | None) -> None:
        self.classes = Classes(dict(known.names), dict(known.colours))
        self._known, self._unlabelled = known, _fold(unlabelled or "")
        self._indices = {_fold(name): index for index, name in known.names.items()}

    def of_names(self, names: Iterable[str]) -> dict[str, int]:
        """The index of each name. Letter case and spaces make no difference."""
        return {name: self._index(Entry(name.strip(), None, None)) for name in sorted(set(names))}

    def adopt(self, legend: Sequence[Entry]) -> list[int]:
        """The index of each class of `legend`."""
        return [self._index(entry) for entry in legend]

    def of_swatches(self, masks: Masks, legend: Sequence[Entry]) -> dict[Path, dict[int, int]]:
        """For each mask, the class index of each of its swatches."""
        swatches = [
            swatch for mask in masks.values() for swatch in mask.values() if swatch.colour is not None
        ]
        by_colour = self._goes_by_colour(swatches, legend)
        if not legend:
            legend = self._unnamed(swatches, by_colour)
        elif by_colour and legend[0].colour is None:
            raise InputError(
                f"{next(iter(masks))} marks classes by colour, but the legend gives no colours; "
                "write its lines as in '#3C1098 building', or choose another with --legend"
            )
        keys = [entry.colour if by_colour else entry.value for entry in legend]
        indices = dict(zip(keys, self.adopt(legend), strict=True))
        tables = {path: self._table(path, mask, indices, by_colour) for path, mask in masks.items()}
        for path, mask in masks.items():
            for key, swatch in mask.items():
                if swatch.painted and swatch.colour is not None and tables[path][key] != UNKNOWN:
                    self.classes.colours.setdefault(tables[path][key], swatch.colour)
        return tables

    def _goes_by_colour(self, swatches: Sequence[Swatch], legend: Sequence[Entry]) -> bool:
        """Whether the masks mean their colours, and not their indices."""
        if any(swatch.value is None for swatch in swatches):
            return True
        painted = any(swatch.painted for swatch in swatches)
        colours = {swatch.colour for swatch in swatches}
        if legend:
            listed = {entry.colour for entry in legend}
            return legend[0].colour is not None and (
                colours <= listed or (painted and legend[0].value is None)
            )
        if self._known.names and colours <= set(self._known.colours.values()):
            return painted or set(self._known.colours.values()) == {_BLACK, _WHITE}
        if colours == {_BLACK, _WHITE} and {swatch.value for swatch in swatches} == {0, UNKNOWN}:
            return not self._known.names  # one class and unlabelled pixels could teach nothing
        # Optimisers give each PNG a palette of its own.
        pairs = {(swatch.value, swatch.colour) for swatch in swatches if swatch.painted}
        return len(pairs) > len({value for value, _ in pairs})

    def _unnamed(self, swatches: Sequence[Swatch], by_colour: bool) -> list[Entry]:
        """A legend for masks that have none."""
        pixels: Counter[int] = Counter()
        for swatch in swatches:
            pixels[(swatch.colour if by_colour else swatch.value) or 0] += swatch.pixels
        if by_colour:
            names = {colour: self._known.names[index] for index, colour in self._known.colours.items()}
            entries = [Entry(names.get(key, f"#{key:06x}"), None, key) for key in sorted(pixels)]
        else:
            entries = [Entry(self._known.names.get(key, str(key)), key, None) for key in sorted(pixels)]
        if len(pixels) > 2 and not self._unlabelled and not self._known.names:
            ((blank, count),) = pixels.most_common(1)
            if blank in (0, _WHITE) and count > _BLANK_SHARE * pixels.total():
                name = f"'#{blank:06x}'" if by_colour else blank
                raise InputError(
                    f"{name} covers {count / pixels.total():.0%} of the masks: if they are scribbles on "
                    f"that background, add --unlabelled {name}; if it is a class, add --unlabelled none"
                )
        return entries

    def _table(
        self, path: Path, mask: Mapping[int, Swatch], indices: Mapping[int | None, int], by_colour: bool
    ) -> dict[int, int]:
        table, strays = {}, []
        for key, swatch in mask.items():
            meaning = swatch.colour if by_colour else swatch.value
            blank = meaning is None or (meaning == UNKNOWN and not by_colour)
            if (
                meaning not in indices
                and not blank
                and not self._is_unlabelled(Entry("", swatch.value, swatch.colour))
            ):
                strays.append(swatch)
            table[key] = indices.get(meaning, UNKNOWN)
        most = _STRAY_SHARE * sum(swatch.pixels for swatch in mask.values()) if by_colour else 0
        if sum(swatch.pixels for swatch in strays) > most:
            worst = max(strays, key=lambda swatch: swatch.pixels)
            name = f"'#{worst.colour:06x}'" if by_colour else worst.value
            raise InputError(
                f"{path} holds {name}, which the legend lacks; add it there, or add --unlabelled {name}"
            )
        return table

    def _is_unlabelled(self, entry: Entry) -> bool:
        colour = entry.colour if entry.colour is not None else (entry.value or 0) * GREY
        spellings = {_fold(entry.name), str(entry.value), f"#{colour:06x}"} - {"", "None"}
        return self._unlabelled != "none" and (self._unlabelled in spellings or _fold(entry.name) in NO_CLASS)

    def _index(self, entry: Entry) -> int:
        if self._is_unlabelled(entry) or (entry.value is not None and not 0 <= entry.value < UNKNOWN):
            return UNKNOWN
        names, key = self.classes.names, _fold(entry.name)
        if (
            key not in self._indices
            and entry.value is not None
            and names.get(entry.value) == str(entry.value)
        ):
            self._indices[key] = entry.value  # the model's masks had no legend
        elif key not in self._indices:
            wishes = range(UNKNOWN) if entry.value is None else [entry.value, *range(UNKNOWN)]
            if (free := next((index for index in wishes if index not in names), None)) is None:
                raise InputError(
                    f"the annotations have over {UNKNOWN} classes; if masks have smoothed outlines, name the "
                    "real colours in a --legend"
                )
            self._indices[key], names[free] = free, entry.name
        if entry.colour is not None:
            self.classes.colours.setdefault(self._indices[key], entry.colour)
        return self._indices[key]


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())
