//! Images and videos of a search: its closed set colored by order of expansion, its open set, and the route.

mod legend;
mod panel;
pub(super) mod style;
pub(super) mod tile_markings;

use std::io::{self, Write};
use std::path::Path;

use alberti_fs::write_atomically;

use self::legend::Legend;
use self::panel::Panel;
use super::rendered_map::RenderedMap;
use super::route_image::{MapStyle, RouteImage, RouteQuery};
use crate::math::{DVec3, SimdLevel, Vec2, vec2};
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR};
use crate::output::{Film, Format};
use crate::pathfinding::SearchTrace;
use crate::render::{Frame, FrameSizeError, Renderer};
use crate::{Error, Result};

/// The time that the longest search takes in a video, unless [`MIN_FPS`] makes it shorter.
const SEARCH_SECONDS: f64 = 6.0;
/// The time for which a video shows the result.
const RESULT_SECONDS: f64 = 2.0;
/// A search with few expansions shows one in each frame, at no less than this rate.
const MIN_FPS: f64 = 2.0;
/// A search with many expansions shows several in each frame, at this rate.
const MAX_FPS: f64 = 20.0;
/// The height of a line of titles or of the legend, as a multiple of the text height.
const LINE_SPACING: f32 = 1.5;
/// The space on each side of a panel that shares its row, as a fraction of the panel's width.
const PANEL_MARGIN_FRACTION: f32 = 0.01;
/// The titles and the legend are omitted if they would take more than this fraction of the image's height.
const MAX_TEXT_FRACTION: f32 = 0.5;

/// A search and its result, in the map coordinates of [`RouteQuery`].
#[derive(Clone, Debug)]
pub struct TracedQuery {
    /// The endpoints and the route.
    pub query: RouteQuery,
    /// The search.
    pub trace: SearchTrace<DVec3>,
    /// Short text that is shown once the search has ended, such as the cost of the route.
    pub caption: String,
}

/// Searches on one map to draw side by side, and the image settings.
#[derive(Clone, Copy, Debug)]
pub struct SearchImage<'a> {
    /// One for each panel. In a video, they all expand nodes at the same rate.
    pub searches: &'a [TracedQuery],
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The instruction set to render with.
    pub simd: SimdLevel,
}

/// The division of an image into panels, in pixels. Each panel has its title above its map.
#[derive(Clone, Copy, PartialEq)]
struct Layout {
    column_count: u32,
    map_size: [u32; 2],
    /// The space to the left and to the right of each map.
    margin: u32,
    /// Zero if the image is too small for text.
    title_height: u32,
    legend_top: u32,
}

impl SearchImage<'_> {
    /// Writes the finished searches as an image, or their progress as a video of at most about 8 seconds, according
    /// to the extension of `path`. `render_map` must call the `render_*` method of its argument that suits the map.
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        render_map: impl Fn(&RouteImage) -> Result<RenderedMap, FrameSizeError>,
    ) -> Result<()> {
        let format = Format::from_8_bit_path(&path)?;
        let to_error = |source| Error::invalid_argument(source).with_source(source).in_file(&path);
        let (map, layout, background) = self.render_background(render_map).map_err(to_error)?;
        let is_numbered = self.searches.iter().all(|search| panel::has_space_for_numbers(&search.trace, &map));
        let mut animation = Animation {
            panels: self.searches.iter().map(|search| Panel::new(search, &map, self.size, is_numbered)).collect(),
            layout,
            background,
            renderer: Renderer::with_simd(self.simd),
        };
        let step_count = self.searches.iter().map(|search| search.trace.expansions.len()).max().unwrap_or(0);
        if format.is_video() {
            write_atomically(path, |writer| animation.write_video(writer, format, step_count))
        } else {
            animation.render_frame(step_count).save(path)
        }
    }

    /// Returns the map of every panel, and a frame that has only the legend.
    fn render_background(
        &self,
        render_map: impl Fn(&RouteImage) -> Result<RenderedMap, FrameSizeError>,
    ) -> Result<(RenderedMap, Layout, Frame), FrameSizeError> {
        let mut frame = Frame::new(self.size[0], self.size[1])?;
        frame.pixels_mut().fill(BACKGROUND_COLOR.0);
        let queries: Vec<_> = self.searches.iter().map(|search| search.query.clone()).collect();
        let (queries, style) = (&queries[..], MapStyle::Search);
        let render = |layout: Layout| {
            render_map(&RouteImage { queries, caption: "", size: layout.map_size, simd: self.simd, style })
        };
        // The legend lists the map's costs, so its height is known only once the map has been drawn.
        let initial_layout = self.compute_layout(1);
        let mut map = render(initial_layout)?;
        let legend = Legend::new(&map, self.size);
        let layout = self.compute_layout(legend.row_count());
        if layout != initial_layout {
            map = render(layout)?;
        }
        if layout.title_height > 0 {
            legend.draw(&mut frame, &mut Renderer::with_simd(self.simd), layout.legend_top as f32);
        }
        Ok((map, layout, frame))
    }

    fn compute_layout(&self, legend_row_count: u32) -> Layout {
        let ([width, height], panel_count) = (self.size, self.searches.len().max(1) as u32);
        let (column_count, row_count) = if width >= height { (panel_count, 1) } else { (1, panel_count) };
        let line_height = (LINE_SPACING * style::select_text_height(self.size)) as u32;
        let has_text = (line_height * (row_count + legend_row_count)) as f32 <= MAX_TEXT_FRACTION * height as f32;
        let title_height = if has_text { line_height } else { 0 };
        let legend_top = height - title_height * legend_row_count;
        let margin = if column_count > 1 { (PANEL_MARGIN_FRACTION * (width / column_count) as f32) as u32 } else { 0 };
        let map_size =
            [width / column_count - 2 * margin, legend_top / row_count - title_height].map(|length| length.max(1));
        Layout { column_count, map_size, margin, title_height, legend_top }
    }
}

struct Animation<'a> {
    panels: Vec<Panel<'a>>,
    layout: Layout,
    background: Frame,
    renderer: Renderer,
}

impl Animation<'_> {
    fn write_video(&mut self, writer: &mut dyn Write, format: Format, step_count: usize) -> io::Result<()> {
        let fps = (step_count as f64 / SEARCH_SECONDS).ceil().clamp(MIN_FPS, MAX_FPS);
        let search_frame_count = step_count.min((SEARCH_SECONDS * fps) as usize);
        let result_frame_count = (RESULT_SECONDS * fps) as usize;
        let frame_count = (search_frame_count + result_frame_count) as u32;
        let mut video = Film::start(writer, format, self.background.size(), frame_count, fps)?;
        for index in 0..search_frame_count {
            video.add_frame(&self.render_frame(step_count * index / search_frame_count))?;
        }
        let result = self.render_frame(step_count);
        (0..result_frame_count).try_for_each(|_| video.add_frame(&result))?;
        video.finish()
    }

    /// Renders the state after `step_count` expansions, which must not decrease between calls.
    fn render_frame(&mut self, step_count: usize) -> Frame {
        let Layout { column_count, map_size: [map_width, map_height], margin, title_height, .. } = self.layout;
        let mut frame = self.background.clone();
        let text_height = style::select_text_height(frame.size());
        for (index, panel) in (0..).zip(&mut self.panels) {
            let (left, top) = (
                index % column_count * (map_width + 2 * margin) + margin,
                index / column_count * (map_height + title_height),
            );
            copy_pixels(&panel.render(step_count, &mut self.renderer), &mut frame, [left, top + title_height]);
            let fits = |title: &String| Frame::measure_text(title, text_height).x <= map_width as f32;
            if let Some(title) = panel.format_titles().into_iter().find(fits).filter(|_| title_height > 0) {
                let center = vec2(left as f32 + 0.5 * map_width as f32, top as f32 + 0.5 * title_height as f32);
                let top_left: Vec2 = center - 0.5 * Frame::measure_text(&title, text_height);
                frame.text(&title, top_left.round(), text_height, FOREGROUND_COLOR);
            }
        }
        frame
    }
}

/// Copies `source` into `destination`, with its top left corner at `[left, top]`, and clips it.
fn copy_pixels(source: &Frame, destination: &mut Frame, [left, top]: [u32; 2]) {
    let (source_width, destination_width) = (source.size()[0] as usize, destination.size()[0] as usize);
    let rows = destination.pixels_mut().chunks_mut(destination_width).skip(top as usize);
    for (row, source_row) in rows.zip(source.pixels().chunks(source_width)) {
        row.iter_mut().skip(left as usize).zip(source_row).for_each(|(pixel, source_pixel)| *pixel = *source_pixel);
    }
}
