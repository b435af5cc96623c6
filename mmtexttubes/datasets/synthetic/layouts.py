"""Arrangements of lines that several styles use, in a plane of their own."""

import math
import random

from mmtexttubes.datasets.synthetic.curves import Arc, Line, Wave, motion
from mmtexttubes.datasets.synthetic.strips import Strip, Type, fill
from mmtexttubes.datasets.synthetic.words import Lexicon


def stack(strips: list[Strip], gap: float, radius: float | None = None, align: int = 0) -> list[Line]:
    """Lines one under another: on concentric arcs, or straight and flush left (-1), centred or right (1)."""
    lines, y = [], -strips[0].height / 2
    for strip in strips:
        y += strip.height / 2
        if radius is None:
            lines.append(Line(strip, pose=motion(-align * strip.length / 2, y)))
        else:
            lines.append(Line(strip, Arc(radius - y), motion(0, radius)))
        y += strip.height / 2 + gap
    return lines


def ring(
    rng: random.Random, lexicon: Lexicon, style: Type, outer: float, upright: bool = False
) -> list[Line]:
    """Inside this radius: a nearly full ring, an arc of 270 degrees, or an arc above and one below."""
    radius = outer - 0.7 * style.height
    opening = 2.2 * style.height / radius
    top = rng.uniform(2.4, 3.8)
    kinds = [math.tau - opening], [1.5 * math.pi], [top, top - math.tau + 2 * opening]
    spans = rng.choices(kinds, (1, 2, 9) if upright else None)[0]
    if len(spans) == 1 and rng.random() < 0.15:
        spans = [-spans[0]]
    pose = motion(angle=0 if upright else rng.choice((0, rng.uniform(0, math.tau))))
    strips = [fill(rng, lexicon, style, abs(span) * radius) for span in spans]
    return [Line(s, Arc(math.copysign(outer - s.height / 2, span)), pose) for s, span in zip(strips, spans)]


def bent(rng: random.Random, strip: Strip, most: float, straight: float = 0.4) -> Line:
    """Straight, on a wave, or on an arc of at most this many radians."""
    if rng.random() < straight:
        return Line(strip)
    if rng.random() < 0.7:
        radius = max(strip.length / rng.uniform(0.8, most), rng.uniform(1.7, 2.8) * strip.height)
        return Line(strip, Arc(rng.choice((radius, radius, -radius))))
    period = max(strip.length * rng.uniform(0.8, 1.3), 6 * strip.height)
    return Line(strip, Wave(period, rng.uniform(0.3, 0.55), rng.uniform(0, math.tau)))
