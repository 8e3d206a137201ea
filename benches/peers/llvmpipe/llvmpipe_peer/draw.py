"""Draws a benchmark scene with Mesa's llvmpipe, as a careful OpenGL programmer would.

The peer gets static buffers, instancing, large meshes cut into chunks, frustum and back-face
culling, front-to-back order, specialised shaders, an optional depth pre-pass, a shadow map
drawn once outside the timing, and frames that overlap each other with no read-back.
"""

import argparse
import ctypes
import json
import sys
import time
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image, ImageColor

from . import shaders
from .gltf_reader import Model, Primitive

GL_SRGB8_ALPHA8, GL_FRAMEBUFFER_SRGB, GL_REPEAT = 0x8C43, 0x8DB9, 10497
CHUNK_TRIANGLES, NEAR_PLANE = 20_000, 2
MAPS = ["base_map", "normal_map", "metal_rough_map", "occlusion_map", "emissive_map", "shadow_map"]
SRGB_MAPS = {"base_map", "emissive_map"}


def unit(v: np.ndarray) -> np.ndarray:
    return v / np.linalg.norm(v)


def linear(color: str) -> np.ndarray:
    c = np.array(ImageColor.getrgb(color)) / 255
    return np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)


def look_at(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    back = unit(eye - target)
    right = unit(np.cross([0, 1, 0], back))
    view = np.eye(4)
    view[:3, :3] = [right, np.cross(back, right), back]
    view[:3, 3] = -view[:3, :3] @ eye
    return view


def perspective(fov: float, aspect: float, near: float, far: float) -> np.ndarray:
    f, depth = 1 / np.tan(np.radians(fov) / 2), near - far
    return np.array(
        [[f / aspect, 0, 0, 0], [0, f, 0, 0], [0, 0, (far + near) / depth, 2 * far * near / depth], [0, 0, -1, 0]]
    )


def chunks(primitive: Primitive) -> Iterator[Primitive]:
    """Halves a large primitive along its longest side until the pieces are worth culling one by one."""
    triangles = primitive.indices.reshape(-1, 3)
    if len(triangles) <= CHUNK_TRIANGLES:
        yield primitive
        return
    corners = primitive.attributes["POSITION"][triangles[:, 0]]
    order = np.argsort(corners[:, np.ptp(corners, axis=0).argmax()], kind="stable")
    for half in np.array_split(order, 2):
        used, indices = np.unique(triangles[np.sort(half)].ravel(), return_inverse=True)
        attributes = {name: values[used] for name, values in primitive.attributes.items()}
        yield from chunks(Primitive(attributes, indices.astype("u4"), primitive.material))


def gl_matrix(matrix: np.ndarray) -> tuple:
    return tuple(matrix.T.ravel())


class Batch:
    """One primitive with all of its instances."""

    def __init__(self, peer: "Peer", model: Model, primitive: Primitive, matrices: list[np.ndarray]) -> None:
        material, attributes = primitive.material, dict(primitive.attributes)
        factors = material.get("pbrMetallicRoughness", {})
        self.blend = material.get("alphaMode") == "BLEND"
        self.mask = material.get("alphaMode") == "MASK"
        self.double_sided = material.get("doubleSided", False)
        self.triangles = len(primitive.indices) // 3 * len(matrices)
        self.uniforms = {
            "base_factor": tuple(factors.get("baseColorFactor", [1, 1, 1, 1])),
            "metallic_factor": factors.get("metallicFactor", 1),
            "roughness_factor": factors.get("roughnessFactor", 1),
            "emissive_factor": tuple(material.get("emissiveFactor", [0, 0, 0])),
            "cutoff": material.get("alphaCutoff", 0.5),
        }
        maps = {"base_map": factors.get("baseColorTexture")}
        if peer.pbr:
            maps["normal_map"] = material.get("normalTexture")
            maps["metal_rough_map"] = factors.get("metallicRoughnessTexture")
            maps["occlusion_map"] = material.get("occlusionTexture")
            maps["emissive_map"] = material.get("emissiveTexture")
        self.maps = {name: peer.texture(model, t["index"], name in SRGB_MAPS) for name, t in maps.items() if t}

        self.rows = np.array(matrices, "f4")[:, :3]
        low, high = attributes["POSITION"].min(0), attributes["POSITION"].max(0)
        self.centers = self.rows @ np.append((low + high) / 2, 1)
        self.extents = np.abs(self.rows[:, :, :3]) @ ((high - low) / 2)
        if "COLOR_0" in attributes:
            attributes["COLOR_0"] = attributes["COLOR_0"][:, :3]

        features = {
            "PBR": peer.pbr,
            "SHADOWS": peer.shadows,
            "MASK": self.mask,
            "DOUBLE_SIDED": self.double_sided,
            "HAS_UV": bool(self.maps),
            "HAS_TANGENT": "TANGENT" in attributes,
            "VERTEX_COLOR": "COLOR_0" in attributes,
        }
        shaded = {name for name, on in features.items() if on} | {name.upper() for name in self.maps}
        depth = {"DEPTH_ONLY"} | (shaded & {"MASK", "HAS_UV", "BASE_MAP"} if self.mask else set())
        buffers = {name: (peer.gl.buffer(v.tobytes()), f"{v.shape[1]}f") for name, v in attributes.items()}
        indices = peer.gl.buffer(primitive.indices.tobytes())
        self.instances = peer.gl.buffer(self.rows.tobytes(), dynamic=True)

        def bind(defines: set[str]) -> moderngl.VertexArray:
            program = peer.program(frozenset(defines))
            content = [(*buffers[name], name) for name in buffers if program.get(name, None)]
            content.append((self.instances, "4f 4f 4f/i", "row0", "row1", "row2"))
            return peer.gl.vertex_array(program, content, indices)

        self.shaded, self.depth = bind(shaded), bind(depth)
        self.visible = len(matrices)

    def cull(self, planes: np.ndarray, eye: np.ndarray) -> float | None:
        """Keeps the instances inside the frustum, in drawing order; returns the nearest one's distance."""
        reach = self.centers @ planes[:, :3].T + planes[:, 3] + self.extents @ np.abs(planes[:, :3]).T
        inside = (reach >= 0).all(1)
        self.visible = int(inside.sum())
        if not self.visible:
            return None
        distances = np.linalg.norm(self.centers[inside] - eye, axis=1)
        if len(self.rows) > 1:
            order = np.argsort(-self.centers[inside] @ planes[NEAR_PLANE, :3] if self.blend else distances)
            self.instances.orphan()
            self.instances.write(self.rows[inside][order].tobytes())
        return distances.min()


class Peer:
    def __init__(self, scene_file: Path, args: argparse.Namespace) -> None:
        scene = tomllib.loads(scene_file.read_text())
        render, self.camera, (light,) = scene["render"], scene["camera"], scene["light"]
        self.size, self.prepass = args.size, args.prepass
        self.pbr, self.shadows = args.shading == "pbr", args.shadows == "on"
        self.background = (*linear(render["background"]), 1)
        self.gl = moderngl.create_context(
            standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1", require=330
        )
        if "llvmpipe" not in self.gl.info["GL_RENDERER"]:
            sys.exit(f"OpenGL is drawn by {self.gl.info['GL_RENDERER']}, not llvmpipe: try --mesa")
        self.raw_gl = ctypes.CDLL("libGL.so.1")
        self.textures: dict[tuple, moderngl.Texture] = {}
        self.programs: dict[frozenset, moderngl.Program] = {}

        self.batches = []
        for item in scene["object"]:
            model, instances = Model(scene_file.parent / item["model"]), defaultdict(list)
            for primitive, matrix in model.instances():
                instances[primitive].append(matrix)
            self.batches += [Batch(self, model, c, matrices) for p, matrices in instances.items() for c in chunks(p)]

        to_light = -unit(np.array(light["direction"], float))
        self.set_all(to_light=tuple(to_light), light=(light["intensity"],) * 3, ambient=render["ambient"])
        self.set_all(**{name: slot for slot, name in enumerate(MAPS)})
        self.gl.depth_func = "<="
        if self.shadows:
            self.draw_shadow_map(to_light, args.shadow_size)
        self.targets = [self.target(0), self.target(0)]
        self.multisampled = self.target(4) if args.antialias == "4x" else None

    def target(self, samples: int) -> moderngl.Framebuffer:
        color = self.gl.texture(self.size, 4, samples=samples, internal_format=GL_SRGB8_ALPHA8)
        return self.gl.framebuffer(color, self.gl.depth_renderbuffer(self.size, samples=samples))

    def texture(self, model: Model, index: int, srgb: bool) -> moderngl.Texture:
        source = model.doc["textures"][index]
        key = (model, source["source"], source.get("sampler"), srgb)
        if key not in self.textures:
            image = model.image(source["source"])
            sampler = model.doc["samplers"][source["sampler"]] if "sampler" in source else {}
            texture = self.gl.texture(image.size, 4, image.tobytes(), internal_format=GL_SRGB8_ALPHA8 if srgb else None)
            texture.repeat_x, texture.repeat_y = (sampler.get(k, GL_REPEAT) == GL_REPEAT for k in ("wrapS", "wrapT"))
            texture.build_mipmaps()
            self.textures[key] = texture
        return self.textures[key]

    def program(self, defines: frozenset) -> moderngl.Program:
        if defines not in self.programs:
            header = "#version 330\n" + "".join(f"#define {name}\n" for name in sorted(defines))
            self.programs[defines] = self.gl.program(header + shaders.VERTEX, header + shaders.FRAGMENT)
        return self.programs[defines]

    def set_all(self, **uniforms: object) -> None:
        for program in self.programs.values():
            set_uniforms(program, uniforms)

    def draw_shadow_map(self, to_light: np.ndarray, size: int) -> None:
        view = look_at(to_light, np.zeros(3))
        centers = np.vstack([b.centers for b in self.batches]) @ view[:3, :3].T + view[:3, 3]
        extents = np.vstack([b.extents for b in self.batches]) @ np.abs(view[:3, :3]).T
        low, high = (centers - extents).min(0), (centers + extents).max(0)
        fit = np.diag([*(2 / (high - low) * [1, 1, -1]), 1])
        fit[:3, 3] = -fit[:3, :3] @ ((low + high) / 2)
        to_texture = np.array([[0.5, 0, 0, 0.5], [0, 0.5, 0, 0.5], [0, 0, 0.5, 0.5], [0, 0, 0, 1]])
        self.set_all(
            view_projection=gl_matrix(fit @ view),
            world_to_shadow=gl_matrix(to_texture @ fit @ view),
            shadow_texel=(high - low)[:2].max() / size,
        )
        shadow_map = self.gl.depth_texture((size, size))
        shadow_map.repeat_x = shadow_map.repeat_y = False
        target = self.gl.framebuffer(depth_attachment=shadow_map)
        target.use()
        target.clear()
        for batch in self.batches:
            if not batch.blend:
                self.draw_batch(batch, batch.depth, cull=False)
        shadow_map.use(MAPS.index("shadow_map"))

    def draw_batch(self, batch: Batch, array: moderngl.VertexArray, cull: bool = True) -> None:
        flags = moderngl.DEPTH_TEST | (moderngl.BLEND if batch.blend else 0)
        self.gl.enable_only(flags | (moderngl.CULL_FACE if cull and not batch.double_sided else 0))
        set_uniforms(array.program, batch.uniforms)
        for name, texture in batch.maps.items():
            texture.use(MAPS.index(name))
        array.render(instances=batch.visible)

    def draw(self, seconds: float) -> moderngl.Framebuffer:
        keys = self.camera["path"]
        times = [key["time"] for key in keys]
        eye, aim = (
            np.array([np.interp(seconds, times, [key[name][axis] for key in keys]) for axis in range(3)])
            for name in ("position", "look_at")
        )
        lens = perspective(self.camera["fov"], self.size[0] / self.size[1], self.camera["near"], self.camera["far"])
        matrix = lens @ look_at(eye, aim)
        self.set_all(view_projection=gl_matrix(matrix), eye=tuple(eye))
        planes = np.vstack([matrix[3] + matrix[:3], matrix[3] - matrix[:3]])
        distances = {batch: batch.cull(planes, eye) for batch in self.batches}
        visible = sorted((b for b in self.batches if b.visible), key=distances.get)
        solid = [b for b in visible if not b.blend]

        self.targets.reverse()
        target = self.multisampled or self.targets[0]
        target.use()
        self.gl.enable_direct(GL_FRAMEBUFFER_SRGB)
        target.clear(*self.background)
        if self.prepass:
            target.color_mask = (False,) * 4
            for batch in solid:
                self.draw_batch(batch, batch.depth)
            target.color_mask = (True,) * 4
            target.depth_mask = False
        for batch in solid:
            self.draw_batch(batch, batch.shaded)
        target.depth_mask = False
        for batch in (b for b in reversed(visible) if b.blend):
            self.draw_batch(batch, batch.shaded)
        target.depth_mask = True
        if self.multisampled:
            self.resolve()
        self.raw_gl.glFlush()
        return self.targets[0]

    def resolve(self) -> None:
        read, draw, color_bit, nearest = 0x8CA8, 0x8CA9, 0x4000, 0x2600
        self.raw_gl.glBindFramebuffer(read, self.multisampled.glo)
        self.raw_gl.glBindFramebuffer(draw, self.targets[0].glo)
        self.raw_gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, color_bit, nearest)

    def save(self, seconds: float, path: Path) -> None:
        image = Image.frombytes("RGBA", self.size, self.draw(seconds).read(components=4))
        image.transpose(Image.Transpose.FLIP_TOP_BOTTOM).convert("RGB").save(path)

    def bench(self, frames: int) -> dict:
        moments = np.linspace(0, self.camera["path"][-1]["time"], frames)
        for seconds in moments[:: max(1, frames // 6)]:  # compiles the shaders
            self.draw(seconds)
        self.gl.finish()
        start = time.perf_counter()
        for seconds in moments:
            self.draw(seconds)
        self.gl.finish()
        return {
            "fps": frames / (time.perf_counter() - start),
            "triangles": sum(b.triangles for b in self.batches),
            "driver": f"{self.gl.info['GL_RENDERER']} {self.gl.info['GL_VERSION']}",
        }


def set_uniforms(program: moderngl.Program, uniforms: dict) -> None:
    for name, value in uniforms.items():
        if uniform := program.get(name, None):
            uniform.value = value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--size", default="1920x1080", type=lambda s: tuple(map(int, s.split("x"))))
    parser.add_argument("--shading", default="lambert", choices=["lambert", "pbr"])
    parser.add_argument("--shadows", default="off", choices=["on", "off"])
    parser.add_argument("--antialias", default="off", choices=["off", "4x"])
    parser.add_argument("--shadow-size", type=int, default=2048)
    parser.add_argument("--prepass", action="store_true")
    parser.add_argument("--frames", type=int, default=24)
    parser.add_argument("--time", type=float, default=0)
    parser.add_argument("-o", "--output", type=Path, help="save the frame at --time instead of timing")
    args = parser.parse_args()
    peer = Peer(args.scene, args)
    if args.output:
        peer.save(args.time, args.output)
    else:
        print(json.dumps(peer.bench(args.frames)))


if __name__ == "__main__":
    main()
