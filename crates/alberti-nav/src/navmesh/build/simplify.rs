//! Simplifying contours without moving walls into their obstacles.
//!
//! The algorithm of Douglas and Peucker ("Algorithms for the Reduction of the Number of Points Required to Represent a
//! Digitized Line or Its Caricature", 1973) first finds the straight sections. Short edges are then collapsed into the
//! intersection of their neighbors, which replaces the arc around a corner with a few of its tangents.

use alberti_core::math::DVec2;

use super::stitch::Contour;
use super::tile::quantize_position;
use crate::navmesh::geometry::compute_segment_distance;

/// The maximum distance of a raw vertex from its straight section, in cells.
const MAX_CHORD_ERROR: f64 = 0.05;
/// The maximum distance of a collapsed edge's vertex from the raw contour, in cells: at a corner that points into the
/// region on the left, and at one that tracing has beveled.
const MAX_COLLAPSE_ERRORS: [f64; 2] = [0.5, 0.4];
/// The longest edge that is collapsed at such corners, in cells.
const MAX_COLLAPSED_LENGTHS: [f64; 2] = [8.0, 1.2];
/// The fractions of [`MAX_COLLAPSE_ERRORS`] that successive passes allow, so that the smallest errors are taken first.
const PASS_ERROR_FRACTIONS: [f64; 5] = [0.1, 0.2, 0.4, 0.7, 1.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Coarse,
    /// With no edges collapsed.
    Fine,
    Raw,
}

/// A vertex, and the range of raw vertices that it replaces.
#[derive(Clone, Copy)]
struct Vertex {
    position: DVec2,
    raw_range: [usize; 2],
}

/// Returns the vertices of `contour` at `detail`. Junctions do not move, and a ring ends with its first vertex.
pub fn simplify_contour(contour: &Contour, detail: Detail) -> Vec<DVec2> {
    if detail == Detail::Raw {
        return contour.vertices.clone();
    }
    let (mut raw, is_ring) = (contour.vertices.clone(), contour.junctions.is_none());
    if is_ring {
        // The vertex farthest from any other is not inside a straight section.
        raw.pop();
        let compare =
            |&a: &usize, &b: &usize| raw[a].distance_squared(raw[0]).total_cmp(&raw[b].distance_squared(raw[0]));
        let farthest = (0..raw.len()).max_by(compare).unwrap_or(0);
        raw.rotate_left(farthest);
        raw.push(raw[0]);
    }
    let indices = find_straight_sections(&raw);
    let mut vertices: Vec<_> =
        indices.into_iter().map(|index| Vertex { position: raw[index], raw_range: [index; 2] }).collect();
    if detail == Detail::Coarse {
        vertices.truncate(vertices.len() - usize::from(is_ring));
        for error_fraction in PASS_ERROR_FRACTIONS {
            vertices = collapse_edges(&vertices, &raw, error_fraction);
            if is_ring && vertices.len() > 4 {
                // The ends of the list are fixed, so they move to its middle.
                let half = vertices.len() / 2;
                vertices.rotate_left(half);
                vertices = collapse_edges(&vertices, &raw, error_fraction);
            }
        }
        vertices.extend(is_ring.then_some(vertices[0]));
    }
    vertices.iter().map(|vertex| vertex.position).collect()
}

/// Returns the indices of the vertices that the Douglas-Peucker algorithm keeps, less those that a later section makes
/// redundant.
fn find_straight_sections(raw: &[DVec2]) -> Vec<usize> {
    let find_max_violation = |first: usize, last: usize| {
        let errors =
            (first + 1..last).map(|index| (compute_segment_distance([raw[first], raw[last]], raw[index]), index));
        errors.filter(|&(error, _)| error > MAX_CHORD_ERROR).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let (mut kept, mut pending_ends) = (vec![0], vec![raw.len() - 1]);
    while let Some(&last) = pending_ends.last() {
        match find_max_violation(kept[kept.len() - 1], last) {
            Some((_, index)) => pending_ends.push(index),
            None => {
                while kept.len() > 1 && find_max_violation(kept[kept.len() - 2], last).is_none() {
                    kept.pop();
                }
                kept.extend(pending_ends.pop());
            }
        }
    }
    kept
}

fn collapse_edges(vertices: &[Vertex], raw: &[DVec2], error_fraction: f64) -> Vec<Vertex> {
    let mut kept: Vec<Vertex> = Vec::with_capacity(vertices.len());
    for &next in vertices {
        if let [.., a, b, c] = kept[..]
            && let Some(vertex) = try_collapse_edge([a, b, c, next], raw, error_fraction)
        {
            kept.truncate(kept.len() - 2);
            kept.push(vertex);
        }
        kept.push(next);
    }
    kept
}

/// Returns the intersection of the lines `ab` and `cd`, if it can replace `b` and `c`.
fn try_collapse_edge([a, b, c, d]: [Vertex; 4], raw: &[DVec2], error_fraction: f64) -> Option<Vertex> {
    let (incoming, edge, outgoing) = (b.position - a.position, c.position - b.position, d.position - c.position);
    let turns = [incoming.perp_dot(edge), edge.perp_dot(outgoing), incoming.perp_dot(outgoing)];
    let corner_kind = usize::from(turns[0] > 0.0);
    if turns.iter().any(|turn| turn * turns[0] <= 0.0) || edge.length() > MAX_COLLAPSED_LENGTHS[corner_kind] {
        return None;
    }
    let position = quantize_position(b.position + incoming * (turns[1] / turns[2]));
    // The range of a ring may wrap around.
    let ([first, last], period) = ([b.raw_range[0], c.raw_range[1]], raw.len() - 1);
    let mut indices = (first..if last < first { last + period } else { last }).map(|index| index % period);
    let max_error = error_fraction * MAX_COLLAPSE_ERRORS[corner_kind];
    (indices.any(|index| compute_segment_distance([raw[index], raw[index + 1]], position) <= max_error))
        .then_some(Vertex { position, raw_range: [first, last] })
}
