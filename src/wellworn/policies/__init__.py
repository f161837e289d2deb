"""The kinds of finished policy. Learners make them, and a library stores them."""
