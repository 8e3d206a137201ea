"""The COCO format: each scene's scene_gt_coco.json, and the files that merge all scenes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from .settings import JsonObject, Model
from .views import Mask, View, measure_mask

MIN_VISIBLE_FRACTION = 0.1
"""The BOP evaluation ignores instances below this fraction."""

MaskKind = Literal["visible", "amodal"]


def create_dataset(models: list[Model]) -> JsonObject:
    categories = [{"id": index, "name": model.name, "supercategory": "part"} for index, model in enumerate(models, 1)]
    info = {"description": "Randomized bins, rendered by alberti"}
    return {"info": info, "licenses": [], "categories": categories, "images": [], "annotations": []}


def add_view(dataset: JsonObject, view: View, file_name: str) -> None:
    """Adds an image, and each instance that has a visible pixel. As in BOP, masks are visible and boxes are amodal."""
    image_id, (height, width) = len(dataset["images"]), view.frame.ids.shape
    dataset["images"].append({"id": image_id, "file_name": file_name, "width": width, "height": height})
    for index, instance in enumerate(view.instances):
        visible, amodal = measure_mask(instance.visible_mask), measure_mask(instance.amodal_mask)
        if visible and amodal:
            annotation = {
                "id": len(dataset["annotations"]) + 1,
                "image_id": image_id,
                "category_id": instance.model_id,
                "iscrowd": 0,
                "ignore": instance.visible_fraction < MIN_VISIBLE_FRACTION,
                "gt_id": index,
                "visib_fract": instance.visible_fraction,
                "segmentation": encode_rle(instance.visible_mask),
                "area": visible.pixel_count,
                "bbox": amodal.bbox,
                "visible_bbox": visible.bbox,
                "amodal_segmentation": encode_rle(instance.amodal_mask),
                "amodal_area": amodal.pixel_count,
            }
            dataset["annotations"].append(annotation)


def encode_rle(mask: Mask) -> JsonObject:
    """Returns COCO's uncompressed RLE: the lengths of runs in column-major order, starting with a run of zeros."""
    run_starts = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return {"size": mask.shape, "counts": np.diff(run_starts, prepend=0, append=mask.size).tolist()}


def merge_scenes(
    output_directory: Path, scene_directories: list[Path], models: list[Model], mask_kind: MaskKind
) -> Iterator[bytes]:
    """Yields the chunks of one COCO file for all scenes. Only one scene's annotations are in memory at a time."""
    dataset = create_dataset(models)
    del dataset["annotations"]
    annotation_count = 0
    yield b'{"annotations": ['
    for directory in scene_directories:
        scene = json.loads((directory / "scene_gt_coco.json").read_bytes())
        first_image_id = len(dataset["images"]) + 1
        for image in scene["images"]:
            file_name = (directory.relative_to(output_directory) / image["file_name"]).as_posix()
            dataset["images"].append(image | {"id": first_image_id + image["id"], "file_name": file_name})
        for annotation in scene["annotations"]:
            annotation_count += 1
            ids = {"id": annotation_count, "image_id": first_image_id + annotation["image_id"]}
            separator = ",\n" if annotation_count > 1 else "\n"
            yield (separator + json.dumps(select_mask(annotation, mask_kind) | ids)).encode()
    yield ("\n], " + json.dumps(dataset).removeprefix("{")).encode()


def select_mask(annotation: JsonObject, mask_kind: MaskKind) -> JsonObject:
    """Returns a copy of `annotation` whose `segmentation`, `area` and `bbox` all describe one kind of mask."""
    result = dict(annotation)
    visible = {"bbox": result.pop("visible_bbox")}
    amodal = {"segmentation": result.pop("amodal_segmentation"), "area": result.pop("amodal_area")}
    return result | (visible if mask_kind == "visible" else amodal)
