"""The options that every command takes, and what it prints."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter, validators

from partwise.io.outputs import printable
from partwise.runtime.errors import InputError

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class Common:
    """How a command runs.

    Parameters
    ----------
    seed
        The same seed gives the same result.
    threads
        Threads to use; -1 means all cores.
    quiet
        Print only errors and warnings.
    """

    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    threads: int = -1
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.threads < 1 and self.threads != -1:
            raise InputError(f"--threads is {self.threads}; give 1 or more, or -1 for all cores")

    def say(self, *lines: str) -> None:
        """Print lines of the summary. Control characters from users' files are shown, not obeyed."""
        if not self.quiet:
            print(*map(printable, lines), sep="\n")

    @contextmanager
    def progress(self, description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
        """Show a bar on a terminal, and yield the function that advances it by one.

        That function ignores its arguments, so it also serves as an estimator's `callback`.
        """
        if self.quiet or not sys.stderr.isatty():
            yield lambda *_: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(printable(description), total=total)
            yield lambda *_: bar.advance(task)


def complain(message: str) -> None:
    """Print one line on standard error."""
    print(f"partwise: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
