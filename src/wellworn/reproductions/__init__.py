"""The papers' experiments. Each has an `experiment`, and `findings` that draws it."""
