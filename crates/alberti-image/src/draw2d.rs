//! Anti-aliased 2D drawing, over a rendered frame or on a cleared one.
//!
//! Positions are in pixels from the top left, with +Y down, so the center of the first pixel is (0.5, 0.5). Coverage is
//! computed analytically. Colors are blended in sRGB space, as in a browser. Drawing is clipped to the frame.

use std::ops::{Add, Mul, Range};

use alberti_core::math::{Color, Vec2, Vec4, vec2};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::blend::{blend_source_over, premultiply};
use crate::{Frame, Sprite};

/// The embedded bitmap sizes of the font, Noto Sans Mono, in ascending order.
const RASTER_HEIGHTS: [RasterHeight; 4] =
    [RasterHeight::Size16, RasterHeight::Size20, RasterHeight::Size24, RasterHeight::Size32];

/// Bilinearly interpolates the four texels around `position`. Texel centers are at half-integers.
#[inline]
fn sample_bilinear<T: Mul<f32, Output = T> + Add<Output = T>>(position: Vec2, get_texel: impl Fn(i32, i32) -> T) -> T {
    let top_left = (position - 0.5).floor();
    let (x, y, fraction) = (top_left.x as i32, top_left.y as i32, position - 0.5 - top_left);
    let sample_row = |y: i32| get_texel(x, y) * (1.0 - fraction.x) + get_texel(x.saturating_add(1), y) * fraction.x;
    sample_row(y) * (1.0 - fraction.y) + sample_row(y.saturating_add(1)) * fraction.y
}

/// Selects the font bitmap for a line `height` in pixels. Returns its size, the frame pixels per bitmap pixel, and the
/// advance width of a character in frame pixels.
fn select_font(height: f32) -> (RasterHeight, f32, f32) {
    let raster =
        RASTER_HEIGHTS.into_iter().find(|raster| raster.val() as f32 >= height).unwrap_or(RasterHeight::Size32);
    let scale = height / raster.val() as f32;
    (raster, scale, get_raster_width(FontWeight::Regular, raster) as f32 * scale)
}

impl Frame {
    /// Blends the premultiplied color `shade_pixel(center)` over each pixel of a region. The region covers `y_range`,
    /// and `get_x_range(y)` on the scanline whose center is at `y`.
    #[inline]
    fn blend_spans(
        &mut self,
        y_range: Range<f32>,
        get_x_range: impl Fn(f32) -> Range<f32>,
        shade_pixel: impl Fn(Vec2) -> Vec4,
    ) {
        let [width, height] = self.size().map(|dimension| dimension as usize);
        for y in y_range.start as usize..(y_range.end.ceil() as usize).min(height) {
            let x_range = get_x_range(y as f32 + 0.5);
            for x in x_range.start as usize..(x_range.end.ceil() as usize).min(width) {
                let source = shade_pixel(vec2(x as f32, y as f32) + 0.5);
                blend_source_over(&mut self.pixels_mut()[y * width + x], source);
            }
        }
    }

    /// Sets every pixel to `color`, without blending.
    pub fn clear(&mut self, color: Color) {
        self.pixels_mut().fill(color.0);
    }

    /// Composites `layer` over this frame with the source-over operator. Each alpha of `layer` is first multiplied by
    /// `opacity`, in [0, 1], and truncated to 8 bits.
    ///
    /// # Panics
    /// If the frames differ in size.
    #[doc(hidden)]
    pub fn composite(&mut self, layer: &Frame, opacity: f32) {
        assert_eq!(layer.size(), self.size(), "`layer` must have the same size as the frame");
        for (destination, &[red, green, blue, alpha]) in self.pixels_mut().iter_mut().zip(layer.pixels()) {
            blend_source_over(destination, premultiply([red, green, blue, (f32::from(alpha) * opacity) as u8]));
        }
    }

    /// Fills the rectangle that extends `size` from `top_left`.
    #[doc(alias = "fill_rect")]
    pub fn rectangle(&mut self, top_left: Vec2, size: Vec2, color: Color) {
        let (low, high, color) = (top_left.min(top_left + size), top_left.max(top_left + size), premultiply(color.0));
        let coverage =
            |pixel: Vec2| ((pixel + 0.5).min(high) - (pixel - 0.5).max(low)).max(Vec2::ZERO).element_product();
        if (low + high).is_finite() {
            self.blend_spans(low.y..high.y, |_| low.x..high.x, |pixel| color * coverage(pixel));
        }
    }

    /// Fills a circle.
    #[doc(alias = "fill_circle")]
    pub fn circle(&mut self, center: Vec2, radius: f32, color: Color) {
        self.line(center, center, 2.0 * radius, color);
    }

    /// Draws a line segment with round caps, `width` pixels wide.
    #[doc(alias = "draw_line")]
    pub fn line(&mut self, start: Vec2, end: Vec2, width: f32, color: Color) {
        // Coverage falls linearly to zero at `outer_radius` from the segment.
        let (direction, outer_radius) = (end - start, 0.5 * width.max(1.0) + 0.5);
        if !(direction.is_finite() && width > 0.0) {
            return;
        }
        // A line narrower than a pixel is drawn one pixel wide, with proportionally lower alpha.
        let color = premultiply(color.0) * width.min(1.0);
        let inverse_length_squared = (direction.length_squared() + f32::MIN_POSITIVE).recip();
        let get_x_range = |y: f32| {
            let fraction_at = |y: f32, if_horizontal: f32| {
                if direction.y == 0.0 { if_horizontal } else { ((y - start.y) / direction.y).clamp(0.0, 1.0) }
            };
            let [x0, x1] = [fraction_at(y - outer_radius, 0.0), fraction_at(y + outer_radius, 1.0)]
                .map(|fraction| start.x + direction.x * fraction);
            x0.min(x1) - outer_radius..x0.max(x1) + outer_radius
        };
        let distance_to_segment = |pixel: Vec2| {
            (pixel - start - direction * ((pixel - start).dot(direction) * inverse_length_squared).clamp(0.0, 1.0))
                .length()
        };
        self.blend_spans(start.y.min(end.y) - outer_radius..start.y.max(end.y) + outer_radius, get_x_range, |pixel| {
            color * (outer_radius - distance_to_segment(pixel)).clamp(0.0, 1.0)
        });
    }

    /// Draws `sprite` centered on `center` with bilinear filtering, scaled by `scale` and rotated clockwise by `angle`
    /// radians.
    #[doc(alias = "draw_sprite")]
    pub fn sprite(&mut self, sprite: &Sprite, center: Vec2, scale: f32, angle: f32) {
        let (size, rotation) = (Vec2::from(sprite.size().map(|dimension| dimension as f32)), Vec2::from_angle(angle));
        // The inverse rotation and scale, as a complex number.
        let sprite_from_frame = vec2(rotation.x, -rotation.y) / scale;
        let half_extent = (rotation.abs() * size.x + rotation.perp().abs() * size.y + 2.0) * (0.5 * scale.abs());
        let get_texel = |x: i32, y: i32| {
            let ([width, height], [x, y]) = (sprite.size(), [x as u32, y as u32]);
            if x < width && y < height {
                premultiply(sprite.pixels()[y as usize * width as usize + x as usize])
            } else {
                Vec4::ZERO
            }
        };
        if (center + half_extent + sprite_from_frame).is_finite() {
            let (low, high) = (center - half_extent, center + half_extent);
            self.blend_spans(
                low.y..high.y,
                |_| low.x..high.x,
                |pixel| sample_bilinear(sprite_from_frame.rotate(pixel - center) + 0.5 * size, get_texel),
            );
        }
    }

    /// Draws `text` from `top_left`, with a line height of `height` pixels. The font covers ASCII and Latin-1, and is
    /// sharpest at heights 16, 20, 24 and 32. Other characters are drawn as question marks.
    #[doc(alias = "draw_text")]
    pub fn text(&mut self, text: &str, top_left: Vec2, height: f32, color: Color) {
        let ((raster, scale, advance), color) = (select_font(height), premultiply(color.0));
        if !(top_left.is_finite() && height > 0.0 && height.is_finite()) {
            return;
        }
        for (row, line) in text.lines().enumerate() {
            for (column, character) in line.chars().enumerate().filter(|(_, character)| !character.is_whitespace()) {
                let Some(glyph) = [character, '?']
                    .into_iter()
                    .find_map(|character| get_raster(character, FontWeight::Regular, raster))
                else {
                    continue;
                };
                let origin = (top_left + vec2(column as f32 * advance, row as f32 * height)).round();
                let get_coverage =
                    |x: i32, y: i32| f32::from(glyph.pixel(x as u32 as usize, y as u32 as usize).unwrap_or(0)) / 255.0;
                self.blend_spans(
                    origin.y..origin.y + height,
                    |_| origin.x..origin.x + advance,
                    |pixel| color * sample_bilinear((pixel - origin) / scale, get_coverage),
                );
            }
        }
    }

    /// The width and height in pixels of `text` as [`Frame::text`] draws it.
    pub fn measure_text(text: &str, height: f32) -> Vec2 {
        let column_count = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
        vec2(column_count as f32 * select_font(height).2, text.lines().count() as f32 * height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn composite_with_opacity_scales_layer_alpha() {
        let (mut frame, mut layer) = (Frame::new(3, 1).unwrap(), Frame::new(3, 1).unwrap());
        frame.pixels_mut().copy_from_slice(&[[0, 0, 200, 255], [0, 0, 200, 255], [0; 4]]);
        layer.pixels_mut().copy_from_slice(&[[255, 0, 0, 255], [255, 0, 0, 0], [255, 0, 0, 255]]);
        frame.composite(&layer, 0.5);
        assert_eq!(frame.pixels(), [[127, 0, 100, 255], [0, 0, 200, 255], [255, 0, 0, 127]]);
    }
}
