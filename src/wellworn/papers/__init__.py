"""The two papers as published. Their repaired forms are in `transfer`, `skills` and `abstraction`."""
