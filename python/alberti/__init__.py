"""A 3D rasterizer and simulator that needs no GPU, with bit-identical results on every CPU and thread count.

A `World` holds objects made of a `Mesh` and a `Material`, and simulates them. A `Renderer` draws it through a `Camera`
into a `Frame` of NumPy arrays. `GridMap`, `Graph` and `NavMesh` find paths.

Units are SI and radians. Quaternions are (x, y, z, w). Colors are linear as numbers, and sRGB as text.
"""

from alberti._native import (
    Camera,
    DeformableMesh,
    Graph,
    GridMap,
    Material,
    Mesh,
    NavMesh,
    Renderer,
    RigidBody,
    Texture,
    Window,
    World,
    WorldState,
    __version__,
    encode_png,
    measure_segments,
    save_image,
    set_thread_count,
)
from alberti.errors import (
    AssetWarning,
    Error,
    FormatError,
    InvalidArgumentError,
    LimitError,
    NoPathError,
    UnknownIdError,
    WindowError,
)
from alberti.frame import Frame
from alberti.results import ContactEvent, Contacts, Path, RayHits, Segment

__all__ = [
    "AssetWarning",
    "Camera",
    "ContactEvent",
    "Contacts",
    "DeformableMesh",
    "Error",
    "FormatError",
    "Frame",
    "Graph",
    "GridMap",
    "InvalidArgumentError",
    "LimitError",
    "Material",
    "Mesh",
    "NavMesh",
    "NoPathError",
    "Path",
    "RayHits",
    "Renderer",
    "RigidBody",
    "Segment",
    "Texture",
    "UnknownIdError",
    "Window",
    "WindowError",
    "World",
    "WorldState",
    "__version__",
    "encode_png",
    "measure_segments",
    "save_image",
    "set_thread_count",
]
