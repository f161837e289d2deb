"""Lifetimes of several methods, and what they show."""
