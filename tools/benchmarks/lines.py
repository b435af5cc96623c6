"""Make a dataset of lines: a prepared set's words joined along their curves, and generated lines and rings.

usage: python tools/benchmarks/lines.py DATA_ROOT OUT

OUT gets `textdet_{train,val,test}.json`, which point to the images in DATA_ROOT. Generated scenes join the
training split, and `textdet_rings.json` holds others to test on.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmtexttubes import Tubes
from mmtexttubes.datasets.synthetic.generate import generate_dataset
from mmtexttubes.formats.labels import Instance
from mmtexttubes.formats.mmocr import write_mmocr
from mmtexttubes.formats.reading import read_labels
from mmtexttubes.geometry import curves
from mmtexttubes.geometry.lines import join_words
from mmtexttubes.geometry.tubes import LABEL_POINTS

TRAIN_SCENES, TEST_SCENES, SCENE_SIDE = 300, 100, 448
TRIM = 3  # points dropped where two words meet, since their labels may overlap


def joined(instances):
    """Unreadable labels and lone words stay as they are."""
    lines = [instance for instance in instances if instance.ignored]
    words = [instance for instance in instances if not instance.ignored]
    if not words:
        return lines
    tubes = Tubes.from_polygons([word.polygon for word in words]).data
    # A label does not say which way it reads, so each line is found in both directions, and taken once.
    both, waiting = np.concatenate([tubes, curves.reverse(tubes)]), set(range(len(words)))
    for line in sorted(join_words(both), key=len, reverse=True):
        members = {index % len(words) for index in line}
        if len(line) > 1 and members <= waiting:
            waiting -= members
            points = [both[line[0], :TRIM], *both[line, TRIM:-TRIM], both[line[-1], -TRIM:]]
            tube = curves.resample(np.concatenate(points), LABEL_POINTS)
            lines.append(Instance(Tubes(tube[None]).to_polygons()[0]))
    return lines + [words[index] for index in sorted(waiting)]


def images_of(root, split):
    images = read_labels(root / f"textdet_{split}.json").images
    return [replace(image, name=str(root / image.name)) for image in images]


if __name__ == "__main__":
    source, out = (Path(name).resolve() for name in sys.argv[1:])
    generate_dataset(out / "rings", TRAIN_SCENES, TEST_SCENES, style="rings", size=SCENE_SIDE)
    splits = {
        split: [replace(image, instances=joined(image.instances)) for image in images_of(source, split)]
        for split in ("train", "val", "test")
    }
    splits["train"] += images_of(out / "rings", "train")
    splits["rings"] = images_of(out / "rings", "test")
    for split, images in splits.items():
        write_mmocr(out / f"textdet_{split}.json", images)
        count = sum(not instance.ignored for image in images for instance in image.instances)
        print(f"{split}: {len(images):,} images, {count:,} lines")
