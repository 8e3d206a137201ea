//! The constant inputs of shading: the lighting of a view, and the shading state of an instance.

use super::color_tile::Background;
use super::interpolate::InterpolationInputs;
use super::lights::ViewLight;
use super::water::ViewWater;
use crate::backdrop::Backdrop;
use crate::instance_setup::InstanceViewData;
use crate::pass::Tile;
use crate::settings::{Settings, Shading, Wireframe};
use crate::shadow::ViewShadows;
use crate::ssao::{Ssao, SsaoGrid};
use crate::varyings::{AttributeMask, BARYCENTRIC_SET, VectorSource};
use crate::view_transform::ViewTransform;
use alberti_asset::{AlphaMode, ExtensionMap, Material, MaterialExtensions, Mesh, TextureBinding, Topology};
use alberti_core::math::{Mat3, Vec3, Vec4};

/// Ratio of the frame height to the half width of a wireframe edge: edges are 1 pixel wide at 1080p.
const FRAME_HEIGHT_PER_WIRE_HALF_WIDTH: f32 = 2160.0;
/// Minimum half width of a wireframe edge, in pixels.
const MIN_WIRE_HALF_WIDTH: f32 = 0.5;

/// The lights, shadows and effects of a view, in camera space.
pub struct Lighting<'a> {
    pub settings: &'a Settings,
    pub lights: &'a [ViewLight],
    pub shadows: ViewShadows<'a>,
    pub ssao: Option<(&'a Ssao, SsaoGrid)>,
    pub background: Background,
    /// What transmissive surfaces refract, once it has been drawn.
    pub backdrop: Option<&'a Backdrop>,
    pub(super) is_perspective: bool,
    /// Rotates camera-space directions into environment space.
    pub(super) environment_from_camera: Mat3,
    /// The linear color of the fog, its start distance in camera-space units, and `1 / (end - start)`.
    pub(super) fog: Option<(Vec3, f32, f32)>,
    /// The water around the camera.
    pub(super) water: Option<ViewWater>,
    /// The linear RGBA color of wireframe edges, and their half width in pixels.
    pub(super) wireframe_style: (Vec4, f32),
}

impl<'a> Lighting<'a> {
    pub fn new(
        settings: &'a Settings,
        view_transform: &ViewTransform,
        lights: &'a [ViewLight],
        shadows: ViewShadows<'a>,
        ssao: Option<(&'a Ssao, SsaoGrid)>,
    ) -> Self {
        let world_from_environment =
            settings.environment_light.as_ref().map_or(Mat3::IDENTITY, |light| Mat3::from_quat(light.rotation));
        let units_per_meter = view_transform.units_per_meter;
        Self {
            settings,
            lights,
            shadows,
            ssao,
            background: Background::new(settings),
            backdrop: None,
            is_perspective: view_transform.is_perspective,
            environment_from_camera: (view_transform.view_rotation * world_from_environment).transpose(),
            fog: settings.fog.map(|fog| {
                (
                    fog.color.to_linear().truncate(),
                    fog.start * units_per_meter,
                    ((fog.end - fog.start) * units_per_meter).recip(),
                )
            }),
            water: ViewWater::find_at_camera(&settings.water_volumes, view_transform),
            wireframe_style: (
                settings.wireframe_color.to_linear(),
                (view_transform.size[1] as f32 / FRAME_HEIGHT_PER_WIRE_HALF_WIDTH).max(MIN_WIRE_HALF_WIDTH),
            ),
        }
    }
}

/// The indices of a material's texture maps in [`ShadingState::maps`].
pub const BASE_COLOR: usize = 0;
pub const NORMAL: usize = 1;
pub const METALLIC_ROUGHNESS: usize = 2;
pub const OCCLUSION: usize = 3;
pub const EMISSIVE: usize = 4;
pub const MAP_COUNT: usize = 5;

/// The material, texture maps and attributes with which one instance is shaded in one tile.
pub struct ShadingState<'a> {
    pub(super) tile: &'a Tile<'a>,
    pub(super) interpolation: InterpolationInputs<'a>,
    pub(super) material: &'a Material,
    pub(super) view_data: &'a InstanceViewData,
    /// The material's extensions, if it is shaded with them.
    pub(super) extensions: Option<&'a MaterialExtensions>,
    /// The backdrop, if the material is transmissive.
    pub(super) backdrop: Option<&'a Backdrop>,
    /// The texture maps to sample, each with the index of its set of texture coordinates.
    pub(super) maps: [Option<(&'a TextureBinding, usize)>; MAP_COUNT],
    /// `None` if only alpha is needed.
    pub(super) lighting: Option<&'a Lighting<'a>>,
    pub(super) is_pbr: bool,
    /// Whether the material's emission is added. Unlike lighting, it needs no normals.
    pub(super) is_emissive: bool,
    /// Whether the base color is the only term that needs every pixel, if the light is linear.
    pub(super) allows_fusion: bool,
    pub(super) wireframe: Wireframe,
    pub(super) alpha_mode: AlphaMode,
}

impl<'a> ShadingState<'a> {
    /// `has_local_lights` tells whether a point or spot light may reach the tile.
    pub(super) fn new(
        tile: &'a Tile,
        instance_index: u32,
        lighting: Option<&'a Lighting>,
        has_local_lights: bool,
    ) -> Self {
        let (instance, view_data) = tile.pass.instance(instance_index);
        let (mesh, material) = (&*instance.mesh, &*instance.material);
        let wireframe_lighting = lighting.filter(|_| instance.supports_wireframe());
        let wireframe = wireframe_lighting.map_or(Wireframe::Off, |lighting| lighting.settings.wireframe);
        let surface_lighting = lighting.filter(|_| !material.unlit && wireframe != Wireframe::Only);
        let shading = surface_lighting.map_or(Shading::Unlit, |lighting| lighting.settings.shading);
        let normal = get_normal_source(mesh, shading);
        let is_pbr = normal.is_some() && shading == Shading::Pbr;
        let is_emissive = shading == Shading::Pbr && material.emissive != Vec3::ZERO;

        let Material { base_color_map, normal_map, metallic_roughness_map, occlusion_map, emissive_map, .. } = material;
        let mut maps = [base_color_map, normal_map, metallic_roughness_map, occlusion_map, emissive_map]
            .map(|map| bind_map(mesh, map));
        let used_map_count = if wireframe == Wireframe::Only {
            0
        } else if is_pbr {
            MAP_COUNT
        } else {
            1
        };
        maps[used_map_count..if is_emissive { EMISSIVE.max(used_map_count) } else { MAP_COUNT }].fill(None);
        maps[NORMAL] = maps[NORMAL].filter(|_| mesh.topology() == Topology::Triangles);

        let mut attributes =
            AttributeMask { normal, vertex_color: !mesh.colors.is_empty(), ..AttributeMask::default() };
        maps.iter().flatten().for_each(|&(_, uv_set)| attributes.uvs[uv_set] = true);
        attributes.uvs[BARYCENTRIC_SET] = wireframe != Wireframe::Off;
        let extensions = material.extensions.as_deref().filter(|_| is_pbr);
        let mut tangent_uv_set = maps[NORMAL].map(|(_, uv_set)| uv_set);
        if let Some(extensions) = extensions {
            let get_uv_set = |map: ExtensionMap| bind_map(mesh, &extensions[map]).map(|(_, uv_set)| uv_set);
            ExtensionMap::ALL.into_iter().filter_map(get_uv_set).for_each(|uv_set| attributes.uvs[uv_set] = true);
            tangent_uv_set = (tangent_uv_set.or(get_uv_set(ExtensionMap::ClearcoatNormal)))
                .or(get_uv_set(ExtensionMap::Anisotropy))
                .or((extensions.anisotropy > 0.0).then_some(0));
        }
        let tangent_source = if mesh.tangents.is_empty() { VectorSource::Face } else { VectorSource::Vertex };
        attributes.tangent = tangent_uv_set.map(|uv_set| (tangent_source, uv_set));
        attributes.position = lighting.is_some_and(|Lighting { settings, ssao, fog, water, .. }| {
            let needs_position = is_pbr || settings.shadows || ssao.is_some() || has_local_lights;
            fog.is_some() || water.is_some() || normal.is_some() && needs_position
        });
        let allows_fusion = !is_emissive
            && extensions.is_none()
            && maps[BASE_COLOR].is_none_or(|(map, _)| map.texture.bytes_per_channel() == 2)
            && maps[BASE_COLOR + 1..].iter().all(Option::is_none);
        Self {
            allows_fusion,
            tile,
            interpolation: InterpolationInputs::new(tile, instance_index, attributes),
            material,
            view_data,
            extensions,
            backdrop: lighting.filter(|_| is_pbr && view_data.is_transmissive).and_then(|lighting| lighting.backdrop),
            maps,
            lighting,
            is_pbr,
            is_emissive,
            wireframe,
            alpha_mode: view_data.alpha_mode,
        }
    }

    /// Returns whether the mesh consists of lines or points, which are never shaded as uniform blocks.
    pub fn is_lines_or_points(&self) -> bool {
        self.interpolation.mesh.topology() != Topology::Triangles
    }

    /// The lighting, or `None` if the surface is unlit.
    pub(super) fn effective_lighting(&self) -> Option<&'a Lighting<'a>> {
        self.lighting.filter(|_| self.interpolation.attributes.normal.is_some())
    }
}

/// Pairs `map` with the index of the set of texture coordinates that it samples on `mesh`.
pub fn bind_map<'a>(mesh: &Mesh, map: &'a Option<TextureBinding>) -> Option<(&'a TextureBinding, usize)> {
    map.as_ref().map(|map| (map, usize::from(map.uv_set == 1 && !mesh.second_uv.is_empty())))
}

/// Returns the source of the normals of `mesh` under `shading`, or `None` if it is unlit.
pub fn get_normal_source(mesh: &Mesh, shading: Shading) -> Option<VectorSource> {
    match shading {
        Shading::Unlit => None,
        _ if mesh.topology() != Topology::Triangles => mesh.has_normals.then_some(VectorSource::Vertex),
        Shading::Lambert | Shading::Pbr if mesh.has_normals => Some(VectorSource::Vertex),
        _ => Some(VectorSource::Face),
    }
}
