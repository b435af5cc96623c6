"""Matching detections with the truth, and the scores that follow."""
