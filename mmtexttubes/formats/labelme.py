"""LabelMe's JSON: a file for each image, with coordinates on the upright picture."""

import base64
import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmtexttubes.errors import UserError
from mmtexttubes.files import atomic
from mmtexttubes.formats.labels import UNREADABLE, Instance, LabelSet, Note, checked_image, checked_instance
from mmtexttubes.formats.mmocr import box_corners
from mmtexttubes.formats.pairing import base_name
from mmtexttubes.formats.sources import Entry

_NO_TRANSCRIPTION = "text"  # LabelMe requires a label, and people who do not transcribe type a class.


def read_labelme(document: dict[str, Any], entry: Entry) -> LabelSet:
    instances, notes = [], []
    transcribed = any(
        shape.get("label") not in (_NO_TRANSCRIPTION, UNREADABLE) for shape in document["shapes"]
    )
    for number, shape in enumerate(document["shapes"], 1):
        where = f"{entry.where}, shape {number}"
        kind, label, flags = (
            str(shape.get("shape_type") or "polygon").strip().lower(),
            shape.get("label"),
            shape.get("flags") or {},
        )
        if kind not in ("polygon", "rectangle", "rotation", "quadrilateral", "oriented_rectangle"):
            notes.append(Note(f"left out, as a {kind:.20} is not a polygon or rectangle", where))
            continue
        text = label if transcribed or label == UNREADABLE else None
        if label == _NO_TRANSCRIPTION:
            text = shape.get("description") or text
        ignored = any(source.get(flag) for source in (flags, shape) for flag in ("ignore", "difficult"))
        instance = checked_instance(shape["points"], where, text, ignored, shape.get("score"))
        if kind == "rectangle" and len(instance.polygon) == 2:
            instance.polygon = np.reshape(
                box_corners(*instance.polygon.min(0), *instance.polygon.max(0)), (4, 2)
            )
        instances.append(instance)
    # LabelMe finds the labels by the file's name, and `imagePath` goes stale when both files are renamed.
    name, recorded = entry.name, base_name(document.get("imagePath") or "")
    if Path(recorded).stem == Path(name).stem:
        name = name.removesuffix(base_name(name)) + recorded
    image = checked_image(
        name, instances, document.get("imageWidth"), document.get("imageHeight"), upright=True
    )
    if document.get("imageData"):
        image.embedded = partial(_embedded_picture, entry)
    return LabelSet([image], notes=notes)


def write_labelme(
    path: str | Path, image_path: str | Path, width: int, height: int, instances: Iterable[Instance]
) -> None:
    """Write labels that LabelMe opens for correction. Size and coordinates are the upright picture's."""
    shapes: list[dict[str, Any]] = [
        {
            "label": UNREADABLE if instance.ignored else instance.text or _NO_TRANSCRIPTION,
            "points": np.asarray(instance.polygon, dtype=np.float64).reshape(-1, 2).round(2).tolist(),
            "group_id": None,
            "shape_type": "polygon",
            "flags": {},
        }
        for instance in instances
    ]
    document: dict[str, Any] = {
        "version": "5.0.1",
        "flags": {},
        "shapes": shapes,
        "imagePath": os.path.relpath(Path(image_path).resolve(), Path(path).resolve().parent),
        "imageData": None,
        "imageHeight": int(height),
        "imageWidth": int(width),
    }
    with atomic(path) as file:
        file.write_text(json.dumps(document, indent=1), encoding="utf-8")


def _embedded_picture(entry: Entry) -> bytes:
    try:
        return base64.b64decode(json.loads(entry.text())["imageData"])
    except (ValueError, TypeError) as error:
        raise UserError(f"{entry.where}: imageData is not base64") from error
