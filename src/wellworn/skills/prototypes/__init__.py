"""Policies as labelled points, and the ways to fit them."""
