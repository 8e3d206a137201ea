//! Shared fixtures of the rendering benchmarks.

use std::sync::Arc;

use alberti::math::{Affine3, Vec3, vec2, vec3};
use alberti::model::{Material, Mesh, MeshData};
use alberti::render::{Frame, Instance, Light, LightKind};

pub const SUN: [Light; 1] = [Light {
    kind: LightKind::Directional { direction: vec3(-0.35, -0.9, -0.12) },
    color: Vec3::ONE,
    intensity: 2.4,
    attenuation: Light::INVERSE_SQUARE,
    casts_shadows: true,
}];

pub fn create_full_hd_frame() -> Frame {
    Frame::new(1920, 1080).expect("a valid size")
}

/// A sinusoidal heightfield 100 m wide, with `2 * cells_per_side²` triangles.
pub fn make_terrain(cells_per_side: u32) -> MeshData {
    let (mut data, stride) = (MeshData::default(), cells_per_side + 1);
    for (x, z) in (0..stride).flat_map(|z| (0..stride).map(move |x| (x, z))) {
        let xz = vec2(x as f32, z as f32) * 100.0 / cells_per_side as f32 - 50.0;
        data.positions.push(vec3(xz.x, libm::sinf(xz.x / 4.0) + libm::sinf(xz.y / 3.0), xz.y));
        data.normals.push(vec3(-libm::cosf(xz.x / 4.0) / 4.0, 1.0, -libm::cosf(xz.y / 3.0) / 3.0));
        data.uvs[0].push(xz / 20.0);
        if x < cells_per_side && z < cells_per_side {
            data.indices.extend([0, stride, 1, 1, stride, stride + 1].map(|offset| z * stride + x + offset));
        }
    }
    data
}

pub fn make_instance(data: &MeshData, material: Material) -> Instance {
    Instance::new(Arc::new(Mesh::new(data).expect("a valid mesh")), Arc::new(material), Affine3::IDENTITY)
}
