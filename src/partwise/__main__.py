"""`python -m partwise` is the `partwise` command."""

import sys

from partwise.cli import run

sys.exit(run())
