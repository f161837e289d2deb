"""The LVQ paper's maze."""
