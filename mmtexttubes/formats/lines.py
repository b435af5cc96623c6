"""One polygon a line: `x1,y1,…,text` for labels, `x1,y1,…[,score][,text]` for detections.

Nothing marks where coordinates end and a transcription such as `1,500` begins, so a line is read in the light
of the whole set, and of its own outline.
"""

import csv
import re
from dataclasses import dataclass

import numpy as np
import shapely

from mmtexttubes.errors import UserError
from mmtexttubes.formats.labels import ImageLabels, Instance, LabelSet, check_count, checked_instance
from mmtexttubes.formats.sources import numbered_lines

# A number that could be a coordinate. One with a leading zero is not: it is part of `1,000`.
_NUMBER = r"[ \t]*[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?[ \t]*"
_FIELD = re.compile(_NUMBER)
_LEADING = re.compile(rf"(?:{_NUMBER}(?:,|$))*")
_GROUPED = re.compile(r"\D*\d{1,3}(,\d{3})+(\D[^,]*)?")
_SCRIPT = re.compile(r"(Latin|Arabic|Chinese|Japanese|Korean|Bangla|Hindi|Symbols|Mixed|None|null),")
_FRACTION = re.compile(r",\s*0?\.\d+$")
_MARK = "####"  # CTW-1500's second edition puts it before each transcription.
_QUAD = 8
MAX_LINE = 1_000_000


@dataclass(slots=True)
class _Line:
    text: str
    numbers: int  # how many fields at the start are numbers
    fields: int
    where: str

    @property
    def worded(self) -> bool:
        return self.numbers < self.fields

    def split(self, count: int) -> tuple[list[str], str | None]:
        """The first `count` fields, and the rest of the line if there is any."""
        fields = self.text.split(",", count)
        return fields[:count], fields[count].strip() if len(fields) > count else None


def read_lines(files: list[tuple[str, str, str]], detections: bool, offsets: bool | None) -> LabelSet:
    """Read (name, where, text) files. `offsets` says if they are CTW-1500's first edition, if known."""
    parsed = [_scan(text, where) for _, where, text in files]
    lines = [line for file in parsed for line in file]
    if offsets is None and lines and all(line.numbers == line.fields == 32 for line in lines):
        _refuse_ambiguous(lines[0], detections)
    edition = None
    if offsets:
        instances, edition = [_from_offsets(line) for line in lines], "first"
    elif detections and _scored(lines):
        has_text = _any_worded(lines)
        instances = [_detection(line, has_text) for line in lines]
    else:
        instances = _labels(lines, has_text=_any_worded(lines) if detections else _has_text(lines))
        if lines and all(line.numbers == 28 and _MARK in line.text for line in lines):
            edition = "second"
    remaining = iter(instances)
    images = [ImageLabels(name, [next(remaining) for _ in file]) for (name, _, _), file in zip(files, parsed)]
    return LabelSet(images, edition=edition)


def _scan(text: str, where: str) -> list[_Line]:
    rows = _rows(text, where)
    lines = []
    for number, row in rows:
        leading = _LEADING.match(row)[0]  # type: ignore[index]
        numbers = leading.count(",") + (bool(leading) and not leading.endswith(","))
        line = _Line(row, numbers, row.count(",") + 1, f"{where}:{number}")
        _check_intact(line, row[len(leading) :])
        lines.append(line)
    return lines


def _rows(text: str, where: str) -> list[tuple[int, str]]:
    """The numbered lines, without what spreadsheets and CSV writers add."""
    rows = [(number, row) for number, row in numbered_lines(text) if row.strip(", \t")]
    check_count(len(rows), where)
    for number, row in rows:
        if len(row) > MAX_LINE:
            raise UserError(f"{where}:{number}: longer than the limit of {MAX_LINE:,} characters")
    padded = len({row.count(",") for _, row in rows}) == 1 and any(row.endswith(",,") for _, row in rows)
    if padded or (all(row.endswith(",") for _, row in rows) and any(row.endswith("#,") for _, row in rows)):
        rows = [(number, row.rstrip(",")) for number, row in rows]
    if where.lower().endswith(".csv"):
        rows = [(number, _from_csv(row, f"{where}:{number}")) for number, row in rows]
    return rows


def _from_csv(row: str, where: str) -> str:
    """In CSV, quotes are syntax, and they show where a transcription with a comma begins."""
    try:
        *cells, last = next(csv.reader([row], skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"{where}: {error}") from error
    if not last and cells and not _FIELD.fullmatch(cells[-1]):
        last = cells.pop()
    if any("," in cell for cell in cells):
        raise UserError(f"{where}: a coordinate has a comma inside it")
    return ",".join([*cells, _MARK + last if "," in last else last])


def _check_intact(line: _Line, rest: str) -> None:
    """Refuse a line whose 'transcription' is plainly the remainder of its coordinates."""
    first, *others = rest.split(",")
    if line.numbers < 2:
        raise UserError(f"{line.where}: expected x1,y1,x2,y2,… with commas between, not {line.text[:40]!r}")
    stranded = sum(bool(_FIELD.fullmatch(field)) for field in others)
    suspect = stranded >= (1 if line.numbers < _QUAD else 4) and not _GROUPED.fullmatch(rest)
    unpaired = line.numbers < _QUAD and line.numbers % 2 and rest and not re.fullmatch(r"0\d*", rest)
    if unpaired or (suspect and not first.lstrip().startswith(_MARK)):
        raise UserError(f"{line.where}: field {line.numbers + 1} should be a coordinate, not {first[:20]!r}")


def _refuse_ambiguous(line: _Line, detections: bool) -> None:
    values = np.array(line.split(32)[0], dtype=float)
    if not detections or np.allclose(values[4:].reshape(-1, 2).max(0), values[2:4] - values[:2], atol=2):
        flag = "--detection-format" if detections else "--format"
        raise UserError(
            f"{line.where}: 32 numbers are either 16 vertices ({flag} lines) or CTW-1500's box and"
            f" 14 offsets ({flag} ctw-offsets); choose one"
        )


def _from_offsets(line: _Line) -> Instance:
    if line.numbers < 32:
        raise UserError(f"{line.where}: expected a box and 14 offsets (32 numbers), found {line.numbers}")
    numbers, text = line.split(32)
    instance = checked_instance(numbers, line.where, text)
    instance.polygon = instance.polygon[2:] + instance.polygon[0]
    return instance


def _any_worded(lines: list[_Line]) -> bool:
    return any(line.worded and line.split(line.numbers)[1] for line in lines)


def _scored(lines: list[_Line]) -> bool:
    """Whether detection lines have a score after their coordinates. All must agree."""
    spoilt = [line for line in lines if line.worded and not line.numbers % 2 and line.split(line.numbers)[1]]
    plain = sum(line.numbers % 2 for line in lines if not line.worded and _FRACTION.search(line.text))
    if 0 < len(spoilt) <= plain:
        raise UserError(f"{spoilt[0].where}: the score is not a finite number")
    telling = lines
    if _any_worded(lines):  # Then a line's last numbers may be its transcription.
        telling = [line for line in lines if line.worded and not _ends_in_digits(line)]
    odd = [line for line in telling if line.numbers % 2]
    even = [line for line in telling if not line.numbers % 2]
    if odd and even:
        raise UserError(f"{odd[0].where} has a score (an odd count of numbers), but {even[0].where} has none")
    return bool(odd)


def _ends_in_digits(line: _Line) -> bool:
    return (line.split(line.numbers)[1] or "")[:1].isdigit()


def _detection(line: _Line, has_text: bool) -> Instance:
    count = line.numbers - (has_text and not line.worded)
    count -= 1 - count % 2
    if has_text:  # In `…,0.9,1,234,567` the score is the number that is not whole.
        fractions = [i for i, field in enumerate(line.split(line.numbers)[0]) if "." in field]
        if len(fractions) == 1 and fractions[0] % 2 == 0 and fractions[0] >= 6:
            count = fractions[0] + 1
    numbers, text = line.split(count)
    return checked_instance(numbers[:-1], line.where, _unmarked(text) or None, score=numbers[-1])


def _has_text(lines: list[_Line]) -> bool:
    if any(line.worded or line.numbers % 2 for line in lines):
        return True
    return all(
        line.numbers > _QUAD
        and _GROUPED.fullmatch(line.split(line.numbers - 2)[1] or "")
        and not _sound(line, line.numbers)
        for line in lines
    )


def _labels(lines: list[_Line], has_text: bool) -> list[Instance]:
    usual = {line.numbers // 2 * 2 for line in lines if line.worded or line.numbers % 2}
    parts = [line.split(_coordinate_count(line, usual) if has_text else line.numbers) for line in lines]
    if len(parts) > 1 and all(_SCRIPT.match(text or "") for _, text in parts):  # ICDAR's multilingual sets
        parts = [(numbers, (text or "").partition(",")[2]) for numbers, text in parts]
    return [checked_instance(xy, line.where, _unmarked(text)) for line, (xy, text) in zip(lines, parts)]


def _unmarked(text: str | None) -> str | None:
    return text and text.removeprefix(_MARK)


def _coordinate_count(line: _Line, usual: set[int]) -> int:
    """How many of a line's numbers are coordinates, in a set whose lines end with a transcription."""
    count = line.numbers // 2 * 2
    text = line.split(count)[1]
    if count <= _QUAD or (text is not None and not text[:1].isdigit()):
        return count
    if not _sound(line, count):
        shorter = range(count - 2, max(count - 8, _QUAD - 2), -2)
        return next((fewer for fewer in shorter if _sound(line, fewer)), count - 2 * (text is None))
    if text is not None:
        return count
    if (count in usual) == (count - 2 in usual):
        last = line.split(count - 2)[1]
        raise UserError(
            f"{line.where}: {last} is either the last vertex or the transcription; end the line with a comma"
            f" for a vertex, or write {_MARK}{last}"
        )
    return count if count in usual else count - 2


def _sound(line: _Line, count: int) -> bool:
    """Whether the first `count` numbers make a simple outline whose last vertex is near the others."""
    points = checked_instance(line.split(count)[0], line.where).polygon
    low, high = points[:-1].min(0), points[:-1].max(0)
    leap = np.maximum(low - points[-1], points[-1] - high).max()
    return bool(leap <= (high - low).max() and shapely.is_simple(shapely.linearrings(points)))
