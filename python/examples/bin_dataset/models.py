"""Creating, loading and exporting the parts' models. Only the driver runs this module."""

import io
import json
from pathlib import Path

import numpy as np
import trimesh

from .settings import DatasetError, Files, JsonObject, Model

MIN_SIZE_MM, MAX_SIZE_MM = 5, 1000


def create_default_models() -> list[Model]:
    """Returns a block and four concave parts."""
    # The profiles are (radius, height) pairs and the outlines (x, y) pairs, in millimeters.
    pin_profile = [(0, 0), (16, 0), (16, 12), (8, 12), (8, 62), (0, 62)]
    cup_profile = [(0, 0), (19, 0), (25, 36), (20, 36), (15, 6), (0, 6)]
    bracket_outline = [(0, 0), (55, 0), (55, 9), (9, 9), (9, 38), (0, 38)]
    tee_outline = [(8, 0), (30, 3), (30, 14), (-30, 14), (-30, 3), (-8, 0), (-8, -32), (8, -32)]
    meshes = {
        "block": trimesh.creation.box((52, 32, 20)),
        "pin": trimesh.creation.revolve(pin_profile, sections=16),
        "cup": trimesh.creation.revolve(cup_profile, sections=6),
        "bracket": extrude_outline(bracket_outline, 30),
        "tee": extrude_outline(tee_outline, 18),
    }
    return [convert_mesh(name, mesh, 1.0) for name, mesh in meshes.items()]


def extrude_outline(outline: list[tuple[int, int]], height: float) -> trimesh.Trimesh:
    """Extrudes a counterclockwise polygon that a triangle fan from its first vertex covers."""
    fan = [(0, index, index + 1) for index in range(1, len(outline) - 1)]
    return trimesh.creation.extrude_triangulation(outline, fan, height)


def load_model(path: Path, millimeters_per_unit: float) -> Model:
    """Loads the triangles of a file in any format that trimesh reads."""
    try:
        mesh = trimesh.load_mesh(path)
    except Exception as error:  # The type depends on the format's parser.
        raise DatasetError(f"cannot load --model {path}: {error}") from error
    if len(mesh.faces) == 0:
        raise DatasetError(f"--model {path} has no triangles")
    size = mesh.extents.max() * millimeters_per_unit
    if not MIN_SIZE_MM <= size <= MAX_SIZE_MM:
        raise DatasetError(
            f"the size of --model {path} must be in [{MIN_SIZE_MM}, {MAX_SIZE_MM}] mm, got {size:g}: set --model-unit"
        )
    return convert_mesh(path.stem, mesh, millimeters_per_unit)


def convert_mesh(name: str, mesh: trimesh.Trimesh, millimeters_per_unit: float) -> Model:
    """Centers `mesh` as BOP requires, and rounds it to the micrometers that the PLY file stores."""
    micrometers = np.rint((mesh.vertices - mesh.bounds.mean(axis=0)) * millimeters_per_unit * 1000).astype(np.int64)
    radius = float(np.sqrt(np.square(micrometers).sum(axis=1).max()))
    return Model(name, micrometers / 1e6, np.array(mesh.faces, np.int64), radius / 1e6)


def encode_models(models: list[Model]) -> Files:
    """Returns the files of BOP's `models` directory, in millimeters."""
    meshes = [trimesh.Trimesh(model.vertices * 1000, model.faces, process=False) for model in models]
    files = {f"obj_{model_id:06}.ply": encode_ply(mesh) for model_id, mesh in enumerate(meshes, 1)}
    models_info = {model_id: measure_mesh(mesh) for model_id, mesh in enumerate(meshes, 1)}
    return files | {"models_info.json": json.dumps(models_info, indent=2).encode()}


def encode_ply(mesh: trimesh.Trimesh) -> bytes:
    """Returns an ASCII PLY file with vertex normals."""
    header = ["ply", "format ascii 1.0", f"element vertex {len(mesh.vertices)}"]
    header += [f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
    header += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices", "end_header"]
    normals = mesh.vertex_normals.round(3) + 0.0  # The addition turns -0.0 into 0.0.
    file = io.BytesIO()
    np.savetxt(file, np.hstack([mesh.vertices, normals]), fmt="%.3f", header="\n".join(header), comments="")
    np.savetxt(file, mesh.faces, fmt="3 %d %d %d")
    return file.getvalue()


def measure_mesh(mesh: trimesh.Trimesh) -> JsonObject:
    """Returns an entry of models_info.json: the bounding box, and the greatest distance between two vertices."""
    hull = np.asarray(mesh.convex_hull.vertices)
    values = {"diameter": max(np.linalg.norm(hull - vertex, axis=1).max() for vertex in hull)}
    values.update(zip(("min_x", "min_y", "min_z"), mesh.bounds[0], strict=True))
    values.update(zip(("size_x", "size_y", "size_z"), mesh.extents, strict=True))
    return {key: round(float(value), 3) for key, value in values.items()}
