"""How this package compiles: the cache, and objects that Python shares with compiled code."""
