//! Vertex and face colors. The header does not declare their range, so it is inferred from the values.

use rayon::prelude::*;

use super::header::{Element, ScalarType};
use super::records::{Columns, Record};
use crate::mesh_builder::color_from_normalized;
use alberti_core::math::Color;

/// The real spherical harmonic of degree 0, 1 / (2 √π).
const SH_DC_BASIS: f32 = 0.282_094_8;

/// Accumulates the unscaled colors of an element's records.
pub struct ColorAccumulator {
    /// The property indices of red, green and blue, and their type. `None` if the element has no color.
    layout: Option<([usize; 3], ScalarType)>,
    /// Whether the channels are the degree 0 spherical harmonic coefficients of a Gaussian splat (Kerbl et al., "3D
    /// Gaussian Splatting for Real-Time Radiance Field Rendering", 2023).
    is_splat: bool,
    values: Vec<[f32; 3]>,
}

impl ColorAccumulator {
    pub fn new(element: &Element) -> Self {
        let indices = element.find_scalars([
            &["red", "r", "diffuse_red"],
            &["green", "g", "diffuse_green"],
            &["blue", "b", "diffuse_blue"],
        ]);
        let splat_indices = element.find_scalars([&["f_dc_0"], &["f_dc_1"], &["f_dc_2"]]);
        Self {
            is_splat: splat_indices.is_some(),
            layout: splat_indices.or(indices).map(|indices| (indices, element.properties[indices[0]].scalar_type)),
            values: Vec::new(),
        }
    }

    /// Adds the color of `record`, if the element has colors. Returns `false` if that color is not finite.
    #[inline]
    pub fn push(&mut self, record: &Record) -> bool {
        let Some((indices, scalar_type)) = self.layout else { return true };
        let channels = indices.map(|index| record.scalars[index] as f32);
        self.values.push(decode_channels(channels, scalar_type, self.is_splat));
        channels.into_iter().all(f32::is_finite)
    }

    /// Adds the color of every record of `columns`, if the element has colors. Returns `false`, and adds none, if one is
    /// not finite.
    pub fn try_extend(&mut self, columns: &Columns) -> bool {
        let (Some((indices, scalar_type)), is_splat) = (self.layout, self.is_splat) else { return true };
        let colors = || columns.decode(indices).map(|channels| channels.map(|value| value as f32));
        let is_finite = colors().all(|channels| channels.into_iter().all(f32::is_finite));
        if is_finite {
            self.values.par_extend(colors().map(|channels| decode_channels(channels, scalar_type, is_splat)));
        }
        is_finite
    }

    /// The peak memory per record, in bytes: the doubling array of values, and the result.
    pub fn bytes_per_record(&self) -> usize {
        self.layout.map_or(0, |_| 2 * size_of::<[f32; 3]>() + size_of::<Color>())
    }

    /// Normalizes the colors by the smallest full-scale value that covers every channel: 1 (for floats only), 255 or
    /// 65,535.
    pub fn finish(self) -> Vec<Color> {
        let channels = self.values.as_flattened().iter().filter(|value| value.is_finite());
        let full_scale = match channels.fold(0.0, |max, value| value.max(max)) {
            // Floats may slightly exceed 1.
            ..2.0 if self.is_splat || self.layout.is_some_and(|(_, scalar_type)| scalar_type.is_float()) => 1.0,
            ..256.0 => 255.0,
            _ => 65535.0,
        };
        self.values
            .iter()
            .map(|color| color_from_normalized(color.map(|value| f64::from(value) / full_scale)))
            .collect()
    }
}

#[inline]
fn decode_channels(channels: [f32; 3], scalar_type: ScalarType, is_splat: bool) -> [f32; 3] {
    channels.map(|value| match scalar_type {
        _ if is_splat => (0.5 + SH_DC_BASIS * value).clamp(0.0, 1.0),
        // Exporters often declare unsigned bytes as `char` by mistake.
        ScalarType::I8 => value.rem_euclid(256.0),
        _ => value,
    })
}
