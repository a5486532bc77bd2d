"""The k-NN graph of a data set, its two edge sets, and the graph cache."""
