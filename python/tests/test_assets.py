import pickle

import numpy as np
import pytest
import trimesh
from PIL import Image

import alberti

VERTICES = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], np.float32)
FACES = [[0, 1, 2], [0, 2, 3]]
TEXELS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [90, 140, 200]]], np.uint8)
CAMERA = alberti.Camera(8, 8, orthographic_height=2, position=(0, 0, 5), look_at=(0, 0, 0))


def render_unlit(mesh, **object_keys):
    world = alberti.World()
    world.add_object(mesh, **object_keys)
    renderer = alberti.Renderer(shading="unlit", filter="nearest", antialias="off")
    return renderer.render(world, CAMERA, ("rgb", "ids", "normals"))


def test_texture_has_top_left_origin_from_every_source(tmp_path):
    Image.fromarray(TEXELS).save(tmp_path / "texture.png")
    mesh = alberti.Mesh(VERTICES, FACES, uvs=[[0, 1], [1, 1], [1, 0], [0, 0]])
    strided = np.asfortranarray(TEXELS)
    for image in [
        TEXELS,
        strided,
        alberti.Texture(TEXELS),
        Image.fromarray(TEXELS).quantize(),
        tmp_path / "texture.png",
    ]:
        frame = render_unlit(mesh, material=alberti.Material(base_color_texture=image))
        assert np.array_equal(frame.rgb[2::4, 2::4], TEXELS)


def test_vertex_colors_are_srgb_bytes_or_linear_floats():
    for colors in [np.full((4, 3), 188, np.uint8), np.full((4, 4), (0.503, 0.503, 0.503, 1))]:
        assert render_unlit(alberti.Mesh(VERTICES, FACES, colors=colors)).rgb[4, 4].tolist() == [188] * 3


def test_normals_are_given_or_smoothed():
    tilted = alberti.Mesh(VERTICES, FACES, normals=[[0.6, 0, 0.8]] * 4)
    np.testing.assert_allclose(render_unlit(tilted).normals[4, 4], (0.6, 0, 0.8), atol=1e-3)
    sphere = trimesh.creation.icosphere(2)
    normals = render_unlit(alberti.Mesh(sphere.vertices, sphere.faces)).normals
    np.testing.assert_allclose(normals[2, 5, :2], (0.375, 0.375), atol=0.02)


def test_deformed_mesh_renders_like_a_new_mesh():
    sphere, generator = trimesh.creation.icosphere(3), np.random.default_rng(0)
    uvs, material = generator.random((len(sphere.vertices), 2)), alberti.Material(base_color_texture=TEXELS)
    deformable = pickle.loads(pickle.dumps(alberti.DeformableMesh(sphere.vertices, sphere.faces, uvs=uvs)))
    for scale in generator.uniform(0.5, 1.2, (3, 3)):
        vertices, normals = sphere.vertices * scale + 0.2, sphere.vertices / scale
        actual = render_unlit(deformable.deform(vertices, normals), material=material)
        expected = render_unlit(alberti.Mesh(vertices, sphere.faces, normals=normals, uvs=uvs), material=material)
        assert expected.ids.any()
        assert np.array_equal(actual.ids, expected.ids)
        np.testing.assert_allclose(actual.rgb, expected.rgb, atol=1)
        np.testing.assert_allclose(actual.normals, expected.normals, atol=0.01)


def test_deformed_mesh_without_normals_is_flat_shaded():
    tilted = alberti.DeformableMesh(VERTICES, FACES).deform(VERTICES @ [[1, 0, -0.75], [0, 1, 0], [0, 0, 1]])
    np.testing.assert_allclose(render_unlit(tilted).normals[4, 4], (0.6, 0, 0.8), atol=1e-3)


def test_lines_and_points_are_drawn():
    assert render_unlit(alberti.Mesh(VERTICES, [[0, 2]])).ids[[3, 0], [4, 0]].tolist() == [1, 0]
    assert render_unlit(alberti.Mesh([[0.125, 0.125, 0]])).ids[[3, 7], [4, 0]].tolist() == [1, 0]


def test_trimesh_objects_keep_colors_and_textures():
    colored = trimesh.Trimesh(VERTICES, FACES, vertex_colors=[200, 100, 50, 255])
    assert render_unlit(colored).rgb[4, 4].tolist() == [200, 100, 50]
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(TEXELS))
    visual = trimesh.visual.TextureVisuals(uv=(VERTICES[:, :2] + 1) / 2, material=material)
    textured = trimesh.Trimesh(VERTICES, FACES, visual=visual)
    for geometry in [textured, trimesh.Scene(textured)]:
        assert np.array_equal(render_unlit(alberti.Mesh.from_trimesh(geometry)).rgb[2::4, 2::4], TEXELS)


def test_loaded_mesh_is_rotated_to_world_up_axis(tmp_path):
    trimesh.creation.box((0.5, 1.5, 0.5)).export(tmp_path / "box.stl")
    mesh = alberti.Mesh.load(tmp_path / "box.stl")
    assert mesh.triangle_count == 12
    np.testing.assert_allclose(mesh.bounds, [[-0.25, -0.75, -0.25], [0.25, 0.75, 0.25]])
    assert render_unlit(mesh).ids.sum() == 2 * 2
    assert render_unlit(alberti.Mesh.load(tmp_path / "box.stl", up_axis="y")).ids.sum() == 2 * 6


def test_damaged_and_missing_files_raise_specific_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing.obj"):
        alberti.Mesh.load(tmp_path / "missing.obj")
    (tmp_path / "damaged.obj").write_text("v 0 0 0\nf 1 2 3\n")
    with pytest.raises(alberti.FormatError, match="damaged.obj"):
        alberti.World.load(tmp_path / "damaged.obj")
    (tmp_path / "partial.obj").write_text("mtllib absent.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with pytest.warns(alberti.AssetWarning, match="absent.mtl"):
        alberti.Mesh.load(tmp_path / "partial.obj")


def test_material_keeps_linear_color_exactly():
    material = alberti.Material(base_color=(0.001, 0.5, 1, 0.5), opacity=0.5, clearcoat=1, sheen_color="red")
    assert material.base_color == pytest.approx((0.001, 0.5, 1, 0.25), rel=0.005)
    assert material.base_color[0] == np.float32(0.001)


@pytest.mark.parametrize(("two_sided", "is_visible"), [(None, True), (False, False)])
def test_material_overrides_sidedness_only_if_explicit(two_sided, is_visible):
    reversed_mesh = alberti.Mesh(VERTICES, np.fliplr(FACES))
    assert render_unlit(reversed_mesh, material=alberti.Material(two_sided=two_sided)).ids.any() == is_visible
