"""Families of tasks as users describe them."""
