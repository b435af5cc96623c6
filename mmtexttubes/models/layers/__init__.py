"""Pieces that both detectors share."""
