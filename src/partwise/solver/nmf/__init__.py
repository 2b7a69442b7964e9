"""NMF on the shared loop. Here `parts` is H transposed, so that both factors have one column per component."""
