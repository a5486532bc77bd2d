"""Plain modularity and the calibrated score of labels on a graph, and their report."""
