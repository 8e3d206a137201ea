"""The output directory: atomic writes, and the checks that make resumption safe."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .settings import DatasetError, Files, JsonObject

MANIFEST_NAME = "dataset_info.json"
STAGING_NAME = ".bin_dataset-staging"


class OutputDirectory:
    """Writes each output in a staging directory and then renames it, so an output that exists is complete."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging_path = path / STAGING_NAME

    def write_file(self, name: str, chunks: Iterable[bytes]) -> None:
        """Creates the file `name`, unless it exists."""
        if not (self.path / name).exists():
            with (self.staging_path / name).open("wb") as file:
                file.writelines(chunks)
            (self.staging_path / name).rename(self.path / name)

    def write_directory(self, name: str, files: Files) -> None:
        """Creates the directory `name`, unless it exists."""
        source, destination = self.staging_path / name, self.path / name
        if not destination.exists():
            for file_name, content in files.items():
                (source / file_name).parent.mkdir(parents=True, exist_ok=True)
                (source / file_name).write_bytes(content)
            destination.parent.mkdir(exist_ok=True)
            source.rename(destination)


@contextmanager
def open_output_directory(path: Path, manifest: JsonObject) -> Iterator[OutputDirectory]:
    """Starts a dataset in a new or empty directory, or resumes one that has the same `manifest`."""
    path.mkdir(parents=True, exist_ok=True)
    with lock_directory(path):
        check_manifest(path, manifest)
        output = OutputDirectory(path)
        if output.staging_path.exists():
            shutil.rmtree(output.staging_path)
        output.staging_path.mkdir()
        try:
            output.write_file(MANIFEST_NAME, [json.dumps(manifest, indent=2).encode()])
            yield output
        finally:
            shutil.rmtree(output.staging_path)


def check_manifest(path: Path, manifest: JsonObject) -> None:
    if all(entry.name == STAGING_NAME for entry in path.iterdir()):
        return
    try:
        existing = json.loads((path / MANIFEST_NAME).read_bytes())
    except (FileNotFoundError, ValueError):
        existing = None
    if not isinstance(existing, dict) or existing.keys() != manifest.keys():
        raise DatasetError(f"output directory {path} is not empty, and has no {MANIFEST_NAME} from this program")
    changes = [f"{key} was {existing[key]}, got {value}" for key, value in manifest.items() if existing[key] != value]
    if changes:
        raise DatasetError(f"cannot resume {path} with different settings: {'; '.join(changes)}")


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Excludes other drivers, except on Windows. The kernel releases the lock if this process is killed."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DatasetError(f"another process is writing to output directory {path}") from None
        yield
    finally:
        os.close(descriptor)
