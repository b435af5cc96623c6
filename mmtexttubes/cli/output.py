"""Standard output for commands that report figures."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")


def report(
    args: argparse.Namespace, work: Callable[[], dict[str, Any]], describe: Callable[[dict[str, Any]], str]
) -> dict[str, Any]:
    """Do the work with its chatter on standard error, then print its figures as JSON or as prose."""
    with redirect_stdout(sys.stderr):
        figures = work()
    print(json.dumps(figures) if args.json else describe(figures))
    return figures
