//! The inputs of the renderer: a camera, instances, lights and settings.

use std::sync::Arc;

use crate::camera::Camera;
use crate::settings::Settings;
use alberti_asset::{AlphaMode, ExtensionMap, Light, Material, Mesh, Topology};
use alberti_core::archive::Archive;
use alberti_core::math::Affine3;

/// The least alpha at which a blended surface counts as opaque. Exporters and lossy images round 1 down.
pub(crate) const MIN_OPAQUE_ALPHA: f32 = 0.99;

/// Everything that determines the pixels of a frame: the state of a world at one time, and a camera.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The pose and projection to render from.
    pub camera: Camera,
    /// The geometry to draw.
    pub instances: &'a [Instance],
    /// The directional, point and spot lights, in world space.
    pub lights: &'a [Light],
    /// The shading model, background and effects.
    pub settings: &'a Settings,
}

/// A mesh with a material and a transform. Any number of instances can share a mesh or a material.
#[derive(Clone, Debug, Archive)]
pub struct Instance {
    /// The geometry, in object space.
    pub mesh: Arc<Mesh>,
    /// The material of the whole mesh.
    pub material: Arc<Material>,
    /// The transform from object space to world space. Under a mirroring transform, front faces remain front faces.
    pub world_from_object: Affine3,
    /// The id written to the object id output (AOV) for pixels that show this instance. Zero marks
    /// helper geometry, such as a ground shadow, which gets no wireframe.
    pub object_id: u32,
    /// The id written to the class id output, such as a semantic label. The background has 0.
    pub class_id: u32,
}

impl Instance {
    /// Creates an instance with object id 1 and class id 0.
    pub fn new(mesh: Arc<Mesh>, material: Arc<Material>, world_from_object: Affine3) -> Self {
        Self { mesh, material, world_from_object, object_id: 1, class_id: 0 }
    }

    /// Returns whether wireframe modes draw the edges of this instance.
    pub(crate) fn supports_wireframe(&self) -> bool {
        self.object_id != 0 && self.mesh.topology() == Topology::Triangles
    }

    /// Returns the material's alpha mode, except that blending with an alpha of 1 everywhere is opaque.
    pub fn get_alpha_mode(&self) -> AlphaMode {
        match self.material.alpha_mode {
            AlphaMode::Blend if self.compute_alpha_range()[0] >= 1.0 => AlphaMode::Opaque,
            alpha_mode => alpha_mode,
        }
    }

    /// Returns bounds of the alpha of the base color.
    fn compute_alpha_range(&self) -> [f32; 2] {
        let texture_range = self.material.base_color_map.as_ref().map_or([1.0; 2], |map| map.texture.alpha_range());
        [0, 1].map(|index| self.material.base_color.w * texture_range[index] * self.mesh.alpha_range[index])
    }

    /// Returns whether some triangle of the instance blocks light, so that it casts shadows and occludes ambient light.
    /// Glass does not, nor does a blended surface that is translucent everywhere, or is unlit, as particles are.
    pub fn is_occluder(&self) -> bool {
        let material = &*self.material;
        let is_glass = material.extensions.as_ref().is_some_and(|extensions| {
            let metallic = if material.metallic_roughness_map.is_some() { 0.0 } else { material.metallic };
            extensions.transmission * (1.0 - metallic) >= 0.5 && extensions[ExtensionMap::Transmission].is_none()
        });
        let is_translucent = self.get_alpha_mode() == AlphaMode::Blend
            && (material.unlit || self.compute_alpha_range()[1] < MIN_OPAQUE_ALPHA);
        material.casts_shadows
            && !is_glass
            && !is_translucent
            && self.mesh.topology() == Topology::Triangles
            && self.mesh.primitive_count() > 0
    }
}
