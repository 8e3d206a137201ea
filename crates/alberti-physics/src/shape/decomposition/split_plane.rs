//! Selection of the plane that splits a concave part.
//!
//! A chord between two points of a convex solid never leaves it. So chords are sampled and weighted by how far they
//! leave the solid, and the best plane is the one that cuts the most weight. No candidate needs a hull of its own.

use super::distance_field::DistanceField;
use super::part::Part;
use super::triangle::{Triangle, compute_area_vector};
use alberti_core::math::{Plane, Vec3, vec3};
use alberti_core::rng::Rng;

/// The number of random surface points of a part.
const SAMPLE_COUNT: usize = 256;
/// The number of random chords between those points and the vertices of the hull.
const CHORD_COUNT: usize = 2048;
/// The distance, in cells, that the field may report for a point on the surface. A chord within it is inside the solid.
const SURFACE_DISTANCE: f32 = 0.5;
/// The weight of a chord inside the solid, which breaks ties in favor of a balanced split.
const MIN_CHORD_WEIGHT: f32 = 1e-5;
/// The number of sampled triangles whose planes are candidates.
const FACE_PLANE_COUNT: usize = 24;
/// The offset of a candidate from its triangle, in cells, which keeps all coplanar triangles on one side.
const FACE_PLANE_OFFSET: f32 = 0.02;
/// The factor on the score of a triangle's plane. Splitting along a flat face leaves no step to be split off later.
const FACE_PLANE_BONUS: f32 = 1.15;
/// The factor on the score of a plane normal to a coordinate axis, along which most models are built.
const AXIS_BONUS: f32 = 1.05;
/// The number of equal intervals into which the candidates along one direction divide a part.
const INTERVAL_COUNT: usize = 16;

struct Chord {
    endpoints: [Vec3; 2],
    weight: f32,
}

pub fn select_split_plane(part: &Part, field: &DistanceField) -> Plane {
    let mut rng = Rng::new(0);
    let samples = sample_surface(&part.triangles, &mut rng);
    let points: Vec<_> = samples.iter().map(|sample| sample.0).chain(part.hull.vertices.iter().copied()).collect();
    let chords = sample_chords(&points, field, &mut rng);

    let face_planes = samples[..FACE_PLANE_COUNT].iter().filter_map(|&(_, triangle)| Plane::through(*triangle));
    let face_candidates = face_planes
        .flat_map(|plane| {
            [-FACE_PLANE_OFFSET, FACE_PLANE_OFFSET].map(|shift| Plane { offset: plane.offset + shift, ..plane })
        })
        .map(|plane| (FACE_PLANE_BONUS * sum_cut_weight(&chords, plane), plane));
    // The 3 axes, 6 face diagonals and 4 body diagonals of a cube: the half of {-1, 0, 1}³ that follows its center.
    let directions = (14..27).map(|index| vec3((index % 3) as f32, (index / 3 % 3) as f32, (index / 9) as f32) - 1.0);
    let swept_candidates = directions.map(|direction| {
        let (score, plane) = sweep_plane(&chords, &points, direction.normalize());
        (if direction.length_squared() == 1.0 { AXIS_BONUS * score } else { score }, plane)
    });
    let best = face_candidates.chain(swept_candidates).max_by(|a, b| a.0.total_cmp(&b.0));
    best.expect("the list of directions is not empty").1
}

/// Returns [`SAMPLE_COUNT`] points that are uniformly distributed over `triangles`, each with its triangle.
fn sample_surface<'a>(triangles: &'a [Triangle], rng: &mut Rng) -> Vec<(Vec3, &'a Triangle)> {
    let mut total_area = 0.0;
    let accumulate_area = |triangle| {
        total_area += f64::from(compute_area_vector(triangle).length());
        total_area
    };
    let cumulative_areas: Vec<_> = triangles.iter().map(accumulate_area).collect();
    let sample_point = |_| {
        let target_area = f64::from(rng.next_f32()) * total_area;
        let triangle @ [a, b, c] = &triangles[cumulative_areas.partition_point(|&area| area < target_area)];
        (a.lerp(b.lerp(*c, rng.next_f32()), rng.next_f32().sqrt()), triangle)
    };
    (0..SAMPLE_COUNT).map(sample_point).collect()
}

fn sample_chords(points: &[Vec3], field: &DistanceField, rng: &mut Rng) -> Vec<Chord> {
    let sample_chord = |_| {
        let endpoints @ [start, end] = [(); 2].map(|()| points[rng.next_index(points.len())]);
        let distance = [0.25, 0.5, 0.75].into_iter().fold(0.0, |max, t| field.sample(start.lerp(end, t)).max(max));
        Chord { endpoints, weight: (distance - SURFACE_DISTANCE).max(MIN_CHORD_WEIGHT) }
    };
    (0..CHORD_COUNT).map(sample_chord).collect()
}

fn sum_cut_weight(chords: &[Chord], plane: Plane) -> f32 {
    let is_cut = |[start, end]: [Vec3; 2]| plane.distance_to(start) * plane.distance_to(end) < 0.0;
    chords.iter().map(|chord| chord.weight * f32::from(is_cut(chord.endpoints))).sum()
}

/// Returns the highest cut weight of evenly spaced planes with the unit `normal` across `points`, and that plane.
fn sweep_plane(chords: &[Chord], points: &[Vec3], normal: Vec3) -> (f32, Plane) {
    let heights = points.iter().map(|point| point.dot(normal));
    let (min, max) = heights.fold((f32::MAX, f32::MIN), |(min, max), height| (height.min(min), height.max(max)));
    let spacing = (max - min) / INTERVAL_COUNT as f32;
    // Element `index` is the change in cut weight from the plane below that interval to the plane above it.
    let mut weight_changes = [0.0; INTERVAL_COUNT];
    for chord in chords {
        let [start, end] =
            chord.endpoints.map(|point| (((point.dot(normal) - min) / spacing) as usize).min(INTERVAL_COUNT - 1));
        weight_changes[start.min(end)] += f64::from(chord.weight);
        weight_changes[start.max(end)] -= f64::from(chord.weight);
    }
    let (mut weight, mut best) = (0.0, (0.0, INTERVAL_COUNT / 2));
    for index in 1..INTERVAL_COUNT {
        weight += weight_changes[index - 1];
        best = if weight > best.0 { (weight, index) } else { best };
    }
    (best.0 as f32, Plane { normal, offset: min + spacing * best.1 as f32 })
}
