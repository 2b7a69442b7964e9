"""The `partwise` program: its commands, and how it ends."""

import gc
import io
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from partwise import __version__
from partwise.runtime.errors import InputError

# Commands are named by import path, and import the numerical libraries only when they run.
app = App(
    name="partwise",
    help="Find parts, cluster with hints, label image regions.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
app.command(
    "partwise.cli.factorize:factorize", name="factorize", help="Find the parts that rows are made of."
)
app.command("partwise.cli.cluster:cluster", name="cluster", help="Group rows, helped by pairs or labels.")
app.command("partwise.cli.ask:ask", name="ask", help="Answer same-or-different questions in the terminal.")
app.command("partwise.cli.apply:apply", name="apply", help="Use a saved model on new data.")
scene = App(name="scene", help="Label the regions of images.")
scene.command("partwise.cli.scene.train:train", name="train", help="Learn classes from labelled images.")
scene.command("partwise.cli.scene.label:label", name="label", help="Label new images with a saved model.")
scene.command("partwise.cli.scene.study:study", name="study", help="Compare PCA with NMF on your images.")
app.command(scene)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status: 0, 2 for bad input, or 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names may not fit the terminal's code page
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
            return command(*bound.args, **bound.kwargs) or 0
    except (InputError, CycloptsError) as error:
        _complain(f"error: {error}")
    except OSError as error:
        _complain(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        _complain("error: out of memory; use less data, a sparse format or fewer components")
    except KeyboardInterrupt:
        _complain("stopped; earlier results are unchanged")
        return 130
    return 2


def run() -> int:
    """`main` as a whole process, which need not search the libraries' many objects for garbage so often."""
    gc.set_threshold(20_000)
    status = main()
    gc.freeze()  # nor once more as it ends
    return status


def _complain(message: str) -> None:
    from partwise.cli.common import complain  # a tenth of the time of --help

    complain(message)
