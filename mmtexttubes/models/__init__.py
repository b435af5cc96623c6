"""Detectors, heads and losses."""
