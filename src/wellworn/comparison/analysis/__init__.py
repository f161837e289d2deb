"""From lifetimes to figures and verdicts."""
