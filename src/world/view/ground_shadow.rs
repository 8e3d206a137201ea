//! A contact shadow: the soft shadow on an invisible ground plane under a model.
//!
//! An orthographic depth render from below gives the model's height above each ground texel. Low geometry occludes the
//! sky strongly over a small area, and high geometry weakly over a large one. For each of a few layers, the mask of the
//! geometry below the layer's height is blurred with a radius that grows with that height:
//!
//! ```text
//! occlusion = Σ weightᵢ · blur(height < max_heightᵢ, radiusᵢ)
//! ```

use std::fmt;
use std::sync::Arc;

use alberti_image::blur::apply_gaussian_blur;

use crate::archive::Archive;
use crate::math::{Aabb, Affine3, Quat, Vec2, Vec3, Vec4, vec2, vec3};
use crate::model::{AlphaMode, ColorSpace, Material, Mesh, MeshData, Texture, TextureBinding, WrapMode};
use crate::render::{Camera, Frame, Instance, Lens, Renderer, Settings, Shading, View};
use crate::scene::UprightBasis;

/// The width and height of the shadow texture, in texels.
const RESOLUTION: usize = 192;

/// `(max_height, blur_radius, weight)` for each layer, sorted by height. Lengths are fractions of the model scale.
const LAYERS: [(f32, f32, f32); 4] = [(0.015, 0.012, 0.28), (0.1, 0.035, 0.18), (0.55, 0.07, 0.2), (2.0, 0.14, 0.16)];

/// The margin around the model, as a fraction of the model scale. It covers the support of the widest blur.
const MARGIN: f32 = 0.45;

/// The offset of the shadow below the model, as a fraction of the model scale, so that a floor in the scene hides it
/// without z-fighting.
const DEPTH_OFFSET: f32 = 0.002;

/// The width of the band in which the shadow fades out at the image edges, as a fraction of the image's shorter side.
const EDGE_FADE_FRACTION: f32 = 0.07;

/// The strength of the shadow of glass, relative to an opaque object's. It is enough to stand the glass on the ground.
const GLASS_OPACITY: f32 = 0.3;

/// The lowest surface above a texel.
#[derive(Clone, Copy, Archive)]
struct LowestSurface {
    /// In meters above the ground, or infinite if there is none.
    height: f32,
    opacity: f32,
}

/// The contact shadow of instances that stay within an AABB.
#[derive(Clone, Archive)]
pub(in crate::world) struct GroundShadow {
    basis: UprightBasis,
    /// The minimum corner of the shadow quad, in upright space.
    origin: Vec3,
    /// The side length of the quad, in meters.
    width: f32,
    /// The smaller of the model's height and width, in meters. It scales the layers.
    model_scale: f32,
    quad: Arc<Mesh>,
    /// The sorted indices of the instances that move.
    dynamic_indices: Vec<usize>,
    /// The cached [`HeightPass::render_heights`] of all other instances.
    static_heights: Vec<LowestSurface>,
    /// Occlusion in [0, 1], row-major: columns along +X and rows along +Z.
    occlusion: Vec<f32>,
    height_pass: HeightPass,
    /// Scratch buffers for a layer's mask and for its blur.
    mask_buffers: [Vec<f32>; 2],
    /// Scratch buffer for the texture: gray and alpha.
    texels: Vec<[u8; 2]>,
}

impl GroundShadow {
    /// Computes the shadow of `instances`, of which only those at `dynamic_indices` may change later. Returns `None`
    /// if `bounds` is empty or degenerate.
    pub fn new(bounds: Aabb, basis: UprightBasis, instances: &[Instance], dynamic_indices: Vec<usize>) -> Option<Self> {
        let bounds = basis.to_upright(bounds);
        let (size, footprint) = (bounds.size(), bounds.size().x.max(bounds.size().z));
        let model_scale = size.y.min(footprint).max(0.1 * footprint);
        let width = footprint + 2.0 * MARGIN * model_scale;
        let uvs = vec![vec2(0.0, 0.0), vec2(0.0, 1.0), vec2(1.0, 1.0), vec2(1.0, 0.0)];
        let quad = MeshData {
            positions: uvs.iter().map(|uv| basis.to_world(vec3(uv.x, 0.0, uv.y))).collect(),
            uvs: [uvs, Vec::new()],
            indices: vec![0, 1, 2, 0, 2, 3],
            ..MeshData::default()
        };
        if bounds.is_empty() || !model_scale.is_normal() || !width.is_finite() {
            return None;
        }
        let origin = (bounds.center() - 0.5 * width).with_y(bounds.min.y - DEPTH_OFFSET * model_scale);
        let mut height_pass = HeightPass::new(basis, origin, width, model_scale);
        let static_instances =
            instances.iter().enumerate().filter(|(index, _)| dynamic_indices.binary_search(index).is_err());
        let static_heights = height_pass.render_heights(static_instances.map(|(_, instance)| instance)).to_vec();
        let mut shadow = Self {
            basis,
            origin,
            width,
            model_scale,
            quad: Arc::new(Mesh::new(&quad).expect("a quad is a valid mesh")),
            dynamic_indices,
            static_heights,
            occlusion: vec![0.0; RESOLUTION * RESOLUTION],
            height_pass,
            mask_buffers: Default::default(),
            texels: Vec::new(),
        };
        shadow.update_occlusion(instances);
        Some(shadow)
    }

    /// Recomputes the occlusion for the current poses of `instances`.
    pub fn update_occlusion(&mut self, instances: &[Instance]) {
        let heights = self.height_pass.render_heights(self.dynamic_indices.iter().map(|&index| &instances[index]));
        let [mask, scratch] = &mut self.mask_buffers;
        self.occlusion.fill(0.0);
        for (max_height, blur_radius, weight) in LAYERS {
            let get_opacity =
                |surface: &LowestSurface| surface.opacity * f32::from(surface.height < max_height * self.model_scale);
            mask.clear();
            mask.extend(heights.iter().zip(&self.static_heights).map(|(a, b)| get_opacity(a).max(get_opacity(b))));
            let sigma = blur_radius * self.model_scale / self.width * RESOLUTION as f32;
            apply_gaussian_blur(mask, scratch, RESOLUTION, sigma);
            self.occlusion.iter_mut().zip(&*mask).for_each(|(occlusion, coverage)| *occlusion += weight * coverage);
        }
    }

    /// Builds the textured quad that displays the shadow.
    pub fn build_instance(&mut self) -> Instance {
        self.update_texels(None);
        let texture = Texture::new([RESOLUTION as u32; 2], 2, self.texels.as_flattened(), ColorSpace::Srgb);
        let texture = Arc::new(texture.expect("the texel count matches the size"));
        let material = Material {
            base_color: Vec4::W,
            base_color_map: Some(TextureBinding {
                wrap: [WrapMode::Clamp; 2],
                mipmap_filter: None,
                ..TextureBinding::new(texture)
            }),
            alpha_mode: AlphaMode::Blend,
            unlit: true,
            ..Material::default()
        };
        let transform = Affine3::from_scale_rotation_translation(
            Vec3::splat(self.width),
            Quat::IDENTITY,
            self.basis.to_world(self.origin),
        );
        Instance { object_id: 0, ..Instance::new(self.quad.clone(), Arc::new(material), transform) }
    }

    /// Updates the texture of an instance from [`GroundShadow::build_instance`]. If `view` gives a camera and an image
    /// size, the shadow fades out before the edges of that image.
    pub fn update_instance(&mut self, instance: &mut Instance, view: Option<(Camera, [u32; 2])>) {
        if get_unique_texture(instance).is_none() {
            *instance = self.build_instance();
        }
        self.update_texels(view);
        get_unique_texture(instance)
            .expect("a new texture is not shared")
            .update_base_level(self.texels.as_flattened());
    }

    fn update_texels(&mut self, view: Option<(Camera, [u32; 2])>) {
        let edge_fade = view.map(|(camera, size)| {
            let (position, rotation) =
                (self.basis.to_upright(camera.position), self.basis.unorient_rotation(camera.rotation));
            EdgeFade::new(Camera { position, rotation, ..camera }, size)
        });
        let centers: [f32; RESOLUTION] = std::array::from_fn(|texel| (texel as f32 + 0.5) / RESOLUTION as f32);
        // Fades the outermost four texels, so that the quad has no visible border.
        let border_fades = centers.map(|center| smoothstep(center.min(1.0 - center) * 0.25 * RESOLUTION as f32 - 0.25));
        self.texels.resize(RESOLUTION * RESOLUTION, [0; 2]);
        let rows =
            self.texels.as_chunks_mut::<RESOLUTION>().0.iter_mut().zip(self.occlusion.as_chunks::<RESOLUTION>().0);
        for (row, (texels, occlusion)) in rows.enumerate() {
            let row_start = self.origin + Vec3::Z * centers[row] * self.width;
            let fades =
                edge_fade.as_ref().map_or([1.0; RESOLUTION], |fade| fade.compute_row(row_start, self.width, &centers));
            for column in 0..RESOLUTION {
                // Blending is in linear space. Squaring the transmittance approximates the sRGB transfer function.
                let transmittance =
                    1.0 - occlusion[column] * fades[column] * border_fades[column].min(border_fades[row]);
                texels[column] = [0, ((1.0 - transmittance * transmittance) * 255.0 + 0.5) as u8];
            }
        }
    }
}

/// Returns the instance's texture, or `None` if it is shared, for example with a clone of the world.
fn get_unique_texture(instance: &mut Instance) -> Option<&mut Texture> {
    Arc::get_mut(&mut Arc::get_mut(&mut instance.material)?.base_color_map.as_mut()?.texture)
}

/// The orthographic depth render from below.
#[derive(Archive)]
struct HeightPass {
    camera: Camera,
    /// The distance from the camera up to the ground plane, in meters.
    ground_depth: f32,
    /// Replaces opaque materials, so that back-face culling does not hide a model that is open at the bottom.
    two_sided_material: Arc<Material>,
    // The remaining fields are scratch buffers, and are not cloned.
    #[archive(skip)]
    casters: Vec<Instance>,
    #[archive(skip)]
    heights: Vec<LowestSurface>,
    #[archive(skip)]
    render_target: Option<Box<(Renderer, Frame)>>,
}

impl HeightPass {
    fn new(basis: UprightBasis, origin: Vec3, width: f32, model_scale: f32) -> Self {
        // In upright space the camera looks along +Y, with +X to the right and therefore +Z at the top of the image.
        let camera = Camera {
            position: basis.to_world(origin + vec3(0.5 * width, -model_scale, 0.5 * width)),
            rotation: basis.orient_rotation(Quat::from_rotation_x(std::f32::consts::FRAC_PI_2)),
            lens: Lens::Orthographic { height: width },
            near: 0.5 * model_scale,
            far: (1.0 + LAYERS[LAYERS.len() - 1].0) * model_scale,
            ..Camera::default()
        };
        let two_sided_material = Arc::new(Material { two_sided: true, ..Material::default() });
        Self {
            camera,
            ground_depth: model_scale,
            two_sided_material,
            casters: Vec::new(),
            heights: Vec::new(),
            render_target: None,
        }
    }

    /// Returns the lowest surface above each texel. A lit, blended surface counts where the depth AOV records it: at an
    /// alpha of at least 0.5.
    fn render_heights<'a>(&mut self, instances: impl Iterator<Item = &'a Instance>) -> &[LowestSurface] {
        const GLASS_ID: u32 = u32::MAX;
        self.casters.extend(instances.filter_map(|instance| {
            let create_opaque = || Instance { material: self.two_sided_material.clone(), ..instance.clone() };
            match instance.get_alpha_mode() {
                _ if !instance.material.casts_shadows => None,
                _ if instance.material.is_transmissive() && !instance.is_occluder() => {
                    Some(Instance { object_id: GLASS_ID, ..create_opaque() })
                }
                AlphaMode::Opaque => Some(create_opaque()),
                AlphaMode::Mask { .. } => Some(instance.clone()),
                AlphaMode::Blend => (!instance.material.unlit).then(|| instance.clone()),
            }
        }));
        let create_frame = || Frame::with_aovs(RESOLUTION as u32, RESOLUTION as u32).expect("the frame size is valid");
        let (renderer, frame) =
            &mut **self.render_target.get_or_insert_with(|| Box::new((Renderer::new(), create_frame())));
        let settings = Settings { shading: Shading::Unlit, ..Settings::default() };
        renderer
            .render(&View { camera: self.camera, instances: &self.casters, lights: &[], settings: &settings }, frame);
        // Release the meshes: a shared mesh would be copied the next time it is deformed.
        self.casters.clear();
        self.heights.clear();
        let rows = frame.depths().chunks(RESOLUTION).zip(frame.object_ids().chunks(RESOLUTION)).rev();
        self.heights.extend(rows.flat_map(|(depths, ids)| depths.iter().zip(ids)).map(|(depth, &id)| LowestSurface {
            height: depth - self.ground_depth,
            opacity: if id == GLASS_ID { GLASS_OPACITY } else { 1.0 },
        }));
        &self.heights
    }
}

impl Clone for HeightPass {
    fn clone(&self) -> Self {
        Self {
            two_sided_material: self.two_sided_material.clone(),
            casters: Vec::new(),
            heights: Vec::new(),
            render_target: None,
            ..*self
        }
    }
}

impl fmt::Debug for GroundShadow {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "GroundShadow(width: {})", self.width)
    }
}

/// Computes a fade factor for points from their projected distance to the image edges.
struct EdgeFade {
    camera: Camera,
    focal_length: Vec2,
    principal_point: Vec2,
    image_size: Vec2,
}

impl EdgeFade {
    fn new(camera: Camera, image_size: [u32; 2]) -> Self {
        let intrinsics = camera.intrinsics(image_size);
        let image_size = Vec2::from(image_size.map(|side| side as f32));
        Self {
            camera,
            focal_length: intrinsics.focal_length,
            principal_point: intrinsics.principal_point + 0.5,
            image_size,
        }
    }

    /// Computes the factor at `start + fraction * length * X` for each of `fractions`: 0 on or outside an image edge,
    /// rising to 1 across the fade band.
    fn compute_row(&self, start: Vec3, length: f32, fractions: &[f32; RESOLUTION]) -> [f32; RESOLUTION] {
        let [start, row_vector] =
            [start - self.camera.position, Vec3::X * length].map(|vector| self.camera.rotation.conjugate() * vector);
        let is_perspective = matches!(self.camera.lens, Lens::Perspective { .. });
        let (inverse_band_width, mut fades) =
            ((EDGE_FADE_FRACTION * self.image_size.min_element()).recip(), [0.0; RESOLUTION]);
        // The loop is branch-free so that it vectorizes.
        for (fade, &fraction) in fades.iter_mut().zip(fractions) {
            let view_point = start + row_vector * fraction;
            let depth = if is_perspective { -view_point.z } else { 1.0 };
            let pixel = self.principal_point + self.focal_length * vec2(view_point.x, -view_point.y) * depth.recip();
            let edge_distance = pixel.min(self.image_size - pixel) * inverse_band_width;
            *fade = if depth > 0.0 { smoothstep(edge_distance.x) * smoothstep(edge_distance.y) } else { 0.0 };
        }
        fades
    }
}

/// The Hermite curve `3t² - 2t³`, with `t` clamped to [0, 1].
fn smoothstep(t: f32) -> f32 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
