"""Cell arrays of numbers and strings from a MATLAB 5 file.

SciPy's reader is native code that can crash on a damaged file, and allocates whatever the file declares.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from mmtexttubes.errors import UserError

MAX_MAT_BYTES = 16 * 2**20
_NUMERIC = {
    1: "i1",
    2: "u1",
    3: "<i2",
    4: "<u2",
    5: "<i4",
    6: "<u4",
    7: "<f4",
    9: "<f8",
    12: "<i8",
    13: "<u8",
}
_ENCODINGS = {1: "latin-1", 2: "latin-1", 4: "utf-16-le", 16: "utf-8", 17: "utf-16-le", 18: "utf-32-le"}
_MATRIX, _COMPRESSED = 14, 15  # types of element
_CELL, _CHAR, _NUMBERS = 1, 4, range(6, 16)  # classes of matrix


def read_cells(data: bytes, where: str) -> dict[str, np.ndarray]:
    """The file's cell arrays by name, as arrays of objects."""
    if data[124:128] != b"\x00\x01IM":
        raise UserError(f"{where}: not a MATLAB 5 file; save it with -v7")
    variables = {}
    room = MAX_MAT_BYTES
    try:
        for kind, body in _elements(memoryview(data)[128:]):
            if kind == _COMPRESSED:
                inflater = zlib.decompressobj()
                body = memoryview(inflater.decompress(body, room + 1))
                if len(body) <= room and not inflater.eof:
                    raise ValueError("it ends early")
                body = body[8:]
            room -= len(body) + 8
            if room < 0:
                raise ValueError(f"it unpacks to more than the limit of {MAX_MAT_BYTES >> 20} MiB")
            name, value = _matrix(body)
            if isinstance(value, np.ndarray) and value.dtype == object:
                variables[name] = value
    except (ValueError, LookupError, struct.error, zlib.error, RecursionError) as error:
        raise UserError(f"{where}: unreadable MATLAB file ({error})") from error
    return variables


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        start = at + 8
        if kind >> 16:  # Up to four bytes share eight with their tag.
            kind, size, start, at = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        else:
            at = start + size + (0 if kind == _COMPRESSED else -size % 8)
        if start + size > len(data):
            raise ValueError("it ends early")
        yield kind, data[start : start + size]


def _matrix(body: memoryview) -> tuple[str, Any]:
    if not body:
        return "", np.empty(0)
    (_, flags), (_, dimensions), (_, name), *content = _elements(body)
    shape = np.frombuffer(dimensions, "<i4").tolist()
    value: Any = None
    if flags[0] == _CELL:
        if len(content) != math.prod(shape) or any(kind != _MATRIX for kind, _ in content):
            raise ValueError("a cell array is incomplete")
        value = np.empty(len(content), object)
        for index, (_, cell) in enumerate(content):
            value[index] = _matrix(cell)[1]
        value = value.reshape(shape if content else (0, 0), order="F")
    elif flags[0] == _CHAR:
        value = str(content[0][1], _ENCODINGS[content[0][0]])
    elif flags[0] in _NUMBERS:
        value = np.frombuffer(content[0][1], _NUMERIC[content[0][0]]).reshape(shape, order="F")
    return str(name, "latin-1"), value
