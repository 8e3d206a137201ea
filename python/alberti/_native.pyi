from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, TypedDict, Unpack, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alberti.frame import Frame
from alberti.results import ContactEvent, Contacts, Path, RayHits, Segment

__all__ = [
    "Camera",
    "DeformableMesh",
    "Graph",
    "GridMap",
    "Material",
    "Mesh",
    "NavMesh",
    "Renderer",
    "RigidBody",
    "Texture",
    "Window",
    "World",
    "WorldState",
    "__version__",
    "encode_png",
    "measure_segments",
    "run_command",
    "save_image",
    "set_thread_count",
]

_Array: TypeAlias = NDArray[np.float64]
_BodyType: TypeAlias = Literal["dynamic", "kinematic", "static"]
_Color: TypeAlias = str | ArrayLike
_FilePath: TypeAlias = str | PathLike[str]
_Image: TypeAlias = Texture | ArrayLike | _FilePath
_Object: TypeAlias = SupportsIndex | str
_Out: TypeAlias = Frame | dict[str, NDArray[Any]]
_Prepare: TypeAlias = Literal["none", "quick", "full"]
_Switch: TypeAlias = bool | Literal["on", "off"]
_UpAxis: TypeAlias = Literal["x", "y", "z"]

class _RenderKeys(TypedDict, total=False):
    size: tuple[int, int] | str
    shading: Literal["unlit", "flat", "lambert", "pbr"]
    shadows: _Switch
    shadow_softness: float
    antialias: Literal["off", "4x"]
    tonemap: Literal["none", "neutral", "aces"]
    output_encoding: Literal["srgb", "linear"]
    exposure: float
    bloom: float
    background: _Color
    ambient: float
    environment: _FilePath
    environment_intensity: float
    environment_rotation: float
    model_lights: Literal["auto", "physical"]
    occlusion: _Switch
    occlusion_radius: float
    ground_shadow: _Switch
    grid: _Switch
    fog: _Switch
    fog_start: float
    fog_end: float
    fog_color: _Color
    wireframe: Literal["off", "over", "only"]
    wireframe_color: _Color
    filter: Literal["linear", "nearest"]
    max_anisotropy: int
    lod_error: float

class _MaterialKeys(TypedDict, total=False):
    base_color: _Color
    base_color_texture: _Image | None
    opacity: float
    checker: Sequence[_Color]
    metallic: float
    roughness: float
    metallic_roughness_texture: _Image
    normal_texture: _Image
    normal_scale: float
    occlusion_texture: _Image
    emissive: _Color
    emissive_intensity: float
    emissive_texture: _Image
    repeat: ArrayLike
    filter: Literal["linear", "nearest"]
    alpha: Literal["opaque", "mask", "blend"]
    cutoff: float
    two_sided: bool
    unlit: bool
    casts_shadows: bool
    ior: float
    specular: float
    specular_texture: _Image
    specular_color: _Color
    specular_color_texture: _Image
    transmission: float
    transmission_texture: _Image
    thickness: float
    thickness_texture: _Image
    attenuation_color: _Color
    attenuation_distance: float
    dispersion: float
    diffuse_transmission: float
    diffuse_transmission_texture: _Image
    diffuse_transmission_color: _Color
    diffuse_transmission_color_texture: _Image
    clearcoat: float
    clearcoat_texture: _Image
    clearcoat_roughness: float
    clearcoat_roughness_texture: _Image
    clearcoat_normal_texture: _Image
    clearcoat_normal_scale: float
    sheen_color: _Color
    sheen_color_texture: _Image
    sheen_roughness: float
    sheen_roughness_texture: _Image
    iridescence: float
    iridescence_texture: _Image
    iridescence_ior: float
    iridescence_thickness: float
    iridescence_thickness_texture: _Image
    iridescence_thickness_min: float
    anisotropy: float
    anisotropy_rotation: float
    anisotropy_texture: _Image

class _LightKeys(TypedDict, total=False):
    intensity: float
    color: _Color
    shadows: bool
    name: str
    parent: _Object

class _PointLightKeys(_LightKeys, total=False):
    range: float
    attenuation: ArrayLike

class _SpotLightKeys(_PointLightKeys, total=False):
    inner_angle: float
    outer_angle: float

class _LightChanges(_SpotLightKeys, total=False):
    position: ArrayLike
    direction: ArrayLike

__version__: str

def run_command(arguments: Sequence[str]) -> int: ...
def set_thread_count(count: int | None) -> None: ...
def encode_png(image: ArrayLike) -> bytes: ...
def save_image(
    path: _FilePath, image: ArrayLike, output: str | None = None, *, depth_scale: float = 1000.0
) -> None: ...
def measure_segments(ids: ArrayLike) -> list[Segment]: ...

@final
class Texture:
    def __new__(cls, image: ArrayLike | _FilePath, *, color_space: Literal["srgb", "linear"] | None = None) -> Self: ...

@final
class Material:
    def __new__(cls, **keys: Unpack[_MaterialKeys]) -> Self: ...
    @property
    def base_color(self) -> tuple[float, float, float, float]: ...
    @property
    def metallic(self) -> float: ...
    @property
    def roughness(self) -> float: ...

@final
class Mesh:
    def __new__(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike | None = None,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
    ) -> Self: ...
    @staticmethod
    def load(
        path: _FilePath,
        *,
        up_axis: _UpAxis | None = None,
        variant: str | None = None,
        strict: bool = False,
        asset_root: _FilePath | None = None,
    ) -> Mesh: ...
    @staticmethod
    def from_trimesh(geometry: object) -> Mesh: ...
    @staticmethod
    def box(size: ArrayLike) -> Mesh: ...
    @staticmethod
    def plane(size: ArrayLike) -> Mesh: ...
    @staticmethod
    def sphere(radius: float) -> Mesh: ...
    @staticmethod
    def capsule(radius: float, length: float) -> Mesh: ...
    @staticmethod
    def cylinder(radius: float, length: float) -> Mesh: ...
    @staticmethod
    def cone(radius: float, length: float) -> Mesh: ...
    @staticmethod
    def torus(radius: float, tube_radius: float) -> Mesh: ...
    @property
    def triangle_count(self) -> int: ...
    @property
    def bounds(self) -> _Array: ...
    @property
    def clip_names(self) -> list[str]: ...

@final
class DeformableMesh:
    def __new__(cls, vertices: ArrayLike, faces: ArrayLike, *, uvs: ArrayLike | None = None) -> Self: ...
    def deform(self, vertices: ArrayLike, normals: ArrayLike | None = None) -> Mesh: ...

@final
class RigidBody:
    def __new__(
        cls,
        type: _BodyType | None = None,
        *,
        collider: Literal["box", "sphere", "capsule", "cylinder", "hull", "mesh", "plane"] | None = None,
        mass: float | None = None,
        density: float | None = None,
        friction: float | None = None,
        restitution: float | None = None,
        linear_velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        linear_damping: float | None = None,
        angular_damping: float | None = None,
        gravity_scale: float | None = None,
        layer: str | None = None,
        ignores: Sequence[str] | None = None,
        sensor: bool | None = None,
        lock: str | Sequence[str] | None = None,
    ) -> Self: ...

@final
class Camera:
    def __new__(
        cls,
        width: int,
        height: int,
        *,
        fov_y: float | None = None,
        intrinsics: ArrayLike | None = None,
        orthographic_height: float | None = None,
        near: float | None = None,
        far: float | None = None,
        pose: ArrayLike | None = None,
        position: ArrayLike | None = None,
        look_at: ArrayLike | None = None,
        azimuth: float | None = None,
        elevation: float | None = None,
        convention: Literal["gltf", "opencv"] | None = None,
        parent: _Object | None = None,
    ) -> Self: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def pose(self) -> _Array | None: ...
    @pose.setter
    def pose(self, pose: ArrayLike) -> None: ...
    def look_at(self, position: ArrayLike, target: ArrayLike) -> None: ...

@final
class Renderer:
    def __new__(
        cls, *, threads: int | None = None, simd: str | None = None, **options: Unpack[_RenderKeys]
    ) -> Self: ...
    def render(
        self,
        world: World,
        camera: Camera | str | None = None,
        outputs: str | Iterable[str] | None = None,
        *,
        out: _Out | None = None,
    ) -> Frame: ...
    def render_batch(
        self,
        worlds: World | Iterable[World],
        cameras: Camera | str | Iterable[Camera | str | None] | None = None,
        outputs: str | Iterable[str] | None = None,
        *,
        out: _Out | None = None,
    ) -> Frame: ...

@final
class WorldState: ...

@final
class World:
    def __new__(
        cls,
        *,
        up_axis: Literal["y", "z"] | None = None,
        gravity: ArrayLike | None = None,
        dt: float | None = None,
        sleep: bool | None = None,
    ) -> Self: ...
    @staticmethod
    def load(
        path: _FilePath,
        *,
        clip: str | int | None = None,
        up_axis: _UpAxis | None = None,
        variant: str | None = None,
        strict: bool = False,
        asset_root: _FilePath | None = None,
    ) -> World: ...
    @staticmethod
    def from_dict(scene: dict[str, Any], directory: _FilePath | None = None) -> World: ...
    @property
    def up_axis(self) -> Literal["y", "z"]: ...
    def copy(self) -> World: ...
    def __copy__(self) -> World: ...
    def __deepcopy__(self, _memo: object) -> World: ...
    def save_state(self) -> WorldState: ...
    def restore_state(self, state: WorldState) -> None: ...
    def refit_view(self) -> None: ...
    def preview(self, *, title: str = "alberti", **options: Unpack[_RenderKeys]) -> None: ...

    # Objects
    def add_object(
        self,
        mesh: object = None,
        *,
        material: Material | str | None = None,
        color: _Color | None = None,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        name: str | None = None,
        parent: _Object | None = None,
        body: RigidBody | _BodyType | None = None,
        visible: bool | None = None,
        class_id: int | None = None,
        scene_keys: dict[str, Any] | None = None,
    ) -> int: ...
    def remove_object(self, object: _Object) -> None: ...
    @property
    def objects(self) -> list[int]: ...
    @property
    def segment_names(self) -> dict[int, str]: ...
    def find_object(self, name: str) -> int | None: ...
    def get_name(self, object: _Object) -> str | None: ...
    def get_pose(self, object: _Object) -> tuple[_Array, _Array]: ...
    def get_poses(self, objects: Iterable[_Object]) -> tuple[_Array, _Array]: ...
    def get_world_matrix(self, object: _Object) -> _Array: ...
    def set_pose(
        self,
        object: _Object,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None: ...
    def set_poses(
        self,
        objects: Iterable[_Object],
        positions: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
    ) -> None: ...
    def get_parent(self, object: _Object) -> int | None: ...
    def set_parent(self, object: _Object, parent: _Object | None) -> None: ...
    def is_visible(self, object: _Object) -> bool: ...
    def set_visible(self, object: _Object, visible: bool) -> None: ...
    def set_material(self, object: _Object, material: Material | str | None) -> None: ...
    def set_color(self, object: _Object, color: _Color | None) -> None: ...
    def set_class_id(self, object: _Object, class_id: int | None) -> None: ...

    # Lights, cameras, lines and emitters
    def add_directional_light(self, direction: ArrayLike, **keys: Unpack[_LightKeys]) -> int: ...
    def add_point_light(self, position: ArrayLike, **keys: Unpack[_PointLightKeys]) -> int: ...
    def add_spot_light(self, position: ArrayLike, direction: ArrayLike, **keys: Unpack[_SpotLightKeys]) -> int: ...
    def update_light(self, light: int, **keys: Unpack[_LightChanges]) -> None: ...
    def remove_light(self, light: int) -> None: ...
    @property
    def lights(self) -> list[int]: ...
    def find_light(self, name: str) -> int | None: ...
    @property
    def camera_names(self) -> list[str]: ...
    def add_line(
        self,
        start: ArrayLike,
        end: ArrayLike,
        *,
        color: _Color | None = None,
        width: float | None = None,
        arrow: bool = False,
    ) -> int: ...
    def remove_line(self, line: int) -> None: ...
    def add_emitter(self, scene_keys: dict[str, Any]) -> int: ...
    def remove_emitter(self, emitter: int) -> None: ...

    # Time, animations and agents
    def step(
        self,
        count: int | None = None,
        *,
        movement: ArrayLike | None = None,
        look: ArrayLike | None = None,
        actions: Sequence[str] | None = None,
    ) -> None: ...
    def seek(self, time: float) -> None: ...
    @property
    def time(self) -> float: ...
    @property
    def dt(self) -> float: ...
    def compute_hash(self) -> str: ...
    def play_clip(
        self,
        object: _Object,
        clip: str | int,
        *,
        fade: float = 0.0,
        speed: float = 1.0,
        offset: float = 0.0,
        loop: bool = True,
    ) -> None: ...
    def stop_clip(self, object: _Object, *, fade: float = 0.0) -> None: ...
    def set_agent_goal(self, object: _Object, goal: ArrayLike | None) -> None: ...

    # Bodies
    @property
    def gravity(self) -> _Array: ...
    @gravity.setter
    def gravity(self, gravity: ArrayLike) -> None: ...
    def get_mass(self, object: _Object) -> float: ...
    def is_sleeping(self, object: _Object) -> bool: ...
    def get_linear_velocity(self, object: _Object) -> _Array: ...
    def get_angular_velocity(self, object: _Object) -> _Array: ...
    def get_velocities(self, objects: Iterable[_Object]) -> tuple[_Array, _Array]: ...
    def set_linear_velocity(self, object: _Object, velocity: ArrayLike) -> None: ...
    def set_angular_velocity(self, object: _Object, velocity: ArrayLike) -> None: ...
    def apply_force(self, object: _Object, force: ArrayLike, point: ArrayLike | None = None) -> None: ...
    def apply_torque(self, object: _Object, torque: ArrayLike) -> None: ...
    def apply_impulse(self, object: _Object, impulse: ArrayLike, point: ArrayLike | None = None) -> None: ...
    def set_kinematic_target(
        self, object: _Object, position: ArrayLike, orientation: ArrayLike | None = None
    ) -> None: ...
    def apply_explosion(self, center: ArrayLike, radius: float, speed: float) -> None: ...

    # Joints
    def add_joint(
        self,
        type: Literal["ball", "hinge", "slider", "fixed", "spring"],
        bodies: Iterable[_Object],
        *,
        anchor: ArrayLike | None = None,
        axis: ArrayLike | None = None,
        limits: ArrayLike | None = None,
        end: ArrayLike | None = None,
        length: float | None = None,
        stiffness: float | None = None,
        damping: float | None = None,
        collide: bool | None = None,
    ) -> int: ...
    def remove_joint(self, joint: int) -> None: ...
    @property
    def joints(self) -> list[int]: ...
    def get_joint_position(self, joint: int) -> float: ...
    def set_joint_motor(self, joint: int, velocity: float, max_force: float) -> None: ...

    # Queries
    def get_contacts(self, object: _Object | None = None) -> Contacts: ...
    def get_contact_events(self) -> list[ContactEvent]: ...
    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        max_distance: float | None = None,
        exclude: _Object | None = None,
    ) -> RayHits: ...
    def overlap_sphere(self, center: ArrayLike, radius: float) -> list[int]: ...

@final
class GridMap:
    def __new__(cls, costs: ArrayLike, *, any_angle: bool = False, prepare: _Prepare | None = None) -> Self: ...
    @staticmethod
    def load(
        path: _FilePath,
        *,
        costs: Mapping[str, float] | None = None,
        any_angle: bool = False,
        prepare: _Prepare | None = None,
    ) -> GridMap: ...
    def find_path(self, start: ArrayLike, goal: ArrayLike) -> Path: ...
    def find_paths(self, starts: ArrayLike, goals: ArrayLike) -> list[Path | None]: ...

@final
class Graph:
    def __new__(
        cls,
        edges: ArrayLike,
        costs: ArrayLike,
        *,
        directed: bool = True,
        node_count: int | None = None,
        positions: ArrayLike | None = None,
        prepare: _Prepare | None = None,
    ) -> Self: ...
    @staticmethod
    def load(path: _FilePath, *, prepare: _Prepare | None = None) -> Graph: ...
    @property
    def node_count(self) -> int: ...
    def find_path(self, start: SupportsIndex, goal: SupportsIndex) -> Path: ...
    def find_paths(self, starts: ArrayLike, goals: ArrayLike) -> list[Path | None]: ...

@final
class NavMesh:
    def __new__(
        cls,
        world: World,
        *,
        radius: float | None = None,
        height: float | None = None,
        max_step: float | None = None,
        max_slope: float | None = None,
        costs: Mapping[str, float] | None = None,
        prepare: _Prepare | None = None,
    ) -> Self: ...
    def find_nearest_point(self, point: ArrayLike) -> _Array | None: ...
    def find_path(self, start: ArrayLike, goal: ArrayLike) -> Path: ...
    def find_paths(self, starts: ArrayLike, goals: ArrayLike) -> list[Path | None]: ...

@final
class Window:
    def __new__(cls, width: int, height: int, *, title: str = "alberti", **options: Unpack[_RenderKeys]) -> Self: ...
    def show(self, world: World) -> bool: ...
    def show_image(self, image: ArrayLike) -> bool: ...
    @property
    def held_keys(self) -> list[str]: ...
    @property
    def pressed_keys(self) -> list[str]: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_exception: object) -> None: ...
