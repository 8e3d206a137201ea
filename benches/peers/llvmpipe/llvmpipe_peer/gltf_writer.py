"""Writes the small subset of binary glTF that the generated scenes need."""

import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image


class Glb:
    def __init__(self) -> None:
        self.data = bytearray()
        names = ["bufferViews", "accessors", "images", "textures", "materials", "meshes", "nodes"]
        self.doc: dict = {name: [] for name in names}

    def add(self, kind: str, item: dict) -> int:
        self.doc[kind].append(item)
        return len(self.doc[kind]) - 1

    def view(self, data: bytes) -> int:
        index = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)})
        self.data += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values: np.ndarray) -> int:
        if values.ndim == 1:
            values, shape = values.astype("<u4"), {"componentType": 5125, "type": "SCALAR"}
        else:
            values = values.astype("<f4")
            shape = {"componentType": 5126, "type": f"VEC{values.shape[1]}"}
            shape |= {"min": values.min(0).tolist(), "max": values.max(0).tolist()}
        return self.add("accessors", {"bufferView": self.view(values.tobytes()), "count": len(values)} | shape)

    def material(self, pixels: np.ndarray | None = None, color: tuple = (1, 1, 1, 1), **extra: str) -> int:
        factors = {"baseColorFactor": list(color), "metallicFactor": 0, "roughnessFactor": 0.7}
        if pixels is not None:
            png = io.BytesIO()
            Image.fromarray((pixels.clip(0, 1) * 255).astype("u1")).save(png, "PNG")
            image = self.add("images", {"bufferView": self.view(png.getvalue()), "mimeType": "image/png"})
            factors["baseColorTexture"] = {"index": self.add("textures", {"source": image, "sampler": 0})}
        return self.add("materials", {"pbrMetallicRoughness": factors} | extra)

    def mesh(self, material: int, indices: np.ndarray, **attributes: np.ndarray) -> int:
        primitive = {"attributes": {name: self.accessor(v) for name, v in attributes.items()}}
        return self.add(
            "meshes", {"primitives": [primitive | {"indices": self.accessor(indices), "material": material}]}
        )

    def place(self, mesh: int, at: tuple = (0, 0, 0), turn: float = 0, scale: float = 1) -> None:
        rotation = [0, np.sin(turn / 2), 0, np.cos(turn / 2)]
        self.add(
            "nodes", {"mesh": mesh, "translation": list(map(float, at)), "rotation": rotation, "scale": [scale] * 3}
        )

    def save(self, path: Path) -> None:
        doc = {name: items for name, items in self.doc.items() if items} | {
            "asset": {"version": "2.0"},
            "buffers": [{"byteLength": len(self.data)}],
            "samplers": [{"magFilter": 9729, "minFilter": 9987}],
            "scene": 0,
            "scenes": [{"nodes": list(range(len(self.doc["nodes"])))}],
        }
        text = json.dumps(doc).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN") + self.data
        )
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
