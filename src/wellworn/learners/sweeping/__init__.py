"""Planning on a counted model of a table."""
