"""Losses between tubes."""
