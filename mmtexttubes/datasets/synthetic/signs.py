"""Designs of signs, labels and badges, in a plane of their own."""

import math
import random
from typing import NamedTuple

import numpy as np

from mmtexttubes.datasets.synthetic.backgrounds import figure
from mmtexttubes.datasets.synthetic.curves import Line, motion
from mmtexttubes.datasets.synthetic.layouts import bent, ring, stack
from mmtexttubes.datasets.synthetic.paint import ellipse
from mmtexttubes.datasets.synthetic.strips import Strip, Type, fill, typeset
from mmtexttubes.datasets.synthetic.words import Lexicon


class Sign(NamedTuple):
    lines: list[Line]
    panel: np.ndarray  # The outline of the board, round everything else.
    emblem: list[np.ndarray]


def lettering(rng: random.Random, height: float) -> Type:
    tracking = rng.choice((0.0, 0.02, 0.05, rng.uniform(0, 0.2), 0.5 * rng.random() ** 2))
    stretch = rng.choice((1, 1, rng.uniform(0.6, 1.0), rng.uniform(0.75, 1.25)))
    return Type(height, tracking, margin=0.12, space=rng.uniform(0.15, 0.45), stretch=stretch)


def design(rng: random.Random, lexicon: Lexicon, height: float, width: float) -> Sign:
    """A sign whose largest capitals have this height, and whose lines aim to stay within this width."""
    house_font = rng.choice(lexicon.fonts)

    def strip(scale: float) -> Strip:
        style = lettering(rng, max(scale * height, 4))
        font, entries = lexicon.phrase(rng, rng.choice((1, 1, 2, 2, 3, 4)), rng.choice((house_font, None)))
        while (result := typeset(font, entries, style, lexicon.joined)).length > width and len(entries) > 1:
            entries.pop()
        return result

    def lesser(count: int) -> list[Strip]:
        scale = rng.choice((1, rng.uniform(0.45, 1)))
        return [strip(scale * rng.uniform(0.85, 1)) for _ in range(count)]

    kind, gap = rng.random(), 1 + height * rng.uniform(0, 0.4)
    if kind < 0.2 and 7 * height < width:
        return _badge(rng, lexicon, height, min(height * rng.uniform(3.5, 7), width / 2))
    strips = [strip(1), *lesser(rng.choice((0, 0, 1, 1, 2, 3)))]
    if kind < 0.6:
        headline = bent(rng, strips[0], 2.6, straight=0)
        lines = stack(strips[1:], gap) if strips[1:] else []
        if lines:
            # Tuck the straight lines up under the headline, as far as its lower side allows.
            reach = max(line.strip.length for line in lines) / 2 + height
            outline = headline.outline
            above = outline[np.abs(outline[:, 0]) < reach]
            floor = (above if len(above) else outline)[:, 1].max()
            lines = [line.moved(motion(0, floor + gap + strips[1].height / 2)) for line in lines]
        lines = [headline, *lines]
    elif kind < 0.7:
        radius = max(max(s.length for s in strips) / rng.uniform(0.4, 1.6), 7 * height)
        lines = stack(strips[:3], gap + 1, rng.choice((radius, radius, -radius)))
    else:
        rng.shuffle(strips)
        lines = stack(strips, gap, align=rng.choice((-1, 0, 0, 0)))
    return _board(rng, lines, height)


def emblem(rng: random.Random, reach: float) -> list[np.ndarray]:
    """A logo of a few shapes within this distance of the origin."""
    parts = [figure(rng, 0.75 * reach)]
    for _ in range(rng.randint(0, 4)):
        parts.append(
            figure(rng, reach * rng.uniform(0.1, 0.4)) + [rng.uniform(-0.3, 0.3) * reach for _ in "xy"]
        )
    return parts


def _board(rng: random.Random, lines: list[Line], height: float) -> Sign:
    points = np.concatenate([line.outline for line in lines])
    logo = []
    if rng.random() < 0.3:
        (left, top), (right, bottom) = points.min(0), points.max(0)
        reach = height * rng.uniform(0.7, 1.6)
        at = rng.choice(((left - reach, (top + bottom) / 2), ((left + right) / 2, top - reach)))
        logo = [part + at for part in emblem(rng, reach)]
        points = np.concatenate([points, *logo])
    width, depth = np.ptp(points, axis=0) / 2 + [height * rng.uniform(0.15, 1.0) for _ in "xy"]
    power = rng.choice((0.01, 0.01, 0.01, 0.15, 0.4))
    panel = ellipse(width, depth, 64, power) * 2 ** (power / 2)  # Through the corners of the box.
    return Sign(lines, panel + (points.min(0) + points.max(0)) / 2, logo)


def _badge(rng: random.Random, lexicon: Lexicon, height: float, radius: float) -> Sign:
    style = lettering(rng, height)
    lines = ring(rng, lexicon, style, radius - 0.3 * height, upright=True)
    inner = radius - 0.6 * height - max(line.strip.height for line in lines)
    logo = []
    if rng.random() < 0.5:
        logo = emblem(rng, inner)
    else:
        centre = style._replace(height=min(height * rng.uniform(0.6, 1.3), inner / 2.5))
        strips = [fill(rng, lexicon, centre, 1.3 * inner) for _ in range(rng.randint(1, 2))]
        lines += [line.moved(motion(0, (1 - len(strips)) * 0.7 * centre.height)) for line in stack(strips, 2)]
    return Sign(lines, ellipse(radius, radius, max(48, round(8 * math.sqrt(radius)))), logo)
