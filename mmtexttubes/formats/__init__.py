"""Label files to and from polygons, and image files to and from arrays."""

FORMATS = (
    "lines",
    "ctw-offsets",
    "ctw-xml",
    "totaltext",
    "totaltext-mat",
    "mmocr",
    "coco",
    "labelme",
    "paddle",
    "detect",
)
