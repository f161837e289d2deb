"""ILPSS, section IV-B."""
