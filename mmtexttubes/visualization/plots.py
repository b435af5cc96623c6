"""Charts of labels and of scores."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mmtexttubes.evaluation.scoring import Curve, hmean
from mmtexttubes.files import atomic
from mmtexttubes.geometry.tubes import CURVED_ANGLE


def plot_pr_curves(path: str | Path, curves: Mapping[str, Curve], title: str = "") -> None:
    """One line for each named curve, with a dot at its best F, over contours of equal F."""
    figure = Figure((6, 6), layout="constrained")
    axes = figure.subplots()
    grid = np.meshgrid(*[np.linspace(0.01, 1, 100)] * 2)
    contours = axes.contour(
        *grid, hmean(*grid), [0.2, 0.4, 0.6, 0.7, 0.8, 0.9], colors="0.75", linewidths=0.6
    )
    axes.clabel(contours, fmt="F %.1f", fontsize=8)
    lines, names = [], []
    for name, curve in curves.items():
        f = hmean(curve.precision, curve.recall)
        best = [int(f.argmax())] if len(f) else []
        lines += axes.plot(curve.recall, curve.precision, "-o", markevery=best, clip_on=False)
        names.append(f"{name} (best F {f.max(initial=0):.3f})")
    for text in axes.legend(lines, names, loc="lower left").get_texts():
        text.set_parse_math(False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision", aspect="equal")
    axes.set_title(title, parse_math=False, fontsize=10)
    _save(figure, path)


def plot_accuracy_against_latency(path: str | Path, points: Mapping[str, tuple[float, float]]) -> None:
    """One named dot for each pair of milliseconds and F."""
    figure = Figure((7, 5), layout="constrained")
    axes = figure.subplots()
    dots = [axes.plot(*point, "o", markersize=9, clip_on=False)[0] for point in points.values()]
    for text in axes.legend(dots, points).get_texts():
        text.set_parse_math(False)
    axes.set(xlim=(0, None), ylim=(0, 1), xlabel="Decoded image to polygons (ms)", ylabel="F")
    axes.grid(color="0.9")
    _save(figure, path)


def plot_label_shapes(path: str | Path, bends: np.ndarray, variations: np.ndarray, ious: np.ndarray) -> None:
    """The two histograms of the paper's Figure 5, and a third of how well tubes fit."""
    figure = Figure((12, 3.6), layout="constrained")
    panels = [
        (bends, np.arange(0, 3.25, 0.1), "Largest angle between axis segments (rad)"),
        (variations, np.linspace(0, 1, 21), "Radius variation, (max − min) / max"),
        (ious, np.linspace(0.6, 1, 41), "IoU of a label and its tube"),
    ]
    row = figure.subplots(1, 3)
    for axes, (values, bins, label) in zip(row, panels):
        shares = np.full(len(values), 1 / max(len(values), 1))
        axes.hist(values.clip(bins[0], bins[-1]), bins, weights=shares, edgecolor="white", linewidth=0.5)
        axes.set(xlabel=label)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    row[0].axvline(CURVED_ANGLE, color="tab:red", linestyle="--", label="curved beyond this")
    row[0].legend(frameon=False)
    row[0].set(ylabel=f"Share of {len(bends):,} legible labels")
    _save(figure, path)


def _save(figure: Figure, path: str | Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=120)
