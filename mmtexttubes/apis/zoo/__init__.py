"""Stored models: finding, building, exporting and publishing them."""
