"""Tasks that were solved elsewhere."""
