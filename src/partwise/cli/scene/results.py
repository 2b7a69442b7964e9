"""What `scene label` gathers as the images come in, and the tables and the page that it makes of them."""

from pathlib import Path
from typing import Any

import numpy as np

from partwise import __version__
from partwise.cli.scene.batch import FILES, Job, Labelled
from partwise.io.annotations.read import Annotations
from partwise.io.dataset import counted
from partwise.io.outputs import printable, write_csv, write_json
from partwise.report.scene_pages import write_label_page
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.scores import Scores, count_pairs

TABLES = ("shares.csv", "legend.txt", "confusion.csv", "summary.json", "report.html")


class Results:
    """Writes each image's files into `folder`, and keeps only its figures."""

    def __init__(self, folder: Path, job: Job, truth: Annotations | None) -> None:
        self._folder, self._job, self._truth = folder, job, truth
        self._indices = [*job.labeler.names_, *[UNKNOWN] * bool(job.labeler.unknown)]
        self.failures: list[str] = []
        self.notes: list[str] = []
        self._rows: list[list[Any]] = []
        self._previews: list[tuple[float, str, Array]] = []
        self._counts, self._pairs, self._scored = np.zeros(256, np.int64), np.zeros((256, 256), np.int64), 0

    def add(self, path: Path, name: str, result: Labelled) -> None:
        """Take in the image `path`, whose files are called `name`."""
        if result.failure:
            self.failures.append(result.failure)
            return
        if result.note:
            self.notes.append(f"{path}: {result.note}")
        for pattern, content in zip(FILES, result.files, strict=True):
            target = self._folder / pattern.format(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        self._counts += result.counts
        shares = result.counts[self._indices] / result.counts.sum()
        leading = self._job.names[self._indices[shares.argmax()]]
        self._rows.append([name, leading, round(result.confidence, 4), *shares.round(6).tolist()])
        if result.preview is not None:
            self._previews.append((result.confidence, name, result.preview))
        if self._truth and path in self._truth.painters:
            self._pairs += count_pairs(self._truth.painters[path](result.labels.shape), result.labels)
            self._scored += 1

    def finish(self, source: str) -> list[str]:
        """Write the tables and the page, and return the lines of the summary."""
        if not self._rows:
            others = len(self.failures) - 1
            raise InputError(
                self.failures[0] + f" (and {counted(others, 'other image')} failed too)" * bool(others)
            )
        classes = self._classes()
        summary: dict[str, Any] = {
            "command": "scene label",
            "version": __version__,
            "source": source,
            "images": len(self._rows),
            "failures": self.failures,
            "confidence": np.mean([row[2] for row in self._rows]),
            "classes": classes,
        }
        header = ["image", "main_class", "confidence", *(entry["name"] for entry in classes)]
        write_csv(self._folder / "shares.csv", header, self._rows)
        legend = "".join(
            f"{entry['index']} {entry['colour']} {printable(entry['name'])}\n" for entry in classes
        )
        (self._folder / "legend.txt").write_text(legend, encoding="utf-8")
        leading = sorted(classes, key=lambda entry: -entry["share"])[:8]
        lines = [
            f"Labelled {counted(len(self._rows), 'image')}: "
            + ", ".join(f"{entry['name']} {entry['share']:.0%}" for entry in leading)
        ]
        if self._truth and self._pairs[:UNKNOWN].any():
            scores = summary["scores"] = self._scores(self._truth.classes.names | self._job.names)
            lines.append(
                f"Against the truth of {counted(self._scored, 'image')}: pixel accuracy {scores['accuracy']:.1%}, "
                f"mean recall {scores['mean_recall']:.1%}, mean IoU {scores['mean_iou']:.1%}"
            )
            if strangers := [name for name in scores["classes"] if name not in self._job.names.values()]:
                self.notes.append(
                    f"the model lacks these classes of the truth, which count as errors: {', '.join(strangers)}"
                )
        elif self._truth:
            self.notes.append("the truth labels no pixel of these images, so there are no scores")
        write_json(self._folder / "summary.json", summary)
        ordered = sorted(self._previews, key=lambda preview: preview[0])
        previews = [(f"{name}: confidence {confidence:.0%}", pixels) for confidence, name, pixels in ordered]
        write_label_page(self._folder / "report.html", summary, previews)
        return lines

    def _classes(self) -> list[dict[str, Any]]:
        return [
            {
                "index": index,
                "name": self._job.names[index],
                "colour": f"#{self._job.shades[index].tobytes().hex()}",
                "share": self._counts[index] / self._counts.sum(),
            }
            for index in self._indices
        ]

    def _scores(self, names: dict[int, str]) -> dict[str, Any]:
        scores = Scores.of(self._pairs)
        classes = [names[index] for index in scores.indices]
        rows = ([name, *row] for name, row in zip(classes, scores.confusion.tolist(), strict=True))
        write_csv(self._folder / "confusion.csv", ["true_class", *classes], rows)
        return {
            "images": self._scored,
            "accuracy": scores.accuracy,
            "mean_recall": np.nanmean(scores.recall),
            "mean_iou": np.nanmean(scores.iou),
            "classes": classes,
            "recall": scores.recall,
            "iou": scores.iou,
            "confusion": scores.confusion,
        }
