"""Backbones besides those of MMDetection."""
