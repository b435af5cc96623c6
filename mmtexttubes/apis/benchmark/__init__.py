"""Comparing detectors on equal terms: each is measured in a process of its own."""
