"""What is known about the rows: pairs, labels and neighbour graphs."""
