"""Find the picture that belongs to each image's labels, and the way up that the labels assume."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmtexttubes.formats.images import IMAGE_SUFFIXES, decode_image, open_image, orientation
from mmtexttubes.formats.labels import ImageLabels, LabelSet, Note
from mmtexttubes.formats.pairing import pair_names, split_of
from mmtexttubes.formats.sources import Entry, is_single_file, list_entries


def picture_source(labels: str | Path, images: str | Path | None) -> str | Path:
    """Where to look for pictures: the place given, or else wherever the labels are."""
    return images or (Path(labels).parent if is_single_file(labels) else labels)


def find_pictures(labels: LabelSet, source: str | Path) -> list[Entry | None]:
    """The picture for each of `labels.images`, from `source` only. Notes whatever is unpaired on either side."""
    entries = [entry for entry in list_entries(source) if entry.suffix in IMAGE_SUFFIXES]
    entry_splits = [split_of(entry.name.rpartition("/")[0]) for entry in entries]
    found: list[Entry | None] = [None] * len(labels.images)
    # Splits often reuse names, so each first looks in its own folders; then the rest look everywhere else.
    for split in ("train", "val", "test", None):
        taken = set(map(id, found))
        wanting = [
            i for i, image in enumerate(labels.images) if not found[i] and split in (image.split, None)
        ]
        free = [e for e, its in zip(entries, entry_splits) if id(e) not in taken and split in (its, None)]
        pairs = pair_names([labels.images[i].name for i in wanting], [entry.name for entry in free])
        for ours, theirs in pairs.items():
            found[wanting[ours]] = free[theirs]
    for index, image in enumerate(labels.images):
        if not found[index] and image.embedded:
            found[index] = Entry(image.name, f"the picture inside {image.name}", image.embedded)
        elif not found[index]:
            labels.notes.append(Note("labels without an image", image.name))
    taken = set(map(id, found))
    labels.notes += [Note("image without labels", entry.where) for entry in entries if id(entry) not in taken]
    return found


@dataclass
class Frame:
    """The picture as its labels see it."""

    width: int
    height: int
    tag: int  # its EXIF orientation
    upright: bool


def frame_of(image: ImageLabels, data: bytes, where: str, coordinates: str | None = None) -> Frame:
    """Unless `coordinates` says, the labels' own size and extent decide, and then their format's custom."""
    with open_image(data, where) as picture:
        tag, raw = orientation(picture), picture.size
    turned = raw[::-1] if tag >= 5 else raw
    upright = image.upright
    if coordinates:
        upright = coordinates == "upright"
    elif turned != raw:
        reach = np.max([(0, 0), *(instance.polygon.max(0) for instance in image.instances)], axis=0)
        fits_raw, fits_turned = ((reach <= np.multiply(size, 1.02)).all() for size in (raw, turned))
        # MMOCR records the upright size even for labels on raw pixels, so only a raw size is evidence.
        if (image.width, image.height) == raw:
            upright = False
        elif fits_raw != fits_turned:
            upright = bool(fits_turned)
    width, height = turned if upright else raw
    return Frame(width, height, tag, upright)


def load_picture(image: ImageLabels, entry: Entry) -> np.ndarray:
    """The BGR picture on which the labels land."""
    data = entry.read()
    return decode_image(data, entry.where, frame_of(image, data, entry.where).upright)
