//! Small views built in code, and reference computations in `f64` of their expected pixels.

use std::sync::Arc;

use alberti::math::{Affine3, Color, DVec3, Vec2, Vec3, Vec4, dvec3, vec2, vec3};
use alberti::model::{ColorSpace, Material, Mesh, MeshData, Texture, TextureBinding};
use alberti::render::{Camera, Frame, Instance, Lens, Light, LightKind, Renderer, Settings, Shading, Stats, View};

/// The owned contents of a [`View`], and a frame size.
pub struct RenderFixture {
    pub camera: Camera,
    pub instances: Vec<Instance>,
    pub lights: Vec<Light>,
    pub settings: Settings,
    pub size: [u32; 2],
}

impl RenderFixture {
    /// Creates an unlit view with a transparent background, and a perspective camera at the origin that faces -Z.
    pub fn new(width: u32, height: u32) -> Self {
        let settings =
            Settings { shading: Shading::Unlit, background: Color::NONE, ambient: 0.0, ..Settings::default() };
        let camera = Camera::looking_at(Vec3::ZERO, Vec3::NEG_Z);
        Self { camera, instances: Vec::new(), lights: Vec::new(), settings, size: [width, height] }
    }

    /// Like [`RenderFixture::new`], with an orthographic camera on +Z. The frame's height spans y in [-1, 1].
    pub fn new_orthographic(width: u32, height: u32) -> Self {
        let camera =
            Camera { lens: Lens::Orthographic { height: 2.0 }, ..Camera::looking_at(Vec3::Z * 5.0, Vec3::ZERO) };
        Self { camera, ..Self::new(width, height) }
    }

    pub fn add_instance(&mut self, mesh_data: &MeshData, material: Material) -> &mut Instance {
        let mesh = Arc::new(Mesh::new(mesh_data).unwrap());
        self.instances.push(Instance::new(mesh, Arc::new(material), Affine3::IDENTITY));
        self.instances.last_mut().unwrap()
    }

    pub fn as_view(&self) -> View<'_> {
        View { camera: self.camera, instances: &self.instances, lights: &self.lights, settings: &self.settings }
    }

    pub fn render_frame(&self) -> Frame {
        self.render_frame_with(&mut Renderer::new()).0
    }

    pub fn render_frame_with(&self, renderer: &mut Renderer) -> (Frame, Stats) {
        let mut frame = Frame::new(self.size[0], self.size[1]).unwrap();
        let stats = renderer.render(&self.as_view(), &mut frame);
        (frame, stats)
    }

    /// Iterates over the `(x, y)` of every pixel in row-major order.
    pub fn iter_pixel_coordinates(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let [width, height] = self.size;
        (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)))
    }

    /// Returns the view ray through the image position (`x`, `y`), in pixels from the top left corner.
    pub fn compute_view_ray(&self, x: f64, y: f64) -> ViewRay {
        let [width, height] = self.size.map(f64::from);
        let image_point = dvec3(x - width / 2.0, height / 2.0 - y, 0.0) / height;
        let (position, rotation) = (self.camera.position.as_dvec3(), self.camera.rotation.as_dquat());
        match self.camera.lens {
            Lens::Orthographic { height } => ViewRay {
                origin: position + rotation * image_point * f64::from(height),
                direction: rotation * DVec3::NEG_Z,
            },
            Lens::Perspective { fov } => ViewRay {
                origin: position,
                direction: rotation * (image_point * 2.0 * libm::tan(f64::from(fov) / 2.0) - DVec3::Z),
            },
        }
    }

    /// Returns the view ray through the center of pixel (`x`, `y`).
    pub fn compute_pixel_ray(&self, x: u32, y: u32) -> ViewRay {
        self.compute_view_ray(f64::from(x) + 0.5, f64::from(y) + 0.5)
    }
}

/// A ray in world space. `direction` advances 1 m along the camera's axis, so the ray parameter is the view depth.
#[derive(Clone, Copy)]
pub struct ViewRay {
    pub origin: DVec3,
    pub direction: DVec3,
}

impl ViewRay {
    /// Returns the view depth and the barycentric coordinates of the intersection with the plane of a triangle.
    pub fn intersect_triangle_plane(self, vertices: [Vec3; 3]) -> (f64, DVec3) {
        let [a, b, c] = vertices.map(|vertex| vertex.as_dvec3() - self.origin);
        let weights = DVec3::from([b.cross(c), c.cross(a), a.cross(b)].map(|normal| normal.dot(self.direction)));
        (a.dot(b.cross(c)) / weights.element_sum(), weights / weights.element_sum())
    }
}

/// Creates a mesh with one triangle for every three `positions`.
pub fn create_triangles(positions: &[Vec3]) -> MeshData {
    MeshData { positions: positions.to_vec(), indices: (0..positions.len() as u32).collect(), ..MeshData::default() }
}

/// Creates a square that faces +Z and spans ±`half_size` in x and y. UV (0, 0) is at its top left vertex.
pub fn create_quad(half_size: f32, z: f32) -> MeshData {
    let uvs = [vec2(0.0, 0.0), vec2(0.0, 1.0), vec2(1.0, 1.0), vec2(1.0, 0.0)];
    let position_from_uv = |uv: Vec2| vec3((2.0 * uv.x - 1.0) * half_size, (1.0 - 2.0 * uv.y) * half_size, z);
    MeshData {
        positions: uvs.map(position_from_uv).to_vec(),
        uvs: [uvs.to_vec(), Vec::new()],
        indices: vec![0, 1, 2, 0, 2, 3],
        ..MeshData::default()
    }
}

/// Creates a two-sided material with a linear `base_color`.
pub fn create_material(base_color: Vec4) -> Material {
    Material { base_color, two_sided: true, ..Material::default() }
}

/// Creates an 8-bit sRGB texture with the default sampler.
pub fn create_srgb_texture(size: [u32; 2], channel_count: usize, texels: &[u8]) -> TextureBinding {
    TextureBinding::new(Arc::new(Texture::new(size, channel_count, texels, ColorSpace::Srgb).unwrap()))
}

/// Creates a white directional light that casts shadows.
pub fn create_directional_light(direction: Vec3, intensity: f32) -> Light {
    Light {
        kind: LightKind::Directional { direction },
        color: Vec3::ONE,
        intensity,
        attenuation: Light::INVERSE_SQUARE,
        casts_shadows: true,
    }
}

/// Converts a linear value to sRGB in [0, 255], without rounding.
fn encode_srgb(linear: f64) -> f64 {
    255.0 * if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * libm::pow(linear.min(1.0), 1.0 / 2.4) - 0.055 }
}

/// Asserts that each color channel of the sRGB `pixel` is within `tolerance` 8-bit levels of `expected_linear`.
#[track_caller]
pub fn assert_color_near(pixel: [u8; 4], expected_linear: DVec3, tolerance: f64) {
    let expected = expected_linear.to_array().map(encode_srgb);
    let is_near =
        pixel.iter().zip(expected).all(|(&actual, expected)| (f64::from(actual) - expected).abs() <= tolerance);
    assert!(is_near, "expected {expected:?} ± {tolerance}, got {pixel:?}");
}
