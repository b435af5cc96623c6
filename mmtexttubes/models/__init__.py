"""Detectors, heads and losses.

Shape letters: B images, G padded true instances, K candidates, P medial points, C channels.
A tube is `(P, 3)`: x, y and radius in pixels of the network's input.
"""
