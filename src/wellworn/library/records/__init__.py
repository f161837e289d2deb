"""What a library stores, as JSON and arrays."""
