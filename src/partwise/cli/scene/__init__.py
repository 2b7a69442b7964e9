"""The `partwise scene` commands."""
