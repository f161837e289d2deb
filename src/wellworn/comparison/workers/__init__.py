"""Where lifetimes run."""
