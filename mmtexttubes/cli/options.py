"""Arguments that the commands which run a config share."""

import argparse
import os
from typing import Any

from mmtexttubes.errors import UserError


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-root", help="a folder made by `prepare` or `generate`, or by MMOCR")
    parser.add_argument(
        "--cfg-options", nargs="+", default=[], metavar="KEY=VALUE", help="override settings of the config"
    )


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of one of the package's")
    add_data_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--work-dir", help="where logs and checkpoints go (default: work_dirs/CONFIG)")
    parser.add_argument(
        "--launcher",
        choices=["none", "pytorch", "slurm", "mpi"],
        default="pytorch" if "TORCHELASTIC_RUN_ID" in os.environ else "none",
        help="what started the processes of a distributed run (torchrun is recognised)",
    )
    parser.add_argument("--local_rank", "--local-rank", type=int, help=argparse.SUPPRESS)


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    """`--cfg-options` in MMEngine's syntax."""
    from mmengine.config import DictAction

    if odd := [option for option in args.cfg_options if "=" not in option]:
        raise UserError(f"--cfg-options takes KEY=VALUE, not {odd[0]!r}")
    parsed = argparse.Namespace(options=None)
    try:
        DictAction([], "options")(argparse.ArgumentParser(), parsed, args.cfg_options)
    except (AssertionError, RecursionError) as error:
        raise UserError("a value in --cfg-options must be a number, a word or a [list] of those") from error
    return parsed.options


def config_of(args: argparse.Namespace) -> Any:
    from mmtexttubes.apis.configs import load_config

    return load_config(args.config, args.data_root, getattr(args, "work_dir", None), overrides(args))


def describe_scores(figures: dict[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}"
        for name, value in figures.items()
    )
