"""Read the labels in a file, folder or zip, in whichever format they are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from mmtexttubes.errors import UserError
from mmtexttubes.formats import FORMATS
from mmtexttubes.formats.benchmarks import TOTALTEXT_START, read_ctw_xml, read_mat, read_totaltext
from mmtexttubes.formats.labelme import read_labelme
from mmtexttubes.formats.labels import MAX_INSTANCES, MAX_INSTANCES_PER_IMAGE, ImageLabels, LabelSet, Note
from mmtexttubes.formats.lines import read_lines
from mmtexttubes.formats.mmocr import read_mmocr
from mmtexttubes.formats.pairing import LABEL_SUFFIXES, base_name, split_of
from mmtexttubes.formats.records import parse_json, read_coco, read_detect, read_paddle
from mmtexttubes.formats.sources import Entry, is_single_file, list_entries

_JSON_KEYS = {"mmocr": "data_list", "coco": "annotations", "labelme": "shapes"}
_LINES = ("lines", "ctw-offsets")
_OF_MANY_IMAGES = ("mmocr", "coco", "paddle", "detect")
_BY_SUFFIX = {".mat": "totaltext-mat", ".xml": "ctw-xml"}


def read_labels(source: str | Path, format: str | None = None, detections: bool = False) -> LabelSet:
    """Read every label file in `source`. With a `format`, files that are plainly in another are skipped.

    Polygons come back as they were written: `cleaning.clean` repairs them.
    """
    if format not in (*FORMATS, None):
        raise UserError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    alone = is_single_file(source)
    entries = [entry for entry in list_entries(source) if alone or entry.suffix in LABEL_SUFFIXES]
    labels = LabelSet()
    examples: dict[str, str] = {}  # a file of each format
    editions, plain, empty, count = set(), [], [], 0
    for entry in tqdm(entries, desc="reading labels", unit="file", delay=2, disable=None):
        with _blaming(entry):
            text = "" if entry.suffix in _BY_SUFFIX else entry.text()
            kind, document = _recognise(entry, text, alone)
            kind = format if kind == "lines" and format in _LINES else kind
            if kind == "empty":
                empty.append(entry)
            elif kind is None or kind != (format or kind):
                if alone:
                    raise UserError(f"{entry.where}: not {format or 'a known format of'} labels (see --help)")
                labels.notes.append(Note(f"skipped, as not a {format or 'known'} label file", entry.where))
            else:
                examples.setdefault(kind, entry.where)
                if kind in _LINES:
                    plain.append((entry.name, entry.where, text))
                    count += len(re.findall("[^\r\n]+", text)) if text.count("\n") < MAX_INSTANCES else 10**9
                else:
                    part = _read(kind, entry, text, document)
                    _add(labels, part, entry.name if kind in _OF_MANY_IMAGES else None, entry.name)
                    editions.add(part.edition)
                    count += len(part.instances)
        if count > MAX_INSTANCES:
            raise UserError(f"{source}: more than the limit of {MAX_INSTANCES:,} instances")
    _check_one_format(examples, detections)
    if plain:
        part = read_lines(plain, detections, None if format is None else format == "ctw-offsets")
        editions.add(part.edition)
        _add(labels, part)
    if not examples.keys() & _OF_MANY_IMAGES:
        _add(labels, LabelSet([ImageLabels(entry.name) for entry in empty]))
    if not labels.images:
        raise UserError(f"{source}: found no labels" + (f" in the format {format}" if format else ""))
    labels.format = next(iter(examples), format or "lines")
    labels.edition = editions.pop() if len(editions) == 1 else None
    _check_images(labels)
    return labels


def _recognise(entry: Entry, text: str, alone: bool) -> tuple[str | None, dict]:
    """The file's format ('empty', or None for one that holds no labels), and its content if that is JSON."""
    if entry.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[entry.suffix], {}
    start = text.lstrip()
    first = start[: start.find("\n")] if "\n" in start else start
    if not start and entry.suffix != ".json":
        return "empty", {}
    if start.startswith("{") and '"image"' in first and '"instances"' in first and '"data_list"' not in first:
        return "detect", {}
    if start.startswith(("{", "[")) or entry.suffix in (".json", ".jsonl"):
        document = parse_json(text, entry.where)
        keys = document if isinstance(document, dict) else {}
        return next((kind for kind, key in _JSON_KEYS.items() if key in keys), None), keys
    if re.match(r"[^\t]+\t\s*\[", first):
        return "paddle", {}
    if re.search(rf"(?m)^[ \t]*{TOTALTEXT_START.pattern}", start):
        return "totaltext", {}
    # A README or a list of names may lie among the labels. A numbered file, or one with coordinates, may not.
    numbered = any(character.isdigit() for character in base_name(entry.name))
    stray = not (alone or numbered or re.search(r"\d([,;\t \"]{1,4}-?[\d.]{1,20}){5}", text))
    return None if stray else "lines", {}


def _read(kind: str, entry: Entry, text: str, document: dict) -> LabelSet:
    name, where = entry.name, entry.where
    readers = {
        "totaltext": lambda: read_totaltext(text, name, where),
        "totaltext-mat": lambda: read_mat(entry.read(), name, where),
        "ctw-xml": lambda: read_ctw_xml(entry.read(), name, where),
        "mmocr": lambda: read_mmocr(document, where),
        "coco": lambda: read_coco(document, where),
        "labelme": lambda: read_labelme(document, entry),
        "paddle": lambda: read_paddle(text, where),
        "detect": lambda: read_detect(text, where),
    }
    return readers[kind]()


def _add(labels: LabelSet, part: LabelSet, listing: str | None = None, file: str | None = None) -> None:
    """Add a file's images. The name of a `listing` of many images tells their split; else only folders do."""
    for image in part.images:
        folder = (file or image.name).rpartition("/")[0]
        image.split = split_of(listing or folder)
        if listing and folder:
            image.name = f"{folder}/{image.name}"
    labels.images += part.images
    labels.notes += part.notes


def _check_one_format(examples: dict[str, str], detections: bool) -> None:
    if len(examples) > 1:
        found = " and ".join(f"{kind} ({where})" for kind, where in examples.items())
        flag = "--detection-format" if detections else "--format"
        raise UserError(f"found several formats, {found}: choose one with {flag}, or name a narrower folder")


def _check_images(labels: LabelSet) -> None:
    seen = set()
    for image in labels.images:
        if len(image.instances) > MAX_INSTANCES_PER_IMAGE:
            raise UserError(f"{image.name}: more than the limit of {MAX_INSTANCES_PER_IMAGE:,} instances")
        if (image.name, image.split) in seen:
            raise UserError(f"{image.name}: the image is listed twice")
        seen.add((image.name, image.split))


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    """Turn a missing field, or a value of the wrong type, into a message that names the file."""
    try:
        yield
    except UserError:
        raise
    except KeyError as error:
        raise UserError(f"{entry.where}: a record lacks the field {error}") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise UserError(f"{entry.where}: a value has the wrong type or shape ({error!s:.100})") from error
