"""`mmtexttubes browse`, and `tools/browse_dataset.py`."""

import argparse
from pathlib import Path

from mmtexttubes.cli.options import add_config_arguments, config_of, positive

EXAMPLE = "mmtexttubes browse texttubes-plus_r18_totaltext --data-root data/totaltext --out samples"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the pictures")
    parser.add_argument("--count", type=positive, default=20, help="how many (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    cfg = config_of(args)
    from mmtexttubes.apis.browse import browse

    browse(cfg, args.out, args.count, args.seed)
    print(f"{args.count} samples are in {args.out}: text is green, and ignored regions are grey")
