//! Large sRGB textures, which build their finest mipmap levels on first use.

use alberti::model::{ColorSpace, Texture};

/// Returns a deferred and a fully built texture of the same noise.
fn build_texture_pair(size: [u32; 2], channel_count: usize) -> [Texture; 2] {
    let value_count = size[0] * size[1] * channel_count as u32;
    let pixels: Vec<_> =
        (0..value_count).map(|index| (index.wrapping_mul(index).wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
    let expected = Texture::new(size, channel_count, &pixels, ColorSpace::Srgb).unwrap();
    [Texture::new_deferred(size, channel_count, pixels, ColorSpace::Srgb).unwrap(), expected]
}

#[test]
fn deferred_texture_any_size_matches_full_chain() {
    for (size, channel_count) in [([1024, 1024], 3), ([1027, 1025], 1), ([16384, 66], 2), ([70, 16383], 4)] {
        let [texture, expected] = build_texture_pair(size, channel_count);
        let (coarse_chain, expected_chain) = (texture.get_mip_chain(2), expected.get_mip_chain(0));
        let length = texture.layout.prefix_texel_count(2) * channel_count * 2;
        assert_eq!(coarse_chain.len(), length + 16, "{size:?}");
        assert!(coarse_chain[..length] == expected_chain[..length], "{size:?}");
        assert!(texture.get_mip_chain(1) == expected_chain, "{size:?}");
        assert_eq!(texture.alpha_range(), expected.alpha_range());
    }
}

#[test]
fn alpha_cutoffs_deferred_texture_match_without_building_chain() {
    let [texture, expected] = build_texture_pair([1024, 1025], 2);
    let list_entries = |texture: &Texture| {
        let table = texture.get_or_build_alpha_cutoffs();
        Vec::from_iter((0..256 * table.row_length() - 1).map(|index| table.get_entry_pair(index)[0]))
    };
    assert!(list_entries(&texture) == list_entries(&expected));
    assert!(texture.get_mip_chain(2).len() < expected.get_mip_chain(2).len() / 10);
}

#[test]
fn update_base_level_deferred_texture_matches_full_chain() {
    let mut textures = build_texture_pair([1024, 1024], 1);
    textures.iter_mut().for_each(|texture| texture.update_base_level(&vec![7; 1024 * 1024]));
    assert!(textures[0].get_mip_chain(0) == textures[1].get_mip_chain(0));
}
