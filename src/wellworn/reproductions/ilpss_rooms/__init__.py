"""ILPSS, section IV-A."""
