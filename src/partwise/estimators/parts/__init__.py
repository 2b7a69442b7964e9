"""Finding parts: `NMF` and `choose_rank`."""
