"""Imitating successes, for tasks that pay only at the end and whose states seldom come back."""
