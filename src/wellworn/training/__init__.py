"""One run from the inside: who acts, when the method is reviewed, and the loops that step an env."""
