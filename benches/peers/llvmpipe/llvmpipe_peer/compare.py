"""Times alberti and llvmpipe in turn on the same scenes, and checks that they draw the same picture."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from .scenes import GENERATED, REAL, write_scene

SCENES = [*REAL, *GENERATED]
# Flags that both programs take, and the lowest PSNR in dB at which two pictures count as the same.
TIERS = {
    "lambert": ("--shading lambert --shadows off --antialias off", 40),
    "pbr": ("--shading pbr --shadows on --antialias off", 35),
    "pbr-4x": ("--shading pbr --shadows on --antialias 4x", 35),
}
# Both cover the whole camera path evenly; the slower program gets fewer frames.
OUR_FRAMES, PEER_FRAMES, TUNING_FRAMES = 121, 25, 7
PICTURE_SECONDS = [0.3, 0.8, 1.7]


class Tuning(NamedTuple):
    """The choices that make llvmpipe faster on one scene and slower on another."""

    vector_bits: int
    prepass: bool


def run(command: list[object], environment: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\nexit status {done.returncode}: {' '.join(words)}")
    return done.stdout


def mesa_environment(prefix: Path | None) -> dict[str, str]:
    """Selects llvmpipe with no display: the system's, or the one installed under `prefix`."""
    environment = os.environ | {
        "EGL_PLATFORM": "surfaceless",
        "GALLIUM_DRIVER": "llvmpipe",
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    if prefix:
        environment["LD_LIBRARY_PATH"] = str(prefix / "lib")
        environment["__EGL_VENDOR_LIBRARY_DIRS"] = str(prefix / "share/glvnd/egl_vendor.d")
    return environment


def pixels(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("RGB"), float)


@dataclass
class Case:
    """One scene at one tier."""

    scene: Path
    tier: str
    args: argparse.Namespace

    @property
    def flags(self) -> list[object]:
        return [self.scene, "--size", self.args.size, *TIERS[self.tier][0].split()]

    def ours(self, verb: str, *extra: object) -> str:
        return run([self.args.alberti, verb, *self.flags, "--max-anisotropy", 1, "--threads", self.args.threads, *extra])

    def peer(self, tuning: Tuning, *extra: object) -> str:
        environment = mesa_environment(self.args.mesa) | {
            "LP_NATIVE_VECTOR_WIDTH": str(tuning.vector_bits),
            # With none, it draws on the calling thread.
            "LP_NUM_THREADS": str(self.args.threads if self.args.threads > 1 else 0),
        }
        flags = [*self.flags, *["--prepass"] * tuning.prepass, *extra]
        return run([sys.executable, "-m", "llvmpipe_peer.draw", *flags], environment)

    def our_fps(self) -> float:
        return json.loads(self.ours("bench", "--frames", OUR_FRAMES, "--json"))["fps"]

    def peer_fps(self, tuning: Tuning, frames: int) -> float:
        return json.loads(self.peer(tuning, "--frames", frames))["fps"]

    def best_tuning(self) -> Tuning:
        widths = [256, 512] if "avx512f" in Path("/proc/cpuinfo").read_text() else [256]
        choices = [Tuning(bits, prepass) for bits in widths for prepass in (False, True)]
        return max(choices, key=lambda tuning: self.peer_fps(tuning, TUNING_FRAMES))

    def psnr(self, seconds: float) -> float:
        """Saves both pictures of one moment and their difference, and returns how alike they are in dB."""
        stem = f"{self.scene.stem}-{self.tier}-{seconds}"
        ours, peer, difference = (self.args.output / f"{stem}-{who}.png" for who in ("alberti", "llvmpipe", "diff"))
        self.ours("render", "--time", seconds, "-o", ours)
        self.peer(Tuning(256, False), "--shadow-size", 4096, "--time", seconds, "-o", peer)
        error = pixels(ours) - pixels(peer)
        Image.fromarray((abs(error) * 8).clip(0, 255).astype("u1")).save(difference, compress_level=1)
        return 10 * np.log10(255**2 / max((error**2).mean(), 1e-6))

    def race(self) -> tuple[float, str]:
        """The median ratio of the frame rates, and a line that reports it."""
        tuning = self.best_tuning()
        rounds = [(self.peer_fps(tuning, PEER_FRAMES), self.our_fps()) for _ in range(self.args.rounds)]
        ratio = statistics.median(ours / peer for peer, ours in rounds)
        peer, ours = map(statistics.median, zip(*rounds))
        how = f"{tuning.vector_bits} bits{', pre-pass' * tuning.prepass}"
        return ratio, f"llvmpipe {peer:6.1f} fps  alberti {ours:6.1f} fps  {ratio:5.2f}x  ({how})"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    cores, option = len(os.sched_getaffinity(0)), parser.add_argument
    option("--alberti", type=Path, default="target/release/alberti", metavar="FILE", help="the program to time")
    option("--mesa", type=Path, metavar="PREFIX", help="where Mesa is installed, if not in the system")
    option("--models", type=Path, metavar="DIR", help="the real models; those that are missing are skipped")
    option("--output", type=Path, default="target/peers", metavar="DIR", help="where scenes and pictures go")
    option("--scenes", nargs="+", choices=SCENES, default=SCENES, help="what to draw")
    option("--tiers", nargs="+", choices=TIERS, default=["lambert"], help="how to draw it")
    option("--size", default="1920x1080", metavar="WxH", help="in pixels")
    option("--threads", type=int, default=cores, metavar="N", help="both programs are held to this many cores")
    option("--rounds", type=int, default=3, metavar="N", help="timed turns of each program; the median counts")
    option("--seed", type=int, default=1, metavar="N", help="for the generated scenes")
    args = parser.parse_args()
    if not args.alberti.is_file():
        parser.error(f"there is no {args.alberti}: run `cargo build --release`, or give --alberti")
    if args.mesa and not (args.mesa / "lib/libEGL_mesa.so.0").exists():
        parser.error(f"there is no lib/libEGL_mesa.so.0 in {args.mesa}")
    if not 1 <= args.threads <= cores or args.rounds < 1:
        parser.error(f"--threads must be from 1 to {cores}, and --rounds at least 1")
    args.alberti = args.alberti.resolve()
    return args


def main() -> int:
    """Returns 1 if any two pictures differ, since their times then say little."""
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    args.output.mkdir(parents=True, exist_ok=True)
    scenes = []
    for name in args.scenes:
        if scene := write_scene(name, args.output, args.models, args.seed):
            scenes.append(scene)
        else:
            print(f"skipping {name}: it needs --models with {REAL[name][0]}", file=sys.stderr)
    if not scenes:
        sys.exit("there is no scene to draw")

    cases = [Case(scene, tier, args) for tier, scene in itertools.product(args.tiers, scenes)]
    driver = json.loads(cases[0].peer(Tuning(256, False), "--frames", 1))["driver"]
    print(f"{driver}\n{args.size}, threads: {args.threads}; scenes and pictures are in {args.output}")
    ratios, different = [], []
    for case in cases:
        likeness = min(map(case.psnr, PICTURE_SECONDS))
        if likeness < TIERS[case.tier][1]:
            different.append(f"{case.scene.stem}/{case.tier}")
        ratio, report = case.race()
        ratios.append(ratio)
        print(f"{case.tier:8}{case.scene.stem:8} {likeness:5.1f} dB  {report}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")
    print(f"different pictures: {', '.join(different) or 'none'}")
    return int(bool(different))
