//! Range checks of a material that code has built.

use alberti_core::Invalid;

use crate::{AlphaMode, Material};

impl Material {
    /// Checks that every factor is finite and in its range, and that every texture binding is valid.
    pub fn validate(&self) -> Result<(), Invalid> {
        let check_all = |values: &[f32], max: f32, field| {
            values.iter().try_for_each(|&value| Invalid::check_range(value, 0.0..=max, field))
        };
        let check_finite = |value: f32, field| Invalid::check_range(value, f32::MIN..=f32::MAX, field);
        check_all(&self.base_color.to_array(), f32::MAX, "base_color")?;
        check_all(&self.emissive.to_array(), f32::MAX, "emissive")?;
        check_all(&[self.metallic], 1.0, "metallic")?;
        check_all(&[self.roughness], 1.0, "roughness")?;
        check_all(&[self.occlusion_strength], 1.0, "occlusion_strength")?;
        check_finite(self.normal_scale, "normal_scale")?;
        if let AlphaMode::Mask { cutoff } = self.alpha_mode {
            check_finite(cutoff, "cutoff")?;
        }
        for binding in self.texture_bindings() {
            Invalid::check(binding.uv_set < 2, "uv_set", format_args!("must be 0 or 1, got {}", binding.uv_set))?;
            Invalid::check(binding.texture_from_uv.is_finite(), "texture_from_uv", "must be finite")?;
        }
        let Some(lobes) = self.extensions.as_deref() else { return Ok(()) };
        macro_rules! check_scalars {
            ($max:expr => $($field:ident),+) => { $(check_all(&[lobes.$field], $max, stringify!($field))?;)+ };
        }
        check_scalars!(1.0 => specular, transmission, diffuse_transmission, clearcoat, clearcoat_roughness);
        check_scalars!(1.0 => sheen_roughness, iridescence, anisotropy);
        check_scalars!(f32::MAX => ior, thickness, dispersion, iridescence_ior);
        check_scalars!(f32::INFINITY => attenuation_distance);
        for (color, field) in [
            (lobes.specular_color, "specular_color"),
            (lobes.attenuation_color, "attenuation_color"),
            (lobes.diffuse_transmission_color, "diffuse_transmission_color"),
            (lobes.sheen_color, "sheen_color"),
        ] {
            check_all(&color.to_array(), f32::MAX, field)?;
        }
        check_all(&lobes.iridescence_thickness, f32::MAX, "iridescence_thickness")?;
        check_finite(lobes.clearcoat_normal_scale, "clearcoat_normal_scale")?;
        check_finite(lobes.anisotropy_rotation, "anisotropy_rotation")
    }
}
