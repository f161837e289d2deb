"""ILPSS as published."""
