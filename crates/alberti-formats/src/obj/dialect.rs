//! Identifies the exporter of an MTL file from its header, because Blender gives several statements its own meaning.
//!
//! Blender's conventions are those of `io_scene_obj/export_obj.py` and, from version 3.1, `obj_export_mtl.cc`.

/// A major and a minor version number.
pub type BlenderVersion = [u32; 2];

/// The first version that exports the Principled BSDF.
const PRINCIPLED_VERSION: BlenderVersion = [2, 80];
/// The first version that writes a roughness of 0 as `Ns 1000` instead of `Ns 900`.
const FULL_SHININESS_VERSION: BlenderVersion = [3, 1];
/// The first version in which the IOR input sets the reflectance of an opaque surface.
const IOR_REFLECTANCE_VERSION: BlenderVersion = [4, 0];

/// The conventions that an MTL file follows.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    /// Phong materials with sRGB colors, which textures multiply.
    #[default]
    Standard,
    /// Blender 2.5 to 2.79: Phong materials with linear colors, which textures replace.
    BlenderPhong,
    /// The inputs of Blender's Principled BSDF, which textures replace. Colors are linear, and `Ns` is
    /// `max_shininess` · (1 − roughness)². If `uses_ior`, `Ni` sets the reflectance.
    BlenderPrincipled { max_shininess: f32, uses_ior: bool },
}

impl Dialect {
    /// Detects the dialect of `mtl_text`. Blender's Python exporter writes its version only in the OBJ file, which
    /// gives `obj_version`.
    pub fn detect(mtl_text: &str, obj_version: Option<BlenderVersion>) -> Self {
        if !find_blender_comments(mtl_text)
            .any(|comment| comment.contains("MTL File") || parse_version(comment).is_some())
        {
            return Self::Standard;
        }
        match find_blender_version(mtl_text).or(obj_version) {
            Some(version) if version < PRINCIPLED_VERSION => Self::BlenderPhong,
            Some(version) if version < FULL_SHININESS_VERSION => {
                Self::BlenderPrincipled { max_shininess: 900.0, uses_ior: false }
            }
            version => {
                Self::BlenderPrincipled { max_shininess: 1000.0, uses_ior: version >= Some(IOR_REFLECTANCE_VERSION) }
            }
        }
    }

    pub fn is_principled(self) -> bool {
        matches!(self, Self::BlenderPrincipled { .. })
    }
}

/// Returns the version in a header such as `# Blender 4.2.0` or `# Blender v2.79 (sub 0) OBJ File: ''`.
pub fn find_blender_version(text: &str) -> Option<BlenderVersion> {
    find_blender_comments(text).find_map(parse_version)
}

/// Returns the text after `# Blender ` in each such comment that precedes the first statement.
fn find_blender_comments(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    let comments = lines.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix('#'));
    comments.filter_map(|comment| {
        Some(comment.trim_start().strip_prefix("Blender")?.strip_prefix([' ', '\t'])?.trim_start())
    })
}

fn parse_version(comment: &str) -> Option<BlenderVersion> {
    let mut numbers = comment.split_whitespace().next()?.trim_start_matches('v').split('.');
    Some([numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?])
}
