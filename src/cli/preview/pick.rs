//! Mouse picking through the object id AOV.

use crate::escape_control_characters;
use crate::math::{Color, DAabb, DVec3, Vec2, vec2};
use crate::output::debug_draw::{DebugDraw, ImmediateDebugDraw};
use crate::render::{Frame, RenderTarget, Renderer};
use crate::window::draw_label;
use crate::world::{Segment, World};

use super::hud::{MARGIN_PIXELS, TEXT_HEIGHT_PIXELS};
use crate::cli::report;

const HIGHLIGHT_COLOR: Color = Color::rgb(255, 230, 0);

pub struct PickedObject {
    id: u32,
    name: String,
}

impl PickedObject {
    /// Returns the object at pixel `pointer` of a frame of the given size, and prints its state to standard error.
    pub fn pick(pointer: Vec2, [width, height]: [u32; 2], world: &World, renderer: &mut Renderer) -> Option<Self> {
        let [x, y] = pointer.to_array().map(|coordinate| coordinate as u32);
        let is_inside = pointer.min_element() >= 0.0 && x < width && y < height;
        let target = is_inside.then(|| RenderTarget::new(width, height))?.ok()?;
        let mut ids = vec![0; width as usize * height as usize];
        renderer.render_into(&world.view(), &mut target.with_object_ids(&mut ids).ok()?);
        let id = ids[y as usize * width as usize + x as usize];
        let segment = world.find_segment(id)?;
        let name = escape_control_characters(segment.name());
        let object = Self { id, name: if name.is_empty() { format!("object {id}") } else { name } };
        report::print_note(format_args!("picked {}", object.format_state(world, segment, ", ")));
        Some(object)
    }

    /// Draws the object's AABB, and a label with its name, position and velocity.
    pub fn draw(&self, world: &World, frame: &mut Frame) {
        let segment = world.find_segment(self.id).map(|segment| (segment, segment.compute_bounds()));
        let Some((segment, bounds)) = segment.filter(|(_, bounds)| !bounds.is_empty()) else { return };
        let bounds = DAabb { min: bounds.min.into(), max: bounds.max.into() };
        ImmediateDebugDraw::new(frame, world.view().camera).draw_aabb(bounds, 2.0, HIGHLIGHT_COLOR);
        let frame_width = frame.size()[0] as f32;
        let to_top_left = |size: Vec2| vec2(frame_width - MARGIN_PIXELS - size.x, MARGIN_PIXELS);
        draw_label(frame, &self.format_state(world, segment, "\n"), TEXT_HEIGHT_PIXELS, to_top_left);
    }

    fn format_state(&self, world: &World, segment: Segment, separator: &str) -> String {
        // The origin of a node often lies far from its mesh.
        let position = match segment.node {
            Some(_) => world.file_from_world().transform_point3(segment.compute_bounds().center().into()),
            None => segment.object.world_from_object().translation,
        };
        let format_vector =
            |vector: DVec3| format!("{:.2} {:.2} {:.2}", vector.x, vector.y, vector.z).replace("-0.00", "0.00");
        let (position, velocity) = (format_vector(position), format_vector(segment.object.velocity().into()));
        format!("{}{separator}position {position}{separator}velocity {velocity}", self.name)
    }
}
