"""Action values that are sums of weights: on a table or on tiles."""
