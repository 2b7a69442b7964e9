"""The steps, penalties and starts of concept factorization and its relatives."""
