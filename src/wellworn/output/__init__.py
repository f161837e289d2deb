"""Files, figures and text for people."""
