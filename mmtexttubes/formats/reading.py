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
from mmtexttubes.formats.labels import MAX_INSTANCES, ImageLabels, LabelSet, Note, check_count
from mmtexttubes.formats.lines import read_lines
from mmtexttubes.formats.mmocr import read_mmocr, read_mmocr_results
from mmtexttubes.formats.pairing import LABEL_SUFFIXES, base_name, split_of
from mmtexttubes.formats.records import parse_json, read_coco, read_detect, read_paddle
from mmtexttubes.formats.sources import Entry, is_single_file, list_entries, numbered_lines

_JSON_KEYS = {
    "data_list": "mmocr",
    "annotations": "coco",
    "shapes": "labelme",
    "polygons": "mmocr-results",
    "det_polygons": "mmocr-results",
}
_LINES = ("lines", "ctw-offsets")
_OF_MANY_IMAGES = ("mmocr", "coco", "paddle", "detect")
_ONCE_AN_INSTANCE = ('"polygon"', '"points"', '"image_id"', "transcriptions:")
_BY_SUFFIX = {".mat": "totaltext-mat", ".xml": "ctw-xml"}


def read_labels(source: str | Path, format: str | None = None, detections: bool = False) -> LabelSet:
    """Read every label file in `source`. With a `format`, files that are plainly in another are skipped.

    Polygons come back as they were written: `cleaning.clean` repairs them.
    """
    if format not in (*FORMATS, None):
        raise UserError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    labels = LabelSet()
    examples: dict[str, str] = {}  # a file of each format
    editions, plain, empty, count = set(), [], [], 0
    for kind, entry, text, document in _label_files(source, format, labels.notes):
        if kind == "empty":
            empty.append(ImageLabels(entry.name))
            continue
        examples.setdefault(kind, entry.where)
        if kind in _LINES:  # These are read together, once all are in.
            plain.append((entry.name, entry.where, text))
            count += len(numbered_lines(text))
        else:
            with _blaming(entry):
                part = _read(kind, entry, text, document)
            _add(labels, part, entry.name, listing=kind in _OF_MANY_IMAGES)
            editions.add(part.edition)
            count += len(part.instances)
        _check_total(count, source)
    _check_one_format(examples, detections)
    if plain:
        part = read_lines(plain, detections, None if format is None else format == "ctw-offsets")
        editions.add(part.edition)
        _add(labels, part)
    if examples.keys() <= {*_LINES, "totaltext"}:  # There, an empty file is an image without text.
        _add(labels, LabelSet(empty))
    if not labels.images:
        raise UserError(f"{source}: found no labels" + (f" in the format {format}" if format else ""))
    labels.format = next(iter(examples), format or "lines")
    labels.edition = editions.pop() if len(editions) == 1 else None
    _check_images(labels)
    return labels


def _label_files(
    source: str | Path, format: str | None, notes: list[Note]
) -> Iterator[tuple[str, Entry, str, dict]]:
    """Yield each file's format, entry, text and parsed JSON, and note the files that are skipped."""
    alone = is_single_file(source)
    entries = [entry for entry in list_entries(source) if alone or entry.suffix in LABEL_SUFFIXES]
    for entry in tqdm(entries, desc="reading labels", unit="file", delay=2, disable=None):
        text = "" if entry.suffix in _BY_SUFFIX else entry.text()
        _check_total(max(map(text.count, _ONCE_AN_INSTANCE)), source)  # before the slow work of parsing
        with _blaming(entry):
            kind, document = _recognise(entry, text, alone)
        if kind == "lines" and format in _LINES:
            kind = format
        if kind and (kind == "empty" or format in (kind, None)):
            yield kind, entry, text, document
        elif alone:
            raise UserError(f"{entry.where}: not {format or 'a known format of'} labels (see --help)")
        else:
            notes.append(Note(f"skipped, as not a {format or 'known'} label file", entry.where))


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
        return next((kind for key, kind in _JSON_KEYS.items() if key in keys), None), keys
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
        "mmocr-results": lambda: read_mmocr_results(document, name, where),
        "coco": lambda: read_coco(document, where),
        "labelme": lambda: read_labelme(document, entry),
        "paddle": lambda: read_paddle(text, where),
        "detect": lambda: read_detect(text, where),
    }
    return readers[kind]()


def _add(labels: LabelSet, part: LabelSet, file: str = "", listing: bool = False) -> None:
    """Add a file's images. The name of a listing of many images tells their split; else only folders do."""
    for image in part.images:
        folder = (file or image.name).rpartition("/")[0]
        image.split = split_of(file if listing else folder)
        if listing and folder:
            image.name = f"{folder}/{image.name}"
    labels.images += part.images
    labels.notes += part.notes


def _check_total(instances: int, source: str | Path) -> None:
    if instances > MAX_INSTANCES:
        raise UserError(f"{source}: more than the limit of {MAX_INSTANCES:,} instances")


def _check_one_format(examples: dict[str, str], detections: bool) -> None:
    if len(examples) > 1:
        found = " and ".join(f"{kind} ({where})" for kind, where in examples.items())
        flag = "--detection-format" if detections else "--format"
        raise UserError(f"found several formats, {found}: choose one with {flag}, or name a narrower folder")


def _check_images(labels: LabelSet) -> None:
    seen = set()
    for image in labels.images:
        check_count(len(image.instances), image.name)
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
