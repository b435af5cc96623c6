"""JSON formats that hold many images: COCO, PaddleOCR's label file, and `detect`'s JSON Lines."""

import json
from typing import Any

import numpy as np
import shapely

from mmtexttubes.errors import UserError
from mmtexttubes.formats.labels import (
    UNREADABLE,
    LabelSet,
    Note,
    check_version,
    checked_image,
    checked_instance,
)
from mmtexttubes.formats.mmocr import box_corners
from mmtexttubes.formats.sources import numbered_lines
from mmtexttubes.geometry.polygons import repair


def parse_json(text: str, where: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{where}:{first_line + error.lineno - 1}: not valid JSON ({error.msg})") from error


def read_coco(document: dict[str, Any], where: str) -> LabelSet:
    """Every category counts as text, and a crowd as ignored."""
    images = {
        image["id"]: checked_image(
            image["file_name"], [], image.get("width"), image.get("height"), upright=True
        )
        for image in document["images"]
    }
    if len(images) < len(document["images"]):
        raise UserError(f"{where}: two images have the same id")
    notes = []
    for number, item in enumerate(document["annotations"], 1):
        place = f"{where}, annotation {number}"
        if item["image_id"] not in images:
            raise UserError(f"{place}: no image has the id {item['image_id']!r:.40}")
        parts = item.get("segmentation")
        if isinstance(parts, dict) and not item.get("iscrowd"):
            raise UserError(f"{place}: a run-length mask; export the labels as polygons")
        if not parts or isinstance(parts, dict):
            x, y, width, height = map(float, item["bbox"])
            parts = [box_corners(x, y, x + width, y + height)]
        elif not isinstance(parts[0], list) or all(len(part) == 2 for part in parts):
            parts = [parts]
        outlines = [checked_instance(part, place).polygon for part in parts]
        if len(outlines) > 1:
            notes.append(Note("joined from several parts", place))
            outlines = [_joined(outlines)]
        fields = {**(item.get("attributes") or {}), **item}
        text = next((fields[key] for key in ("text", "transcription", "utf8_string") if key in fields), None)
        ignored = item.get("iscrowd") or item.get("ignore")
        images[item["image_id"]].instances.append(
            checked_instance(outlines[0], place, text, ignored, item.get("score"))
        )
    return LabelSet(list(images.values()), notes=notes)


def read_paddle(text: str, where: str) -> LabelSet:
    """A line for each image: its path, a tab, and a JSON list of `points` and `transcription`."""
    images = []
    for number, line in numbered_lines(text):
        name, tab, items = line.partition("\t")
        if not tab:
            raise UserError(f"{where}:{number}: expected an image's path, a tab and a JSON list")
        instances = []
        for index, item in enumerate(parse_json(items, where, number), 1):
            word = item.get("transcription")
            instances.append(
                checked_instance(
                    item["points"],
                    f"{where}:{number}, instance {index}",
                    word if isinstance(word, str) else None,  # PaddleOCR's copy of CTW-1500 has 0 throughout.
                    word in (UNREADABLE, "*"),
                    item.get("score"),
                )
            )
        images.append(checked_image(name.strip(), instances, None, None, upright=True))
    return LabelSet(images)


def read_detect(text: str, where: str) -> LabelSet:
    """The output of `mmtexttubes detect`, a JSON object for each image."""
    images = []
    for number, line in numbered_lines(text):
        record = parse_json(line, where, number)
        check_version(record, f"{where}:{number}")
        instances = [
            checked_instance(
                item["polygon"],
                f"{where}:{number}, instance {index}",
                item.get("text"),
                score=item.get("score"),
            )
            for index, item in enumerate(record["instances"], 1)
        ]
        image = checked_image(
            record["image"], instances, record.get("width"), record.get("height"), upright=True
        )
        image.orientation = record.get("orientation", 1)
        if image.orientation not in (range(1, 9) if image.width and image.height else [1]):
            raise UserError(f"{where}:{number}: an orientation is 1 to 8, and needs the width and height")
        images.append(image)
    return LabelSet(images)


def _joined(outlines: list[np.ndarray]) -> np.ndarray:
    """One outline round the parts of an occluded word: their gaps closed, or failing that their hull."""
    parts = shapely.union_all(repair(outlines))
    reach = 2 * np.sqrt(parts.area / len(outlines))
    closed = parts.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")
    whole = closed if closed.geom_type == "Polygon" else parts.convex_hull
    return shapely.get_coordinates(shapely.get_exterior_ring(whole))[:-1]
