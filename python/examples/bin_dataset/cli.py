"""The command line."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import alberti

from .dataset import generate_dataset
from .models import create_default_models, load_model
from .settings import DatasetError, Settings

MILLIMETERS_PER_UNIT = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}
MAX_IMAGE_SIDE = 4096
"""Truncated silhouettes are rendered at three times the image size, and alberti's limit is 16384 pixels."""


def main(arguments: list[str]) -> int:
    """Runs the command, and returns its exit status."""
    options = create_parser().parse_args(arguments)
    settings = Settings(
        alberti_version=alberti.__version__,
        seed=options.seed,
        scene_count=options.scene_count,
        view_count=options.view_count,
        max_part_count=options.max_part_count,
        width=options.width,
        height=options.height,
    )
    try:
        models = [load_model(path, MILLIMETERS_PER_UNIT[options.model_unit]) for path in options.model]
        generate_dataset(options.output_directory, settings, models or create_default_models(), options.address)
    except (DatasetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted: run the same command to resume", file=sys.stderr)
        return 130
    return 0


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bin_dataset", description="Generates or resumes a dataset of bins, with BOP and COCO annotations."
    )
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    for flag, default, maximum, description in (
        ("--scene-count", 100, 1_000_000, "the number of bins"),
        ("--view-count", 4, 1000, "the number of images of each bin"),
        ("--max-part-count", 16, 1000, "a bin has from half this number of parts to this number"),
        ("--width", 640, MAX_IMAGE_SIDE, "the image width in pixels"),
        ("--height", 480, MAX_IMAGE_SIDE, "the image height in pixels"),
    ):
        help_text = f"{description} (default: {default})"
        parser.add_argument(flag, type=create_count_parser(maximum), default=default, metavar="N", help=help_text)
    parser.add_argument("--model", type=Path, nargs="+", action="extend", default=[], help="mesh files of the parts")
    parser.add_argument("--model-unit", choices=MILLIMETERS_PER_UNIT, default="mm", help="their unit (default: mm)")
    runner = parser.add_mutually_exclusive_group()
    runner.add_argument("--ray", dest="address", action="store_const", const="local", help="start a local Ray instance")
    runner.add_argument("--address", help="run on the Ray cluster at this address, such as auto or HOST:6379")
    return parser


def create_count_parser(maximum: int) -> Callable[[str], int]:
    def parse_count(text: str) -> int:
        if not (text.isdecimal() and 1 <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(f"must be an integer in [1, {maximum}], got {text!r}")
        return int(text)

    return parse_count
