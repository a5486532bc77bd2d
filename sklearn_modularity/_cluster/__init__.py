"""`ModularityClustering`, its multilevel partitioner and its hierarchy."""
