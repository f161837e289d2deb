"""A benchmark for tables that is too wide to tune to. See README.md in this folder."""

from .family import Family
from .mdp import MDP, Outcome, tabulate

__all__ = ["MDP", "Family", "Outcome", "tabulate"]
