//! Builds a material once its textures are loaded.

mod extensions;

use std::sync::Arc;

use crate::math::{Affine2, Color, DVec2, Vec2, Vec3, Vec4};
use crate::model::{AlphaMode, ColorSpace, Material, Texture, TextureBinding};
use crate::scene::build::values::get_f32_or;
use crate::scene::desc::{AlphaKind, MaterialDesc, TextureSource};
use crate::scene::{DescError, MaterialTemplate, TextureFilter};

/// The base color of a material with no `color` and no base color texture.
const DEFAULT_BASE_COLOR: Color = Color::rgb(0xcc, 0xcc, 0xcc);

impl MaterialDesc {
    /// Validates the desc, and builds its material outside any scene. `load_texture` receives the key and the color space
    /// of each of [`MaterialDesc::texture_sources`].
    pub fn build_with(
        &self,
        mut load_texture: impl FnMut(&str, ColorSpace) -> crate::Result<Arc<Texture>>,
    ) -> Result<MaterialTemplate, DescError> {
        let load = |key: &str, _: &TextureSource, color_space| load_texture(key, color_space);
        self.validate()?;
        self.load_material(load, self.checker.map(|colors| generate_checker(colors.map(|color| color.0))))
    }

    /// Loads the textures of a valid desc with `load_texture`, and builds its material.
    pub(crate) fn load_material(
        &self,
        mut load_texture: impl FnMut(&str, &TextureSource, ColorSpace) -> crate::Result<Arc<Texture>>,
        checker: Option<Arc<Texture>>,
    ) -> Result<MaterialTemplate, DescError> {
        let mut textures = Vec::new();
        for (key, source, color_space) in self.texture_sources() {
            let texture = load_texture(key, source, color_space).map_err(|error| DescError::from_error(key, error))?;
            textures.push((source, color_space, texture));
        }
        let get_texture = |source: &TextureSource, color_space: ColorSpace| {
            let entry = textures.iter().find(|entry| entry.0 == source && entry.1 == color_space);
            entry.expect("every texture of the material was loaded").2.clone()
        };
        Ok(MaterialTemplate {
            material: Arc::new(self.build_material(get_texture, checker)),
            opacity: get_f32_or(self.opacity, 1.0),
            has_alpha_mode: self.alpha.is_some(),
            has_sidedness: self.two_sided.is_some(),
        })
    }

    /// `get_texture` returns the texture for each of [`MaterialDesc::texture_sources`]. `checker` is the texture with the
    /// colors of the `checker` key.
    pub(crate) fn build_material(
        &self,
        get_texture: impl Fn(&TextureSource, ColorSpace) -> Arc<Texture>,
        checker: Option<Arc<Texture>>,
    ) -> Material {
        let texture_from_uv = Affine2::from_scale(self.repeat.map_or(Vec2::ONE, DVec2::as_vec2));
        let create_binding = |texture| TextureBinding { texture_from_uv, ..TextureBinding::new(texture) };
        let bind_texture = |source: &Option<TextureSource>, color_space| {
            source.as_ref().map(|source| create_binding(get_texture(source, color_space)))
        };
        let base_color_map = bind_texture(&self.texture, ColorSpace::Srgb).or(checker.map(create_binding));

        // A factor defaults to 1 when it multiplies a texture.
        let defaults = Material::default();
        let default_color = if base_color_map.is_some() { Vec4::ONE } else { DEFAULT_BASE_COLOR.to_linear() };
        let [metallic, roughness] =
            if self.metallic_roughness_texture.is_some() { [1.0; 2] } else { [defaults.metallic, defaults.roughness] };
        let default_emissive = if self.emissive_texture.is_some() { Vec3::ONE } else { defaults.emissive };

        let mut base_color = self.color.map_or(default_color, |color| color.to_linear());
        base_color.w *= get_f32_or(self.opacity, 1.0);
        let emissive = self.emissive.map_or(default_emissive, |color| color.to_linear().truncate());
        let material = Material {
            base_color,
            base_color_map,
            metallic: get_f32_or(self.metallic, metallic),
            roughness: get_f32_or(self.roughness, roughness),
            metallic_roughness_map: bind_texture(&self.metallic_roughness_texture, ColorSpace::Linear),
            normal_map: bind_texture(&self.normal_texture, ColorSpace::Linear),
            normal_scale: get_f32_or(self.normal_scale, defaults.normal_scale),
            occlusion_map: bind_texture(&self.occlusion_texture, ColorSpace::Linear),
            emissive: emissive * get_f32_or(self.emissive_intensity, 1.0),
            emissive_map: bind_texture(&self.emissive_texture, ColorSpace::Srgb),
            alpha_mode: match self.alpha {
                Some(AlphaKind::Mask) => AlphaMode::Mask { cutoff: get_f32_or(self.cutoff, 0.5) },
                Some(AlphaKind::Blend) => AlphaMode::Blend,
                None if base_color.w < 1.0 => AlphaMode::Blend,
                Some(AlphaKind::Opaque) | None => AlphaMode::Opaque,
            },
            two_sided: self.two_sided == Some(true),
            unlit: self.unlit == Some(true),
            casts_shadows: self.casts_shadows != Some(false),
            extensions: self.has_extensions().then(|| Box::new(self.build_extensions(bind_texture))),
            ..defaults
        };
        self.filter.unwrap_or(TextureFilter::Linear).apply_to_material(material)
    }
}

/// Generates a 2 × 2 checkerboard texture with `colors[0]` at the top left.
pub(super) fn generate_checker(colors: [[u8; 4]; 2]) -> Arc<Texture> {
    /// The side of one square in texels, large enough for sharp edges under magnification.
    const SQUARE_SIZE: usize = 128;
    let row = |y| (0..2 * SQUARE_SIZE).map(move |x| colors[(x / SQUARE_SIZE + y / SQUARE_SIZE) % 2]);
    let pixels: Vec<_> = (0..2 * SQUARE_SIZE).flat_map(row).collect();
    let texture = Texture::new([2 * SQUARE_SIZE as u32; 2], 4, pixels.as_flattened(), ColorSpace::Srgb);
    Arc::new(texture.expect("the buffer length matches the texture size"))
}
