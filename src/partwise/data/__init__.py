"""The matrix as a solver sees it: products and block sums."""
