"""The one outer loop, with its steps, penalties and starts."""
