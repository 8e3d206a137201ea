"""The driver, which writes the outputs that a dataset lacks."""

import hashlib
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from .coco import merge_scenes
from .models import encode_models
from .runners import run_in_process, run_on_ray
from .settings import Model, Settings
from .storage import open_output_directory


def generate_dataset(output_directory: Path, settings: Settings, models: list[Model], ray_address: str | None) -> None:
    """Starts or resumes a dataset. Without `ray_address`, it runs in this process."""
    model_files = encode_models(models)
    manifest = asdict(settings) | {
        "model_names": [model.name for model in models],
        "models_sha256": hashlib.sha256(b"".join(model_files.values())).hexdigest(),
    }
    scene_names = [f"train_pbr/{index:06}" for index in range(settings.scene_count)]
    scene_directories = [output_directory / name for name in scene_names]

    with open_output_directory(output_directory, manifest) as output:
        output.write_directory("models", model_files)
        missing_indices = [index for index, directory in enumerate(scene_directories) if not directory.exists()]
        if ray_address and missing_indices:
            results = run_on_ray(settings, models, missing_indices, ray_address)
        else:
            results = run_in_process(settings, models, missing_indices)

        existing_count = settings.scene_count - len(missing_indices)
        with closing(results), tqdm(total=settings.scene_count, initial=existing_count, unit="scene") as progress:
            for scene_index, files in results:
                output.write_directory(scene_names[scene_index], files)
                progress.update()

        for mask_kind in ("visible", "amodal"):
            chunks = merge_scenes(output_directory, scene_directories, models, mask_kind)
            output.write_file(f"coco_{mask_kind}.json", chunks)
