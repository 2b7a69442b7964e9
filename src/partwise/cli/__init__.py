"""The command line: each command parses, calls the library and prints."""

from partwise.cli.app import main, run

__all__ = ["main", "run"]
