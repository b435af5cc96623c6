"""Time `prepare`, `inspect` and `evaluate` as commands, on generated sets of growing size.

usage: python tools/benchmarks/labels.py [INSTANCES ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mmtexttubes.formats.images import write_image

PER_IMAGE = 20


def generate(folder, instances):
    random, x = np.random.default_rng(0), np.linspace(0, 150, 5)
    write_image(folder / "0.jpg", np.full((480, 640, 3), 128, np.uint8))
    picture = (folder / "0.jpg").read_bytes()
    for image in range(instances // PER_IMAGE):
        lines = []
        for word in range(PER_IMAGE):
            top = np.stack([x, random.uniform(0, 30) * np.sin(x / 48)], 1) + np.multiply(
                divmod(word, 5), (160, 90)
            )
            lines.append(
                ",".join(map(str, np.concatenate([top, np.add(top[::-1], (0, 30))]).astype(int).flat))
            )
        (folder / f"{image}.txt").write_text("".join(f"{line},word\n" for line in lines))
        (folder / f"{image}.jpg").write_bytes(picture)


def main():
    for instances in map(int, sys.argv[1:] or (1000, 25_000, 100_000)):
        with tempfile.TemporaryDirectory() as scratch:
            labels = Path(scratch, "labels")
            generate(labels, instances)
            for command in (
                ["prepare", labels, "--out", Path(scratch, "set")],
                ["inspect", labels],
                ["evaluate", labels, labels],
            ):
                child = subprocess.Popen(
                    [sys.executable, "-m", "mmtexttubes", *command], stdout=subprocess.DEVNULL
                )
                _, status, usage = os.wait4(child.pid, 0)
                if status:
                    sys.exit(f"{command[0]} failed")
                seconds = usage.ru_utime + usage.ru_stime
                print(f"{instances:>8,} {command[0]:<9}{seconds:6.1f} CPU s {usage.ru_maxrss >> 10:5} MiB")


if __name__ == "__main__":
    main()
