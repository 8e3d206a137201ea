//! [`Archive`] for textures. Levels that are deferred stay deferred.

use std::sync::OnceLock;

use alberti_core::Result;
use alberti_core::archive::{Archive, Layout, Reader, Writer};
use alberti_core::parallel::lock;

use super::{ColorSpace, Texture};
use crate::mipmaps::MipLayout;

/// The layout, the color space, the channel count and the alpha range.
type Format = (MipLayout, ColorSpace, usize, [u8; 2]);

impl Archive for Texture {
    /// Writes the deferred pixels, and then the coarse chain if there are any, or else the whole chain.
    fn write_archive(&self, writer: &mut Writer) {
        let Self {
            layout,
            color_space,
            channel_count,
            alpha_range,
            alpha_cutoffs: _,
            chain: _,
            coarse_chain,
            deferred_pixels,
        } = self;
        (*layout, *color_space, *channel_count, *alpha_range).write_archive(writer);
        let pixels = lock(deferred_pixels);
        pixels.write_archive(writer);
        let is_deferred = !pixels.is_empty();
        drop(pixels);
        // Another thread may have taken the pixels to build the chain, in which case this waits for it.
        if is_deferred { coarse_chain } else { self.get_or_build_chain() }.write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        let (layout, color_space, channel_count, alpha_range) = Format::read_archive(reader)?;
        let (pixels, levels) = <(Vec<u8>, Vec<u16>)>::read_archive(reader)?;
        let (chain, coarse_chain) =
            if pixels.is_empty() { (levels.into(), Vec::new()) } else { (OnceLock::new(), levels) };
        let (alpha_cutoffs, deferred_pixels) = (OnceLock::new(), pixels.into());
        Ok(Self {
            layout,
            color_space,
            channel_count,
            alpha_range,
            alpha_cutoffs,
            chain,
            coarse_chain,
            deferred_pixels,
        })
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Texture", &[Format::describe_layout, <(Vec<u8>, Vec<u16>)>::describe_layout]);
    }
}
