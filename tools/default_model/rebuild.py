"""Rebuild the default model from open sources: prepare its data, train it, and publish it as WORK/default.

usage: python tools/default_model/rebuild.py SOURCES WORK [--init default]

configs/default/README.md says what SOURCES holds and which packages to install. The same command again goes on where
it was interrupted.
"""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import photos
import torch
from averaging import write_mean
from drawings import drawings
from scenes import Materials

import mmtexttubes.register  # noqa: F401
from mmtexttubes.checkpoints.lookup import find_model
from mmtexttubes.cores import core_count
from mmtexttubes.datasets.synthetic.generate import write_scenes
from mmtexttubes.deploy.publish import publish
from mmtexttubes.deploy.threshold import set_threshold
from mmtexttubes.errors import UserError
from mmtexttubes.formats.images import read_image
from mmtexttubes.formats.labels import Instance
from mmtexttubes.training.options import RunOptions
from mmtexttubes.training.runs import train_with

SCENES = {"signs": 11000, "foreign": 2000, "documents": 1200, "seals": 500, "crops": 1000}
DRAWINGS, HELD_OUT_SIGNS = 1000, 200
CPU_STAGES = "texttubes-plus_default_cpu", "texttubes-plus_default_cpu_large-crops"
GPU_STAGE = "texttubes-plus_default_gpu"
# Further runs of the last stage, from one start. Their mean does better on real photos than a single run.
BRANCHES, BRANCH_STEPS, BRANCH_RATE, START_SHARE = 2, 4000, 1e-3, 1 / 6
CALIBRATION = {
    "signs": 12,
    "streets": 6,
    "documents": 4,
    "foreign": 4,
    "receipts": 3,
    "plain": 3,
}  # photos for int8


def read(files: Iterable[tuple[Path, list[Instance]]]) -> Iterable[photos.Picture]:
    return ((read_image(file, upright=False), words) for file, words in files)


def build_data(sources: Path, data: Path, share: float) -> None:
    """Write each set that `data` lacks."""

    def some(items: list) -> list:
        return items[: max(2, round(share * len(items)))]

    streets, held_streets = photos.split_off(photos.streets(sources), photos.HELD_OUT_STREETS)
    flowers, held_flowers = photos.split_off(
        photos.flowers(sources)[: -photos.SCORED_FLOWERS], photos.HELD_OUT_FLOWERS
    )
    receipts = photos.receipts(sources)[: -photos.SCORED_RECEIPTS - photos.HELD_OUT_RECEIPTS]
    produce = photos.produce(sources)
    erased = (photos.without_text(*picture) for picture in read(some(streets)))
    sets: dict[str, Callable[[], Iterable[photos.Picture]]] = {
        "streets": lambda: read(some(streets)),
        "erased": lambda: ((image, []) for image in erased),
        "plain": lambda: read((file, []) for file in some(flowers + produce[::3])),
        "receipts": lambda: (photos.receipt_words(*receipt) for receipt in some(receipts)),
        "drawings": lambda: (
            (image, [])
            for image in drawings(max(2, round(share * DRAWINGS)), [*flowers[::2], data / "erased"])
        ),
    }
    if not data.exists():
        signs = Materials(held_flowers, seed=2).sets()["signs"][0]
        drawn = (signs.draw("test", index) for index in some(list(range(HELD_OUT_SIGNS))))
        scenes = [(image, [Instance(*label) for label in labels]) for image, labels in drawn]
        plain = [(file, []) for file in some(held_flowers)]
        photos.write_set(data, [*scenes, *read(some(held_streets) + plain)], "val")
    for name, pictures in sets.items():
        if not (data / name).exists():
            photos.write_set(data / name, pictures())
    if absent := [name for name in SCENES if not (data / name).exists()]:
        generators = Materials(
            [*flowers[::2], *produce[::8], data / "erased", data / "drawings"], seed=1
        ).sets()
        for name in absent:
            write_scenes(data / name, generators[name], max(8, round(share * SCENES[name])), 0, core_count())


def train(work: Path, init: str | None, iters: int | None) -> dict[str, float]:
    """The checkpoints to average, each with its share. From given weights, a CPU runs only the branches."""

    def run(config: str, folder: str, start: str | None, steps: int | None, *settings: str) -> str:
        options = RunOptions(config, str(work / "data"), list(settings), init=start, iters=steps)
        return str(train_with(options, str(work / folder), resume=True)["checkpoint"])

    if torch.cuda.is_available():
        return {run(GPU_STAGE, GPU_STAGE, init, iters): 1}
    for config in () if init else CPU_STAGES:
        init = run(config, config, init, iters)
    shares = {str(find_model(str(init))): START_SHARE}
    for seed in range(1, BRANCHES + 1):
        settings = f"randomness.seed={seed}", f"optim_wrapper.optimizer.lr={BRANCH_RATE}"
        branch = run(CPU_STAGES[-1], f"branch{seed}", init, iters or BRANCH_STEPS, *settings)
        shares[branch] = (1 - START_SHARE) / BRANCHES
    return shares


def calibration_photos(data: Path) -> list[Path]:
    return [
        file for name, count in CALIBRATION.items() for file in sorted((data / name).rglob("*.jpg"))[:count]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--init", metavar="MODEL", help="go on from these weights, such as `default`")
    parser.add_argument("--share", type=float, default=1, help="use this share of every set, for a trial")
    parser.add_argument("--iters", type=int, help="the steps of each run, for a trial")
    args = parser.parse_args()
    build_data(args.sources, data := args.work / "data", args.share)
    shares = train(args.work, args.init, args.iters)
    options = dict(
        dataset="Held-out open data", license="apache-2.0", int8=calibration_photos(data), split="val"
    )
    with TemporaryDirectory(dir=args.work) as folder:
        write_mean(shares, mean := Path(folder, "mean.safetensors"))
        set_threshold(mean, tuned := Path(folder, "tuned.safetensors"), data, split="val")
        facts = publish(tuned, args.work / "default", data, **options)
    print("{folder}: F {hmean:.3f} on held-out open data, at the threshold {threshold:.3f}".format(**facts))


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(f"rebuild.py: error: {error}")
