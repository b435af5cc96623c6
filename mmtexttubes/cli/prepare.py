import argparse
from typing import Any

from mmtexttubes.cli.label_options import add_format, describe_notes, options
from mmtexttubes.cli.output import add_json_flag, report

EXAMPLE = "mmtexttubes prepare my_labels/ --images my_photos/ --val 0.1 --out data/mine"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", metavar="LABELS", help="a label file, folder or zip, or a folder in a zip")
    parser.add_argument("--out", required=True, help="the new dataset's folder")
    parser.add_argument("--images", help="a folder or zip of images (default: with the labels)")
    add_format(parser, "--format", "LABELS")
    parser.add_argument(
        "--split",
        choices=("train", "val", "test"),
        help="what LABELS become (default: as the folders in it are named, or else train)",
    )
    parser.add_argument("--test-labels", help="labels of the test set")
    parser.add_argument("--test-images", help="images of the test set (default: --images)")
    add_format(parser, "--test-format", "--test-labels")
    parser.add_argument(
        "--val",
        type=float,
        default=0,
        metavar="N",
        help="a number or share of training images to validate on",
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the validation images (default: 0)")
    parser.add_argument(
        "--label-edition", choices=("first", "second"), help="of CTW-1500, where the files do not show it"
    )
    parser.add_argument(
        "--coordinates",
        choices=("raw", "upright"),
        help="what the labels of an EXIF-rotated photo were drawn on (default: from the labels and format)",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from mmtexttubes.apis.prepare import prepare

    return 1 if report(args, lambda: prepare(**options(args)), _describe)["unusable_images"] else 0


def _describe(figures: dict[str, Any]) -> str:
    lines = [
        f"{name}: {split['images']:,} images, {split['instances']:,} instances, {split['ignored']:,} ignored"
        for name, split in figures["splits"].items()
    ]
    listed = "; notes.log there lists every note" if figures["notes"] else ""
    return "\n".join([*lines, *describe_notes(figures), f"wrote {figures['root']}{listed}"])
