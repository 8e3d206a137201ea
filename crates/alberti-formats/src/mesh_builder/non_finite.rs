//! Repairs a mesh whose attributes contain NaN or infinity. A primitive with such a position is dropped. Any other
//! attribute is interpolated from the adjacent vertices.

use std::fmt::Display;
use std::ops::{Add, Mul};

use crate::defects::{Attribute, Defects};
use alberti_asset::MeshData;
use alberti_core::math::{Vec2, Vec3, Vec4};

/// Makes every attribute of `data` finite, and returns the defects, which are attributed to `location`.
pub fn repair_non_finite(data: &mut MeshData, location: impl Display) -> Defects {
    let mut defects = Defects::default();
    let position_count = data.positions.iter().filter(|position| !position.is_finite()).count();
    if position_count > 0 {
        defects.dropped_count = drop_non_finite_primitives(data);
    }
    let mut record = |attribute, count| defects.record(attribute, count, &location);
    record(Attribute::Position, position_count);

    let primitives = data.indices.chunks_exact(data.topology.vertices_per_primitive());
    record(Attribute::Normal, interpolate_non_finite(&mut data.normals, primitives.clone(), Vec3::ZERO));
    record(Attribute::Color, interpolate_non_finite(&mut data.colors, primitives.clone(), Vec4::ONE));
    for uvs in &mut data.uvs {
        record(Attribute::Uv, interpolate_non_finite(uvs, primitives.clone(), Vec2::ZERO));
    }
    let tangent_count = interpolate_non_finite(&mut data.tangents, primitives, Vec4::ZERO);
    record(Attribute::Tangent, tangent_count);
    if tangent_count > 0 && data.tangents.iter().any(|tangent| tangent.truncate() == Vec3::ZERO) {
        // Without the attribute, tangents are derived from the texture coordinates.
        data.tangents = Vec::new();
        data.morph_targets.iter_mut().for_each(|target| target.tangents = Vec::new());
    } else if tangent_count > 0 {
        data.tangents.iter_mut().for_each(|tangent| tangent.w = tangent.w.signum());
    }

    for target in &mut data.morph_targets {
        let deltas = [&mut target.positions, &mut target.normals, &mut target.tangents].into_iter().flatten();
        record(Attribute::MorphDelta, reset_to_default(deltas.filter(|delta| !delta.is_finite())));
        record(Attribute::MorphDelta, reset_to_default(target.colors.iter_mut().filter(|delta| !delta.is_finite())));
    }
    let weights = data.influences.iter_mut().flatten().flat_map(|influence| &mut influence.weights);
    record(Attribute::JointWeight, reset_to_default(weights.filter(|weight| !weight.is_finite())));
    defects
}

/// Drops the primitives that have a non-finite position, and returns their count.
fn drop_non_finite_primitives(data: &mut MeshData) -> u64 {
    let (index_count, primitive_size) = (data.indices.len(), data.topology.vertices_per_primitive());
    let is_finite = |primitive: &&[u32]| primitive.iter().all(|&vertex| data.positions[vertex as usize].is_finite());
    data.indices = data.indices.chunks(primitive_size).filter(is_finite).flatten().copied().collect();
    // A referenced position does not enlarge the bounds.
    let substitute = data.indices.first().map_or_default(|&vertex| data.positions[vertex as usize]);
    data.positions.iter_mut().filter(|position| !position.is_finite()).for_each(|position| *position = substitute);
    ((index_count - data.indices.len()) / primitive_size) as u64
}

/// Replaces each non-finite value with the mean of the finite ones in the primitives that use it, or with `fallback` if
/// there are none. Returns the number of replaced values.
pub(super) fn interpolate_non_finite<'a, T>(
    values: &mut [T],
    primitives: impl Iterator<Item = &'a [u32]>,
    fallback: T,
) -> usize
where
    T: bytemuck::Pod + Add<Output = T> + Mul<f32, Output = T>,
{
    let is_finite = |value: &T| bytemuck::cast_slice(std::slice::from_ref(value)).iter().copied().all(f32::is_finite);
    if values.iter().all(is_finite) {
        return 0;
    }
    // The number of samples in each running mean, or `None` for a finite value.
    let mut sample_counts: Vec<Option<u32>> = values.iter().map(|value| (!is_finite(value)).then_some(0)).collect();
    values.iter_mut().filter(|value| !is_finite(value)).for_each(|value| *value = fallback);
    for primitive in primitives {
        let vertices = primitive.iter().map(|&vertex| vertex as usize);
        for (target, source) in vertices.clone().flat_map(|target| vertices.clone().map(move |source| (target, source)))
        {
            if let (Some(sample_count), None) = (sample_counts[target], sample_counts[source]) {
                let weight = ((sample_count + 1) as f32).recip();
                values[target] = values[target] * (1.0 - weight) + values[source] * weight;
                sample_counts[target] = Some(sample_count + 1);
            }
        }
    }
    sample_counts.iter().flatten().count()
}

/// Sets `values` to their default, and returns their count.
fn reset_to_default<'a, T: Default + 'a>(values: impl Iterator<Item = &'a mut T>) -> usize {
    values.map(std::mem::take).fold(0, |count, _| count + 1)
}
