"""Writes the benchmark scenes: for each a scene file that flies through one glTF model."""

import json
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from PIL import Image

from .gltf_writer import Glb

Rng = np.random.Generator
CameraKey = tuple[list[float], list[float]]


def noise(rng: Rng, size: int, octaves: int, falloff: float = 0.5) -> np.ndarray:
    layers = (Image.fromarray(rng.random((4 << o, 4 << o), "f4")) for o in range(octaves))
    total = sum(np.array(v.resize((size, size), Image.Resampling.BICUBIC)) * falloff**o for o, v in enumerate(layers))
    return (total - total.min()) / np.ptp(total)


def sheet(points: np.ndarray) -> dict:
    """A smooth surface through a rows x columns grid of points."""
    rows, columns = points.shape[:2]
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].ravel()
    offsets = [0, columns, 1, 1, columns, columns + 1]
    return {
        "indices": (corner[:, None] + offsets).ravel(),
        "POSITION": points.reshape(-1, 3),
        "NORMAL": normals.reshape(-1, 3),
    }


def panel(
    origin: ArrayLike,
    along: ArrayLike,
    across: ArrayLike,
    cells: tuple[int, int] = (1, 1),
    repeat: tuple[float, float] = (1, 1),
) -> dict:
    """A flat textured grid that faces `along` x `across`."""
    v, u = np.meshgrid(np.linspace(0, 1, cells[0] + 1), np.linspace(0, 1, cells[1] + 1), indexing="ij")
    points = np.array(origin) + v[..., None] * along + u[..., None] * across
    return sheet(points) | {"TEXCOORD_0": np.stack([u, v], 2).reshape(-1, 2) * repeat}


def join(parts: list[dict]) -> dict:
    starts = np.cumsum([0] + [len(p["POSITION"]) for p in parts])
    joined = {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}
    return joined | {"indices": np.concatenate([p["indices"] + s for p, s in zip(parts, starts)])}


def block(width: float, height: float, storeys: int = 1, bays: int = 1) -> dict:
    half, repeat = width / 2, (max(1, bays / 4), max(1, storeys / 4))
    corners = np.array([[-half, height, half], [half, height, half], [half, height, -half], [-half, height, -half]])
    walls = [
        panel(a, [0, -height, 0], b - a, (storeys, bays), repeat) for a, b in zip(corners, np.roll(corners, -1, 0))
    ]
    return join([*walls, panel(corners[3], [0, 0, width], [width, 0, 0])])


def facade(rng: Rng) -> np.ndarray:
    y, x = np.mgrid[:512, :512] % 128
    window = ((x > 28) & (x < 100) & (y > 24) & (y < 96))[..., None]
    wall = (0.6 + 0.4 * noise(rng, 512, 7, 0.8))[..., None] * rng.uniform(0.55, 0.95, 3)
    return np.where(window, noise(rng, 512, 3)[..., None] * [0.25, 0.35, 0.5], wall)


def ground(glb: Glb, rng: Rng, half: float, tint: list[float]) -> None:
    material = glb.material((0.5 + 0.5 * noise(rng, 512, 7, 0.85))[..., None] * tint)
    side = 2 * half
    glb.place(glb.mesh(material, **panel([-half, 0, -half], [0, 0, side], [side, 0, 0], (16, 16), (side / 8,) * 2)))


def crates(glb: Glb, rng: Rng) -> list[CameraKey]:
    """A few large textured triangles that fill the screen: the cost of a pixel."""
    ground(glb, rng, 40, [0.7, 0.65, 0.55])
    meshes = [glb.mesh(glb.material(facade(rng)), **block(2, 2)) for _ in range(4)]
    for x, z in np.ndindex(6, 6):
        glb.place(meshes[rng.integers(4)], (x * 4 - 10, 0, z * 4 - 10), rng.uniform(0, 6.28), rng.uniform(0.6, 1.4))
    return [([9, 7, 9], [2, 0, 2]), ([-8, 6, 8], [-1, 0, 1]), ([-8, 8, -8], [-1, 0, -2])]


def city(glb: Glb, rng: Rng) -> list[CameraKey]:
    """4,096 instanced buildings, most hidden behind others: the cost of what is not seen."""
    ground(glb, rng, 660, [0.45, 0.45, 0.47])
    materials = [glb.material(facade(rng)) for _ in range(12)]
    storeys = rng.integers(2, 9, 24) * 4
    meshes = [glb.mesh(materials[i % 12], **block(13, s * 2.5, s, 4)) for i, s in enumerate(storeys)]
    for x, z in np.ndindex(64, 64):
        glb.place(meshes[rng.integers(24)], (x * 20 - 630, 0, z * 20 - 630), rng.integers(4) * np.pi / 2)
    return [([0, 3, 400], [6, 12, 300]), ([0, 30, 300], [-30, 35, 200]), ([0, 150, 220], [-120, 40, 0])]


def terrain(glb: Glb, rng: Rng) -> list[CameraKey]:
    """One mesh of 2.1 million vertex-coloured triangles, most under a pixel: the cost of a triangle."""
    height = noise(rng, 1025, 8, 0.48) ** 2
    z, x = np.meshgrid(*[np.linspace(-500, 500, 1025)] * 2, indexing="ij")
    bands = np.array([[0.05, 0.2, 0.04], [0.2, 0.3, 0.08], [0.25, 0.2, 0.15], [0.9, 0.9, 0.95]])
    colors = np.stack([np.interp(height.ravel(), [0, 0.25, 0.5, 0.8], bands[:, c]) for c in range(3)], 1)
    glb.place(glb.mesh(glb.material(), **sheet(np.stack([x, height * 160, z], 2)), COLOR_0=colors))
    return [([480, 260, 480], [100, 0, 100]), ([-100, 200, 420], [0, 20, 0]), ([-460, 240, -100], [-50, 0, 0])]


def smoke(glb: Glb, rng: Rng) -> list[CameraKey]:
    """300 soft translucent cards over the crates, all facing one way: the cost of blending."""
    crates(glb, rng)
    radius = np.hypot(*(np.mgrid[:128, :128] / 63.5 - 1))
    puff = np.dstack([noise(rng, 128, 5) * 0.3 + 0.6] * 3 + [(1 - radius).clip(0) * 0.6])
    card = glb.mesh(glb.material(puff, alphaMode="BLEND"), **panel([-1, 1, 0], [0, -2, 0], [2, 0, 0]))
    for _ in range(300):
        glb.place(card, rng.uniform([-6, 3, -8], [6, 8, 2]), 0, rng.uniform(0.8, 1.8))
    return [([-2, 7, 14], [0, 3, 0]), ([2, 6, 12], [0, 4, 0])]


def dragon(glb: Glb, scan: Path) -> None:
    """The Stanford dragon, given smooth normals so that both programs draw the same ones."""
    mesh = trimesh.load_mesh(scan, process=False)
    points, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    a, b, c = points[faces.T]
    normals = np.full_like(points, 1e-20)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    glb.place(glb.mesh(glb.material(color=(0.3, 0.6, 0.35, 1)), faces.ravel(), POSITION=points, NORMAL=normals))


# What builds each scene and gives its camera's path, and the near and far planes in metres.
GENERATED = {
    "crates": (crates, 0.1, 200),
    "city": (city, 1, 2000),
    "terrain": (terrain, 2, 2000),
    "smoke": (smoke, 0.1, 200),
}

# Each real model's file within the folder of models, its camera's path, and the near and far planes.
REAL = {
    "sponza": (
        "sponza/Sponza.gltf",
        [
            ([-10, 1.8, -0.3], [0, 2.5, 0]),
            ([-2, 2.5, 0.3], [8, 3, -2]),
            ([4, 6, -0.3], [6, 4, 4]),
            ([6, 6, -0.3], [-2, 2, 0]),
        ],
        0.1,
        100,
    ),
    "helmet": (
        "flight-helmet/FlightHelmet.gltf",
        [([0.3, 0.55, 0.35], [0, 0.45, 0]), ([-0.25, 0.5, 0.33], [0, 0.48, 0]), ([-0.5, 0.6, -0.3], [0, 0.38, 0])],
        0.02,
        10,
    ),
    "dragon": (
        "dragon/dragon.ply",
        [(eye, [0, 0.12, 0]) for eye in ([0.12, 0.17, 0.15], [-0.1, 0.16, 0.16], [-0.2, 0.2, -0.06])],
        0.01,
        5,
    ),
}


def scene_file(model: Path, path: list[CameraKey], near: float, far: float) -> str:
    keys = "".join(f"  {{ time = {i}, position = {eye}, look_at = {aim} }},\n" for i, (eye, aim) in enumerate(path))
    return (
        '[render]\nbackground = "#87a9cf"\nambient = 0.3\ntonemap = "none"\n\n'
        f"[camera]\nfov = 60\nnear = {near}\nfar = {far}\npath = [\n{keys}]\n\n"
        '[[light]]\ntype = "directional"\ndirection = [-0.35, -0.9, -0.12]\nintensity = 2.4\n\n'
        f"[[object]]\nmodel = {json.dumps(str(model), ensure_ascii=False)}\n"
    )


def write_scene(name: str, folder: Path, models: Path | None, seed: int) -> Path | None:
    """Writes a scene into `folder` and returns its file, or `None` if its model is not among `models`."""
    glb, model = Glb(), folder.resolve() / f"{name}.glb"
    if name in GENERATED:
        build, near, far = GENERATED[name]
        path = build(glb, np.random.default_rng(seed))
        glb.save(model)
    else:
        file, path, near, far = REAL[name]
        if models is None or not (models / file).exists():
            return None
        if name == "dragon":
            dragon(glb, models / file)
            glb.save(model)
        else:
            model = (models / file).resolve()
    scene = folder / f"{name}.toml"
    scene.write_text(scene_file(model, path, near, far), encoding="utf-8")
    return scene
