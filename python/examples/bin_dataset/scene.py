"""Scene randomization: a bin, parts that fall into it, lights and cameras.

A scene must be identical on every machine. The code therefore draws only from `Random.random`, whose sequence is the
same in every Python version, and uses only correctly rounded arithmetic: no `sin`, `cos` or `pow`.
"""

import math
from dataclasses import dataclass
from random import Random

import alberti

from .settings import Model, Settings

MAX_SIMULATED_SECONDS = 3
"""The simulation ends earlier if all parts are asleep."""

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Scene:
    world: alberti.World
    model_ids: dict[int, int]
    """The model id of each part, by its object id."""
    cameras: list[alberti.Camera]
    max_depth: float
    """The cameras' far clip distance, in meters."""
    renderer: alberti.Renderer


def create_scene(settings: Settings, models: list[Model], scene_index: int) -> Scene:
    """Returns the scene that `settings.seed` and `scene_index` select, after its parts have fallen."""
    random = Random(f"{settings.seed}/{scene_index}")
    # The parts start in layers of cubic cells, each of which fits any model in any orientation.
    cell_size = 2 * max(model.radius for model in models)
    row_count = max(2, math.isqrt(settings.max_part_count // 3))
    column_count = row_count + 1
    length, width = (count * cell_size * random.uniform(1.0, 1.15) for count in (column_count, row_count))

    world = alberti.World(up_axis="z")
    add_table(world, random, 20 * length)
    add_bin(world, random, (length, width, cell_size * random.uniform(0.8, 1.2)))
    add_lights(world, random)

    meshes = [alberti.Mesh(model.vertices, model.faces) for model in models]
    model_ids = {}
    for part_index in range(sample_integer(random, (settings.max_part_count + 1) // 2, settings.max_part_count)):
        layer, cell_index = divmod(part_index, row_count * column_count)
        row, column = divmod(cell_index, column_count)
        x, y = (column + 0.5) / column_count - 0.5, (row + 0.5) / row_count - 0.5
        model_index = sample_integer(random, 0, len(models) - 1)
        part = world.add_object(
            meshes[model_index],
            material=sample_material(random, metallic=random.uniform(0, 0.8)),
            position=(x * length, y * width, (layer + 0.6) * cell_size),
            orientation=sample_orientation(random),
            body=alberti.RigidBody("dynamic", friction=0.5, angular_damping=2.0),
        )
        model_ids[part] = model_index + 1
    while world.time < MAX_SIMULATED_SECONDS and not all(map(world.is_sleeping, model_ids)):
        world.step(10)
    world.refit_view()

    max_depth = 10 * length
    cameras = [sample_camera(random, settings, length, max_depth) for _ in range(settings.view_count)]
    renderer = alberti.Renderer(
        environment="studio",
        environment_intensity=random.uniform(0.2, 0.6),
        environment_rotation=random.uniform(0, math.tau),
        occlusion_radius=cell_size / 3,
        shadow_softness=2,
    )
    return Scene(world, model_ids, cameras, max_depth, renderer)


def add_table(world: alberti.World, random: Random, size: float) -> None:
    body = alberti.RigidBody("static", collider="plane")
    world.add_object(alberti.Mesh.plane(size), material=sample_material(random), body=body)


def add_bin(world: alberti.World, random: Random, inner_size: Vector) -> None:
    """Adds a floor and four walls that stand on the table."""
    length, width, height = inner_size
    thickness, material = height / 16, sample_material(random)
    boxes = [((length, width, thickness), (0.0, 0.0, thickness / 2))]
    for side in (-0.5, 0.5):
        boxes.append(((thickness, width, height), (side * (length + thickness), 0, height / 2)))
        boxes.append(((length + 2 * thickness, thickness, height), (0, side * (width + thickness), height / 2)))
    for size, position in boxes:
        world.add_object(alberti.Mesh.box(size), material=material, position=position, body="static")


def add_lights(world: alberti.World, random: Random) -> None:
    for max_intensity in (2.5, 1.0):
        direction = (random.uniform(-0.8, 0.8), random.uniform(-0.8, 0.8), -1)
        color = [random.uniform(0.8, 1) for _ in range(3)]
        world.add_directional_light(direction, color=color, intensity=max_intensity * random.uniform(0.4, 1))


def sample_camera(random: Random, settings: Settings, bin_length: float, max_depth: float) -> alberti.Camera:
    """Returns a camera above the bin, with a random focal length."""
    relative_focal_length = random.uniform(1.0, 1.5)
    focal_length = relative_focal_length * settings.width
    center_x, center_y = (settings.width - 1) / 2, (settings.height - 1) / 2
    height = relative_focal_length * bin_length * random.uniform(1.2, 1.6)
    return alberti.Camera(
        settings.width,
        settings.height,
        intrinsics=[[focal_length, 0, center_x], [0, focal_length, center_y], [0.0, 0.0, 1.0]],
        position=(height * random.uniform(-0.4, 0.4), height * random.uniform(-0.4, 0.4), height),
        look_at=(bin_length * random.uniform(-0.1, 0.1), bin_length * random.uniform(-0.1, 0.1), 0),
        near=bin_length / 10,
        far=max_depth,
        convention="opencv",
    )


def sample_material(random: Random, metallic: float = 0.0) -> alberti.Material:
    gray = random.uniform(0.02, 0.4)
    color = [gray + 0.5 * random.random() * random.random() for _ in range(3)]
    return alberti.Material(base_color=color, metallic=metallic, roughness=random.uniform(0.3, 0.9))


def sample_orientation(random: Random) -> list[float]:
    """Returns a uniformly distributed unit quaternion, by rejection sampling in the unit 4-ball."""
    while True:
        x, y, z, w = (random.uniform(-1, 1) for _ in range(4))
        norm = math.sqrt(x * x + y * y + z * z + w * w)
        if 0.01 < norm <= 1:
            return [x / norm, y / norm, z / norm, w / norm]


def sample_integer(random: Random, minimum: int, maximum: int) -> int:
    """Returns an integer in [minimum, maximum]."""
    return minimum + int(random.random() * (maximum - minimum + 1))
