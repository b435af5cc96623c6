"""Scenes that imitate street photos: signs in perspective, among things that are not text."""

import math
import random

import cv2
import numpy as np
import shapely

from mmtexttubes.datasets.synthetic.backgrounds import Backgrounds, figure, street
from mmtexttubes.datasets.synthetic.camera import photograph
from mmtexttubes.datasets.synthetic.curves import Line, motion, project
from mmtexttubes.datasets.synthetic.paint import (
    Colour,
    blend,
    brightness,
    contrasting,
    draw,
    ellipse,
    silhouette,
    tint,
    uniform,
    window_round,
)
from mmtexttubes.datasets.synthetic.scene import Scene
from mmtexttubes.datasets.synthetic.signs import Sign, design, emblem
from mmtexttubes.datasets.synthetic.words import Lexicon

BUSY = 30  # Behind bare letters, the standard deviation of brightness that calls for a board.


def photo(rng: random.Random, size: int, lexicon: Lexicon, backgrounds: Backgrounds) -> Scene:
    scene = Scene(rng, street(rng, size, backgrounds))
    for _ in range(rng.randint(0, 6)):
        _distract(scene)
    typical, lean = size * rng.lognormvariate(math.log(0.04), 0.3), rng.gauss(0, 0.07)
    heights = [min(typical * rng.lognormvariate(0, 0.5), 0.22 * size) for _ in range(rng.randint(2, 6))]
    for height in sorted(heights, reverse=True):
        for attempt in range(4 if scene.written else 12):
            sign = design(rng, lexicon, max(height * 0.85**attempt, 5), size * rng.uniform(0.5, 0.95))
            overhang = 0.2 if rng.random() < 0.15 else 0
            view = _view(rng, sign.panel, lean)
            if (pose := scene.place(sign.lines, view, 2, sign.panel, overhang)) is not None:
                _paint(scene, sign, pose)
                break
    if rng.random() < 0.25:
        _obstruct(scene)
    photograph(scene)
    return scene


def _view(rng: random.Random, panel: np.ndarray, lean: float) -> np.ndarray:
    """A sign seen from the side or from below, mostly upright."""
    angles = (
        lean + rng.gauss(0, 0.05),
        rng.gauss(0, 0.45),
        rng.choice((-1, 1)) * math.pi / 2,
        rng.uniform(-3, 3),
    )
    angle = rng.choices(angles, (72, 22, 4, 2))[0]
    slant, reach = rng.choice((0.2, 0.6, 1)), np.ptp(panel, axis=0).max() / 2
    yaw, pitch = slant * rng.uniform(-1, 1), slant * rng.uniform(-1, 1)
    perspective = [
        [1 - 0.35 * abs(yaw), slant * rng.uniform(-0.2, 0.2), 0],
        [0.35 * yaw * pitch, 1 - 0.2 * abs(pitch), 0],
        [0.28 * yaw / reach, 0.12 * pitch / reach, 1],
    ]
    return motion(angle=angle) @ perspective @ motion(*-panel.mean(0))


def _behind(scene: Scene, outline: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation of the brightness inside the outline."""
    window = window_round(outline, scene.size)
    if window is None:
        return 128, 0
    grey = cv2.cvtColor(scene.image[window], cv2.COLOR_BGR2GRAY)
    mean, deviation = cv2.meanStdDev(grey, mask=silhouette(outline, window))
    return mean.item(), deviation.item()


def _paint(scene: Scene, sign: Sign, pose: np.ndarray) -> None:
    rng, lines = scene.rng, [line.moved(pose) for line in sign.lines]
    behind = [_behind(scene, line.outline) for line in lines]
    if rng.random() < 0.4 or max(deviation for _, deviation in behind) > BUSY:
        level = _board(scene, sign.panel, pose, min(line.strip.height for line in lines))
        behind = [(level, 0)] * len(lines)
    contrast = rng.uniform(65, 170)
    colour = contrasting(rng, behind[0][0], contrast)
    for index, part in enumerate(sign.emblem):
        draw(scene.image, project(pose, part), tint(rng, rng.uniform(0, 255)) if index else colour)
    effect = rng.choices(("none", "outline", "shadow", "relief", "glow", "worn"), (52, 14, 12, 10, 4, 8))[0]
    for line, (level, deviation) in zip(lines, behind):
        needed = contrast + 1.5 * deviation
        if abs(brightness(colour) - level) < needed or rng.random() < 0.25:
            colour = contrasting(rng, level, needed, rng.choice((0.1, 1)))
        _letter(scene, line, colour, effect if line.strip.height > 14 else "none")


def _board(scene: Scene, panel: np.ndarray, pose: np.ndarray, margin: float) -> float:
    """Paint a board with its edge and rim; return its brightness."""
    rng, outline = scene.rng, project(pose, panel)
    level = rng.choice((rng.uniform(15, 110), rng.uniform(60, 200), rng.uniform(190, 250)))
    colour = tint(rng, level, rng.choice((0.15, 0.5, 1)) if level > 130 else 1)
    if rng.random() < 0.5:
        draw(
            scene.image,
            outline + np.array([rng.uniform(-5, 5), rng.uniform(0, 5)]),
            tint(rng, level / 3, 0.3),
        )
    if window := window_round(outline, scene.size):
        mask = silhouette(outline, window)
        blend(scene.image[window], mask, _shaded(rng, colour, rng.uniform(2, 16)), rng.choice((1, 1, 0.9)))
    if rng.random() < 0.55:
        draw(scene.image, outline, contrasting(rng, level, 50, 0.6), margin * rng.uniform(0.04, 0.2))
    return level


def _shaded(rng: random.Random, colour: Colour, amount: float) -> np.ndarray:
    return np.clip(colour + amount * (uniform(rng, 3, 3, 1) / 127.5 - 1), 0, 255)


def _letter(scene: Scene, line: Line, colour: Colour, effect: str) -> None:
    rng, height = scene.rng, line.strip.height
    inked = scene.ink(line, pad=0.3 * height)
    if inked is None:
        return
    patch, ink = inked
    ink = cv2.convertScaleAbs(
        ink, alpha=max(1, 150 / max(cv2.mean(ink, ink)[0], 30))
    )  # Strengthens hairlines.
    rim = max(1, round(height * rng.uniform(0.025, 0.06)))
    edge = contrasting(rng, brightness(colour), 90)
    if effect == "outline":
        blend(patch, cv2.dilate(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * rim + 1,) * 2)), edge)
    elif effect == "glow":
        blend(patch, cv2.GaussianBlur(ink, (0, 0), 2 * rim), colour, 0.8)
    elif effect == "worn":
        wear = cv2.resize(uniform(rng, 12, 40), ink.shape[::-1]) // 2 + 128
        ink = cv2.multiply(ink, wear, scale=1 / 220)
    elif effect != "none":
        x, y = rng.uniform(-1.3, 1.3) * rim, rng.uniform(0.3, 1.3) * rim
        shifted = [cv2.warpAffine(ink, motion(x * k, y * k)[:2], ink.shape[::-1]) for k in (0.5, 1)]
        if effect == "relief":
            blend(patch, cv2.max(*shifted), tuple(0.45 * value for value in colour))
        else:
            blend(patch, cv2.blur(shifted[1], (rim + 1, rim + 1)), edge if edge[1] > 128 else (0, 0, 0), 0.7)
    blend(patch, ink, _shaded(rng, colour, rng.choice((4, 10, 25))))


def _distract(scene: Scene) -> None:
    """Something that a detector might take for text: a logo, an empty board, bars or a row of ornaments."""
    rng, size = scene.rng, scene.size
    pose = motion(rng.uniform(0, size), rng.uniform(0, size), rng.gauss(0, 0.3))
    reach, colour = size * rng.uniform(0.01, 0.05), tint(rng, rng.uniform(0, 255), 0.7)
    kind = rng.random()
    if kind < 0.3:
        for part in emblem(rng, 2 * reach):
            draw(
                scene.image,
                project(pose, part),
                tint(rng, rng.uniform(0, 255)),
                rng.choice((0, 0, reach / 5)),
            )
    elif kind < 0.5:
        _board(scene, ellipse(reach * rng.uniform(2, 6), 1.5 * reach, 48, rng.choice((0.01, 1))), pose, reach)
    elif kind < 0.65:
        for x in np.arange(-2, 2, 0.16) * reach:
            bar = np.array([[x, -reach], [x, reach]])
            draw(scene.image, project(pose, bar), colour, reach * rng.uniform(0.01, 0.12), closed=False)
    else:
        shape, stroke, bend = figure(rng, reach / 2), rng.choice((0, reach / 6)), rng.choice((0, 0.2))
        step = motion(reach * rng.uniform(1.1, 1.8), 0, rng.uniform(-bend, bend))
        for _ in range(rng.randint(3, 12)):
            draw(scene.image, project(pose := pose @ step, shape), colour, stroke)


def _obstruct(scene: Scene) -> None:
    """A wire, which leaves text legible, or a pole, which does not."""
    rng, size = scene.rng, scene.size
    colour = tint(rng, rng.uniform(10, 140), 0.3)
    ends = np.array([[rng.uniform(0, size), -20], [rng.uniform(0, size), size + 20]])
    if rng.random() < 0.6:
        draw(scene.image, ends[:, ::-1], colour, 1, closed=False)
        return
    ends[1, 0] = ends[0, 0] + rng.gauss(0, 0.08) * size
    pole = shapely.LineString(ends).buffer(size * rng.uniform(0.008, 0.02), cap_style="flat")
    draw(scene.image, np.array(pole.exterior.coords), colour)
    scene.hide(pole)
