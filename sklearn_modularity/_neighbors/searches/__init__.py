"""The search algorithms.

Each `search_*` function returns distances and neighbor indices of shape (n_points, k), by ascending
distance. Euclidean and cosine distances are squared.
"""
