//! Screen-space lines, disks and rectangles, batched into one triangle mesh and composited over a frame.

use std::f32::consts::TAU;
use std::sync::Arc;

use crate::escape_control_characters;
use crate::math::{Affine3, Color, Polar, Vec2, Vec4, vec2, vec3};
use crate::model::{Material, Mesh, MeshData};
use crate::render::{Antialias, Camera, Frame, Instance, Lens, Renderer, Settings, Shading, Tonemap, View};

pub const FOREGROUND_COLOR: Color = Color::rgb(0x30, 0x34, 0x3a);
pub const BACKGROUND_COLOR: Color = Color::rgb(0xff, 0xff, 0xff);
const TEXT_HEIGHT_PIXELS: f32 = 20.0;
/// Disks below this diameter are approximated by hexagons, and the others by 16-gons.
const SMALL_DISK_PIXELS: f32 = 4.0;

/// 2D primitives in pixels: origin top left, +Y down. Higher layers cover lower ones, and labels cover all layers.
#[derive(Default)]
pub struct OverlayMesh {
    mesh: MeshData,
    /// The current layer, which is the Z coordinate of new vertices.
    layer: u32,
    /// The text and top left corner of each label.
    labels: Vec<(String, Vec2)>,
    /// The summed length of all line segments, in pixels.
    total_line_length: f32,
    /// The last color and its linear value, because sRGB decoding takes three `powf` calls.
    cached_color: Option<(Color, Vec4)>,
}

impl OverlayMesh {
    /// Adds a polyline with round caps and joins, in a new layer.
    pub fn add_polyline(&mut self, vertices: &[Vec2], width: f32, color: Color) {
        self.layer += 1;
        vertices.array_windows().for_each(|&segment| self.add_segment(segment, width, color));
        let side_count = if width < SMALL_DISK_PIXELS { 6 } else { 16 };
        for &center in vertices {
            let offset =
                |index| Polar { length: 0.5 * width, angle: TAU * index as f32 / side_count as f32 }.to_vector();
            self.add_triangle_fan((0..side_count).map(|index| center + offset(index)), color);
        }
    }

    /// Adds a line segment with butt caps. It starts no new layer, so millions of segments need no depth precision.
    pub fn add_segment(&mut self, [start, end]: [Vec2; 2], width: f32, color: Color) {
        let offset = (end - start).normalize_or_zero().perp() * 0.5 * width;
        self.add_triangle_fan([start - offset, end - offset, end + offset, start + offset], color);
        self.total_line_length += start.distance(end);
    }

    /// Adds a disk in a new layer.
    pub fn add_disk(&mut self, center: Vec2, diameter: f32, color: Color) {
        self.add_polyline(&[center], diameter, color);
    }

    /// Adds a filled rectangle in a new layer.
    pub fn add_rectangle(&mut self, min: Vec2, max: Vec2, color: Color) {
        self.layer += 1;
        self.add_triangle_fan([min, vec2(max.x, min.y), max, vec2(min.x, max.y)], color);
    }

    /// Adds text that is vertically centered on `anchor`. `alignment` is the fraction of its width that lies left of
    /// `anchor`: 0 aligns left, 0.5 centers and 1 aligns right.
    pub fn add_label(&mut self, text: &str, anchor: Vec2, alignment: f32) {
        let top_left = anchor - vec2(alignment * measure_label_width(text), 0.5 * TEXT_HEIGHT_PIXELS);
        self.labels.push((escape_control_characters(text), top_left));
    }

    pub fn total_line_length(&self) -> f32 {
        self.total_line_length
    }

    fn add_triangle_fan(&mut self, vertices: impl IntoIterator<Item = Vec2>, color: Color) {
        self.cached_color.take_if(|(cached, _)| *cached != color);
        let (_, linear_color) = *self.cached_color.get_or_insert_with(|| (color, color.to_linear()));
        let (first, mesh) = (self.mesh.positions.len() as u32, &mut self.mesh);
        mesh.positions.extend(vertices.into_iter().map(|vertex| vec3(vertex.x, -vertex.y, self.layer as f32)));
        mesh.colors.resize(mesh.positions.len(), linear_color);
        mesh.indices.extend((first + 2..mesh.positions.len() as u32).flat_map(|last| [first, last - 1, last]));
    }

    /// Composites the primitives over an opaque `frame` with `opacity` in [0, 1], then draws the labels.
    pub fn draw(&self, frame: &mut Frame, renderer: &mut Renderer, opacity: f32) {
        self.draw_primitives(frame, renderer, opacity);
        for (text, top_left) in &self.labels {
            frame.text(text, *top_left, TEXT_HEIGHT_PIXELS, FOREGROUND_COLOR);
        }
    }

    fn draw_primitives(&self, frame: &mut Frame, renderer: &mut Renderer, opacity: f32) {
        let Ok(mesh) = Mesh::new(&self.mesh).map(Mesh::with_full_detail) else { return };
        let material = Material { two_sided: true, ..Material::default() };
        let ([width, height], top_layer) = (frame.size().map(|length| length as f32), self.layer as f32);
        // One world unit is one pixel, and the depth range covers all layers with a margin of 1 on each side.
        let camera = Camera {
            position: vec3(0.5 * width, -0.5 * height, top_layer + 2.0),
            lens: Lens::Orthographic { height },
            near: 1.0,
            far: top_layer + 3.0,
            ..Camera::default()
        };
        let settings = Settings {
            shading: Shading::Unlit,
            background: Color::NONE,
            tonemap: Tonemap::None,
            antialias: Antialias::Msaa4x,
            ..Settings::default()
        };
        let instances = [Instance::new(mesh.into(), Arc::new(material), Affine3::IDENTITY)];
        let mut overlay = frame.clone();
        renderer.render(&View { camera, instances: &instances, lights: &[], settings: &settings }, &mut overlay);
        frame.composite(&overlay, opacity);
    }
}

/// Returns the width in pixels that [`OverlayMesh::add_label`] gives `text`.
pub fn measure_label_width(text: &str) -> f32 {
    Frame::measure_text(&escape_control_characters(text), TEXT_HEIGHT_PIXELS).x
}
