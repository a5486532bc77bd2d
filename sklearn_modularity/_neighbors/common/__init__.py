"""Building blocks of the searches: neighbor lists, tie-breaking, blocks and SIMD operations."""
