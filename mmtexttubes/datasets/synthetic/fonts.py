"""Font files, and the glyphs that they hold."""

import logging
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmtexttubes.errors import UserError

SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
BUNDLED = (
    "DejaVuSans DejaVuSans-Bold DejaVuSans-BoldOblique DejaVuSansMono-Bold DejaVuSerif DejaVuSerif-Bold "
    "DejaVuSerif-BoldItalic STIXGeneralBol STIXGeneralBolIta"
)
PROBE_EM = 20
NEVER_A_CHARACTER = "\U0010ffff"


class Font(NamedTuple):
    path: str
    face: int = 0


class Glyph(NamedTuple):
    """Ink cut to its bounds, which start at (left, top) from the pen on the baseline."""

    ink: np.ndarray
    left: int
    top: int
    advance: float


def files_in(paths: Iterable[str | Path], suffixes: Collection[str], kind: str) -> list[Path]:
    """The files named, and those with one of the suffixes anywhere under the folders named."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"no such {kind} file or folder: {path}")
        found = [path]
        if path.is_dir():
            found = [f for f in sorted(path.rglob("[!.]*")) if f.suffix.lower() in suffixes and f.is_file()]
        if not found:
            raise UserError(f"{path} holds no {kind} files ({', '.join(sorted(suffixes))})")
        files += found
    return list(dict.fromkeys(files))


def find_fonts(paths: Collection[str | Path]) -> list[Font]:
    """Every face in the given files and folders; with none given, the fonts that matplotlib ships."""
    if not paths:
        folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
        paths = [folder / f"{name}.ttf" for name in BUNDLED.split()]
    faces = {file: _faces(file) for file in files_in(paths, SUFFIXES, "font")}
    named = set(map(Path, paths))
    for file in (file for file, fonts in faces.items() if not fonts):
        if file in named or not any(faces.values()):
            raise UserError(f"{file} is not a scalable TrueType or OpenType font")
        logging.getLogger(__name__).warning("left out %s: not a scalable font", file)
    return [font for fonts in faces.values() for font in fonts]


def _faces(file: Path) -> list[Font]:
    fonts: list[Font] = []
    while True:
        try:
            _open(font := Font(str(file), len(fonts)), PROBE_EM, False)
        except OSError:
            return fonts
        fonts.append(font)


@lru_cache(maxsize=128)
def _open(font: Font, em: int, shaped: bool) -> ImageFont.FreeTypeFont:
    # Not `ImageFont.truetype`, which answers a damaged file with a system font of the same name.
    engine = ImageFont.Layout.RAQM if shaped else ImageFont.Layout.BASIC
    return ImageFont.FreeTypeFont(font.path, em, font.face, layout_engine=engine)


@lru_cache(maxsize=8192)
def glyph(font: Font, em: int, text: str) -> Glyph:
    """One character, or a whole word shaped as its script requires."""
    face = _open(font, em, len(text) > 1)
    left, top, right, bottom = map(int, face.getbbox(text, anchor="ls"))
    sheet = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(sheet).text((-left, -top), text, 255, face, anchor="ls")
    box = sheet.getbbox() or (0, 0, 0, 0)
    return Glyph(np.asarray(sheet.crop(box)), left + box[0], top + box[1], face.getlength(text))


@cache
def draws(font: Font, character: str) -> bool:
    """Whether the font has ink for the character, other than the box that stands for a missing one."""
    ink = glyph(font, PROBE_EM, character).ink
    return ink.size > 0 and not np.array_equal(ink, glyph(font, PROBE_EM, NEVER_A_CHARACTER).ink)
