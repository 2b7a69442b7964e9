"""Concept factorization and its relatives: one file for each method, and the bases that they share."""
