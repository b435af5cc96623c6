"""The styles that a small network learns in minutes: clear words, and clear lines and rings."""

import math
import random

import cv2
import numpy as np

from mmtexttubes.datasets.synthetic.backgrounds import Backgrounds, wash
from mmtexttubes.datasets.synthetic.curves import Line, motion, project
from mmtexttubes.datasets.synthetic.layouts import bent, ring, stack
from mmtexttubes.datasets.synthetic.paint import brightness, contrasting, draw, ellipse
from mmtexttubes.datasets.synthetic.scene import Scene
from mmtexttubes.datasets.synthetic.strips import Strip, Type, fill, typeset
from mmtexttubes.datasets.synthetic.words import Lexicon

CONTRAST = 125


def simple(rng: random.Random, size: int, lexicon: Lexicon, backgrounds: Backgrounds) -> Scene:
    """Three to six words: straight, turned, bent, or nested on concentric arcs."""
    scene = _calm_scene(rng, size, backgrounds)
    wanted, nested = rng.randint(3, 6), rng.random() < 0.45

    def word(height: float) -> Strip:
        return typeset(*lexicon.phrase(rng, 1), Type(height, rng.uniform(0.02, 0.14), margin=0.12))

    for attempt in range(60):
        if len(scene.written) >= (wanted if attempt < 10 else 3):
            break
        height = size * rng.uniform(0.064, max(0.07, 0.125 - 0.014 * attempt)) * 0.98 ** max(0, attempt - 20)
        if nested and not scene.written and attempt < 4:
            strips = sorted((word(min(height, 0.085 * size)) for _ in range(2)), key=lambda s: -s.length)
            radius = max(strips[0].length / rng.uniform(1.5, 2.6), 3.3 * strips[0].height)
            if rng.random() < 0.3:
                strips, radius = strips[::-1], strips[0].height * 1.3 - radius
            lines = stack(strips, rng.uniform(0.3, 0.55) * height, radius)
        else:
            lines = [bent(rng, word(height), 2.4)]
        _put(scene, lines, _tilt(rng))
    return scene


def rings(rng: random.Random, size: int, lexicon: Lexicon, backgrounds: Backgrounds) -> Scene:
    """Concentric rings of text, and long lines in the room that they leave."""
    scene = _calm_scene(rng, size, backgrounds)

    def style() -> Type:
        return Type(size * rng.uniform(0.042, 0.062), rng.uniform(0.02, 0.12), margin=0.12, space=0.22)

    for _ in range(10 if rng.random() < 0.8 else 0):
        rim = size * rng.uniform(0.3, 0.48)
        lines, radius = [], rim - 0.015 * size
        for _ in range(rng.choice((1, 2, 2, 3))):
            if radius > 0.18 * size:
                arcs = ring(rng, lexicon, style(), radius)
                lines += arcs
                radius -= max(arc.strip.height for arc in arcs) + size * rng.uniform(0.022, 0.045)
        if radius > 0.14 * size and rng.random() < 0.7:
            lines.append(Line(fill(rng, lexicon, style(), radius * rng.uniform(1.1, 1.6))))
        view = _tilt(rng) @ np.diag([1, rng.choice((1, rng.uniform(0.8, 1))), 1])
        if (pose := _put(scene, lines, view, ellipse(rim, rim))) is not None:
            if rng.random() < 0.5:
                colour = contrasting(rng, brightness(cv2.mean(scene.image)), 60)
                draw(scene.image, project(pose, ellipse(rim, rim, 96)), colour, size / 200)
            break
    wanted = len(scene.written) + (rng.randint(0, 2) if scene.written else rng.randint(3, 5))
    for attempt in range(40):
        if len(scene.written) >= (wanted if attempt < 10 else 1):
            break
        strip = fill(rng, lexicon, style(), size * rng.uniform(0.6, 1.0) * 0.94**attempt)
        _put(scene, [bent(rng, strip, 3.0)], _tilt(rng))
    return scene


def _tilt(rng: random.Random) -> np.ndarray:
    return motion(angle=rng.choice((rng.gauss(0, 0.12), rng.gauss(0, 0.5), rng.uniform(-math.pi, math.pi))))


def _calm_scene(rng: random.Random, size: int, backgrounds: Backgrounds) -> Scene:
    image = wash(rng, size)
    if backgrounds.files:
        image = cv2.addWeighted(image, 0.6, backgrounds.photo(rng, size), 0.4, 0)
    return Scene(rng, image)


def _put(
    scene: Scene, lines: list[Line], view: np.ndarray, panel: np.ndarray | None = None
) -> np.ndarray | None:
    pose = scene.place(lines, view, 0.025 * scene.size, panel)
    if pose is not None:
        level = brightness(cv2.mean(scene.image[::8, ::8]))
        for line in lines:
            scene.write(line.moved(pose), contrasting(scene.rng, level, CONTRAST))
    return pose
