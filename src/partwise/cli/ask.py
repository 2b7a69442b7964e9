"""`partwise ask`."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import partwise
from partwise.cli.common import Common, Count
from partwise.cli.hints import fit_with_hints, read_labelled
from partwise.cli.reading import Reading
from partwise.io.outputs import printable
from partwise.runtime.errors import InputError

if TYPE_CHECKING:
    from partwise.io.dataset import Dataset
    from partwise.io.pairs import AnswerFile

_PROMPT = "[s]ame, [d]ifferent, s[k]ip, [u]ndo or [q]uit? "
_WORDS = ("same s yes y", "different d no n", "skip k", "undo u", "quit q exit")
_REPLIES = {word: words.split()[0] for words in _WORDS for word in words.split()}
_SHOWN_CLUSTERS = 12


def ask(
    data: Path,
    /,
    *,
    pairs: Path,
    clusters: Count | None = None,
    labels: Path | None = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> None:
    """Show the two rows of DATA most worth asking about, save your answer, and go on to the next two.

    Parameters
    ----------
    data
        A matrix or table in any usual format, or a folder of documents or images.
    pairs
        The file to which each answer is added at once. Answers that it already holds are used.
    clusters
        The number of clusters. Without it, one is proposed after each answer.
    labels
        A file with the columns id and label, for some of the rows.
    """
    from partwise.cli.running import check_cells, naming_options
    from partwise.io.pairs import AnswerFile

    dataset, y = read_labelled(data, labels, reading, common)
    check_cells(dataset, negative=None, missing="clustering needs every cell, so fill or drop them")
    if pairs.exists() and any(pairs.samefile(file) for file in [data, labels or data, *dataset.side_files]):
        raise InputError(f"{pairs} is an input; give --pairs a file of its own")
    model = partwise.GuidedClustering(
        clusters, warm_start=True, random_state=common.seed, n_jobs=common.threads
    )
    interview = _Interview(dataset, y, AnswerFile(pairs, dataset.ids, reading.encoding), model, common)
    with naming_options({"n_clusters": "--clusters"}), common.progress("Clustering"):
        interview.refit()
    interview.run()
    count = len(interview.file.constraints.pairs)
    common.say(f"Answers in {pairs}: {count:,}" + f". Next: partwise cluster --pairs {pairs}" * bool(count))


@dataclass
class _Interview:
    """The questions of one run. `history` holds each pair with its reply, so that both can be taken back."""

    dataset: "Dataset"
    y: Any
    file: "AnswerFile"
    model: Any
    common: Common
    history: list[tuple[list[int], str]] = field(default_factory=list)

    def run(self) -> None:
        while pair := self._next_pair():
            reply = self._put(pair)
            if reply == "quit":
                return
            if reply == "undo":
                self._undo()
                continue
            self.history.append((pair, reply))
            if reply != "skip":
                self.file.append(pair[0], pair[1], reply == "same")
                self.refit()
                self._comment(pair)
        self.common.say("No questions are left.")

    def refit(self) -> None:
        fit_with_hints(self.model, self.dataset.values, self.y, self.file.constraints, self.dataset.ids)
        sizes = Counter(self.model.labels_.tolist())
        shown = [f"{name}: {sizes[name]:,}" for name in self.model.classes_.tolist()[:_SHOWN_CLUSTERS]]
        self.common.say("Rows per cluster: " + ", ".join(shown) + ", ..." * (len(sizes) > _SHOWN_CLUSTERS))

    def _next_pair(self) -> list[int] | None:
        """The best question, and if possible one about other rows than those just skipped."""
        skipped = [pair for pair, reply in self.history if reply == "skip"]
        rows = {pair[0] for pair in skipped}
        offers = self.model.suggest(len(skipped) + 1, exclude=skipped).tolist()
        return min(offers, key=lambda pair: pair[0] in rows, default=None)

    def _put(self, pair: list[int]) -> str:
        """Show `pair` and return the reply. Its clusters are held back, as they would sway the answer."""
        print(f"\nQuestion {len(self.history) + 1}")
        for row in pair:
            print(printable(f"  {self.dataset.ids[row]}: {self.dataset.describe_row(row)}"))
        try:
            while (typed := input(_PROMPT).strip().lower()) not in _REPLIES:
                pass
        except EOFError:
            print()
            return "quit"
        return _REPLIES[typed]

    def _undo(self) -> None:
        if not self.history:
            print("Nothing to undo in this run.")
        elif self.history.pop()[1] != "skip":
            self.file.undo()
            self.refit()

    def _comment(self, pair: list[int]) -> None:
        """Say where the rows now are, and why if the answer looks wrong."""
        ids, labels = self.dataset.ids, self.model.labels_
        self.common.say(", ".join(f"{ids[row]} is in cluster {labels[row]}" for row in pair))
        if self.model.doubts_[-1] >= 0.5:
            suspect = next(
                one
                for one in self.model.explain_suspects(ids)
                if [one.a, one.b] == [ids[row] for row in pair]
            )
            self.common.say(f"That answer is saved, but looks wrong ({suspect.reason}).")
