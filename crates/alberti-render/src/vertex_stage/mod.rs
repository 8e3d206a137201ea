//! Step 3: projects the vertices of a meshlet, assembles and clips its triangles, and queues those that pass back-face
//! culling and may cover a sample of the tile.

mod compact;
mod prefetch;

pub use prefetch::MeshletPrefetcher;

use crate::clip;
use crate::cull::VisibleMeshlet;
use crate::instance_setup::InstanceViewData;
use crate::pass::Tile;
use crate::raster::{MicroQueue, TrianglePacket, TriangleQueue, compute_double_area};
use crate::tiling::{ANCHOR_PIXEL, transpose_blocks_to_rows};
use crate::view_transform::{ClipRows, GUARD_BAND, LINE_DEPTH_BIAS, SUBPIXELS_PER_PIXEL};
use alberti_asset::{Float4, MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, Topology};
use alberti_core::math::Vec4;
use alberti_core::simd::*;

/// The outcode bit of a vertex that is closer than the near plane or outside the guard band. The lower bits are
/// Cohen-Sutherland outcodes for the four sides of the tile and the near plane.
const NEEDS_CLIPPING: i32 = 1 << 5;

/// The transformed vertices of one meshlet, with four consecutive components per vertex.
#[derive(Default)]
pub struct VertexCache {
    /// x and y in subpixels from the tile's anchor, the bits of the inverse depth, and the outcode.
    projected: [[SimdArray<i32>; 4]; MAX_MESHLET_VERTICES / LANES],
    /// The bits of the clip-space position. Written only for a meshlet that needs clipping.
    clip: [[SimdArray<i32>; 4]; MAX_MESHLET_VERTICES / LANES],
    compact: compact::CompactVertices,
}

/// Appends the potentially visible triangles of `meshlet` to the queues. Returns the number of triangles for which
/// `tile` is the first tile that they overlap.
pub fn process_meshlet<S: Simd>(
    simd: S,
    tile: &Tile,
    (meshlet, prefetcher): (&VisibleMeshlet, &MeshletPrefetcher),
    vertices: &mut VertexCache,
    queues: (&mut TriangleQueue, Option<&mut MicroQueue>),
) -> u32 {
    if meshlet.is_compact && tile.pass.mesh(meshlet.instance_index).topology() == Topology::Triangles {
        compact::process_meshlet(simd, tile, (meshlet, prefetcher), &mut vertices.compact, queues)
    } else {
        (0..MeshletPrefetcher::STEP_COUNT).for_each(|step| prefetcher.run_step(step));
        process_general_meshlet(simd, tile, meshlet, vertices, queues.0)
    }
}

/// Returns the id of the first triangle of `meshlet`.
#[inline(always)]
fn get_first_id(tile: &Tile, meshlet: &VisibleMeshlet) -> i32 {
    let first_slot = meshlet.meshlet_index * MAX_MESHLET_TRIANGLES as u32;
    tile.pass.instance_setup.first_id(meshlet.instance_index).wrapping_add(first_slot) as i32
}

/// Loads 16 vertex positions, and transforms them to clip space.
#[inline(always)]
fn transform_to_clip<S: Simd>(simd: S, positions: &[Float4; LANES], rows: &ClipRows) -> [Floats<S>; 4] {
    let point = Vec3s::from_float4(gather_float4_with(
        simd,
        #[inline(always)]
        |lane| positions[lane],
    ));
    [
        point.dot_affine_row(rows.x),
        point.dot_affine_row(rows.y),
        point.dot_affine_row(rows.z),
        point.dot_affine_row(rows.w),
    ]
}

/// [`process_meshlet`] for any size and topology.
#[inline(never)]
fn process_general_meshlet<S: Simd>(
    simd: S,
    tile: &Tile,
    meshlet: &VisibleMeshlet,
    vertices: &mut VertexCache,
    queue: &mut TriangleQueue,
) -> u32 {
    kernel!(simd, {
        let (instance, view_data) = tile.pass.instance(meshlet.instance_index);
        let (mesh, meshlet_index) = (view_data.mesh(instance), meshlet.meshlet_index as usize);
        let counts = mesh.meshlets[meshlet_index];
        let positions = mesh.position_u[meshlet_index * MAX_MESHLET_VERTICES..].as_chunks::<LANES>().0;
        for (batch, positions) in positions[..usize::from(counts.vertex_count).div_ceil(LANES)].iter().enumerate() {
            let clip = transform_to_clip(simd, positions, &view_data.clip_from_object);
            let mut outcode = splat_i32(simd, 0);
            if meshlet.needs_clipping {
                outcode = compute_outcodes(tile, clip, 2 * view_data.half_width);
                let [x, y, z, w] = clip;
                store_vertices(&mut vertices.clip[batch], [x.bitcast(), y.bitcast(), z.bitcast(), w.bitcast()]);
            }
            let [x, y, inverse_depth] = project_and_snap(tile.anchor, clip);
            store_vertices(&mut vertices.projected[batch], [x, y, inverse_depth, outcode]);
        }

        let raster_state = match mesh.topology() {
            Topology::Triangles => RasterState::for_triangles(view_data),
            Topology::Lines | Topology::Points => {
                RasterState { half_width: Some(view_data.half_width), ..RasterState::TWO_SIDED }
            }
        };
        let first_id = get_first_id(tile, meshlet);
        let triangles = mesh.triangles[meshlet_index * MAX_MESHLET_TRIANGLES..].as_chunks::<LANES>().0;
        let projected = bytemuck::cast_ref(&vertices.projected);
        let mut triangle_count = 0;
        for (batch, indices) in triangles[..usize::from(counts.triangle_count).div_ceil(LANES)].iter().enumerate() {
            let (a, b, c) = (
                gather_vertices(simd, projected, indices, 0),
                gather_vertices(simd, projected, indices, 1),
                gather_vertices(simd, projected, indices, 2),
            );
            let ids = LANE_INDICES.load(simd) + first_id.wrapping_add((batch * LANES) as i32);
            let valid = LANE_INDICES.load(simd).simd_lt(i32::from(counts.triangle_count) - (batch * LANES) as i32);
            let mut unclipped = valid;
            if meshlet.needs_clipping {
                unclipped &= ((a[3] | b[3] | c[3]) & NEEDS_CLIPPING).simd_eq(0);
                let may_overlap = (a[3] & b[3] & c[3] & (NEEDS_CLIPPING - 1)).simd_eq(0);
                for lane in iter_set_bits(mask_to_bits(valid & may_overlap & !unclipped)) {
                    triangle_count +=
                        clip_triangle(simd, tile, vertices, indices[lane], ids[lane], raster_state, queue).min(1);
                }
            }
            let triangles =
                TrianglePacket { x: [a[0], b[0], c[0]], y: [a[1], b[1], c[1]], inverse_depth: [a[2], b[2], c[2]], ids };
            triangle_count += match raster_state.half_width {
                None => cull_and_queue(tile, &triangles, unclipped, raster_state, queue),
                Some(half_width) => expand_lines(tile, &triangles, unclipped, half_width, queue),
            };
        }
        triangle_count
    })
}

/// The face culling and primitive width of a meshlet.
#[derive(Clone, Copy)]
struct RasterState {
    /// Whether triangles that are counterclockwise on screen are drawn.
    draws_counterclockwise: bool,
    /// Whether triangles that are clockwise on screen are drawn.
    draws_clockwise: bool,
    /// Half the width of lines and points, in subpixels. `None` for triangles.
    half_width: Option<i32>,
}

impl RasterState {
    const TWO_SIDED: Self = Self { draws_counterclockwise: true, draws_clockwise: true, half_width: None };

    fn for_triangles(&InstanceViewData { two_sided, is_mirrored, .. }: &InstanceViewData) -> Self {
        Self {
            draws_counterclockwise: two_sided || !is_mirrored,
            draws_clockwise: two_sided || is_mirrored,
            half_width: None,
        }
    }
}

/// Gathers the projected vertex `triangle_vertex` (0, 1 or 2) of 16 triangles.
#[inline(always)]
fn gather_vertices<S: Simd>(
    simd: S,
    projected: &[[i32; 4]; MAX_MESHLET_VERTICES],
    indices: &[[u8; 4]; LANES],
    triangle_vertex: usize,
) -> [Ints<S>; 4] {
    transpose_in_blocks(load_blocks(
        simd,
        #[inline(always)]
        |lane| projected[usize::from(load_scalar(&indices[lane][triangle_vertex])) % MAX_MESHLET_VERTICES],
    ))
}

#[inline(always)]
fn store_vertices<S: Simd>(rows: &mut [SimdArray<i32>; 4], components: [Ints<S>; 4]) {
    for (row, vectors) in rows.iter_mut().zip(transpose_blocks_to_rows(transpose_in_blocks(components))) {
        row.store(vectors);
    }
}

/// Divides by w and snaps to the subpixel grid. Returns x and y relative to `origin`, and the bits of the
/// inverse depth.
#[inline(always)]
fn project_and_snap<S: Simd>(origin: [i32; 2], [x, y, z, w]: [Floats<S>; 4]) -> [Ints<S>; 3] {
    let w_recip = splat_f32(w.simd, 1.0) / w;
    let x = (x * w_recip).clamp_deterministic(-GUARD_BAND, GUARD_BAND).round_ties_even().to_ints();
    let y = (y * w_recip).clamp_deterministic(-GUARD_BAND, GUARD_BAND).round_ties_even().to_ints();
    [x - origin[0], y - origin[1], (z * w_recip).bitcast()]
}

/// Computes outcodes (see [`NEEDS_CLIPPING`]) with the sides of the tile moved outward by `margin` subpixels.
#[inline(always)]
fn compute_outcodes<S: Simd>(tile: &Tile, [x, y, z, w]: [Floats<S>; 4], margin: i32) -> Ints<S> {
    let before_near = !z.simd_le(w * tile.pass.view_transform.near);
    let outside_guard_band = !(x.abs().simd_le(w * GUARD_BAND) & y.abs().simd_le(w * GUARD_BAND));
    let side = |axis: usize, sign: i32| {
        (tile.anchor[axis] + sign * ((ANCHOR_PIXEL[axis] + 2) * SUBPIXELS_PER_PIXEL + margin)) as f32
    };
    let outside = [
        x.simd_lt(w * side(0, -1)),
        x.simd_gt(w * side(0, 1)),
        y.simd_lt(w * side(1, -1)),
        y.simd_gt(w * side(1, 1)),
        before_near,
        before_near | outside_guard_band,
    ];
    let mut outcode = splat_i32(w.simd, 0);
    for (bit, outside) in outside.into_iter().enumerate() {
        outcode = outside.select(outcode | 1 << bit, outcode);
    }
    outcode
}

/// Queues the `active` triangles that pass face culling and whose bounding boxes contain a sample of the tile. Returns
/// the number for which `tile` is the first tile.
#[inline(always)]
fn cull_and_queue<S: Simd>(
    tile: &Tile,
    triangles: &TrianglePacket<S>,
    active: Mask<S>,
    raster_state: RasterState,
    queue: &mut TriangleQueue,
) -> u32 {
    let bounds = triangles.compute_bounds(tile);
    let mut visible = active & bounds.columns[0].simd_le(bounds.columns[1]) & bounds.rows[0].simd_le(bounds.rows[1]);
    if !visible.any_true() {
        return 0;
    }
    let area = compute_double_area(triangles.x, triangles.y);
    visible &= area.simd_lt(if raster_state.draws_counterclockwise { 0.0 } else { f32::NEG_INFINITY })
        | area.simd_gt(if raster_state.draws_clockwise { 0.0 } else { f32::INFINITY });
    queue.push(triangles, mask_to_bits(visible));
    mask_to_bits(visible & bounds.is_first_tile).count_ones()
}

/// Queues a rectangle around the line between the first two vertices of each `active` lane. Returns 0, because lines
/// and points do not count as triangles.
#[inline(never)]
fn expand_lines<S: Simd>(
    tile: &Tile,
    lines: &TrianglePacket<S>,
    active: Mask<S>,
    half_width: i32,
    queue: &mut TriangleQueue,
) -> u32 {
    let simd = lines.ids.simd;
    kernel!(simd, {
        let TrianglePacket { x: [x0, x1, _], y: [y0, y1, _], inverse_depth, ids } = *lines;
        // A point is expanded along the horizontal direction.
        let (dx, dy) =
            (to_floats((x1.simd_eq(x0) & y1.simd_eq(y0)).select(splat_i32(simd, 1), x1 - x0)), to_floats(y1 - y0));
        let scale = splat_f32(simd, half_width as f32) / (dx * dx + dy * dy).sqrt();
        let (dx, dy) = ((dx * scale).round_ties_even().to_ints(), (dy * scale).round_ties_even().to_ints());
        let x = [x0 - dx - dy, x0 - dx + dy, x1 + dx + dy, x1 + dx - dy];
        let y = [y0 - dy + dx, y0 - dy - dx, y1 + dy - dx, y1 + dy + dx];
        let mut z = [inverse_depth[0], inverse_depth[0], inverse_depth[1], inverse_depth[1]];
        for z in &mut z {
            let inverse_depth: Floats<S> = z.bitcast();
            *z = (inverse_depth + inverse_depth.abs() * LINE_DEPTH_BIAS).bitcast();
        }
        for [b, c] in [[1, 2], [2, 3]] {
            let rectangle_half =
                TrianglePacket { x: [x[0], x[b], x[c]], y: [y[0], y[b], y[c]], inverse_depth: [z[0], z[b], z[c]], ids };
            cull_and_queue(tile, &rectangle_half, active, RasterState::TWO_SIDED, queue);
        }
        0
    })
}

/// Clips one triangle or line, and queues the remaining part.
#[inline(never)]
fn clip_triangle<S: Simd>(
    simd: S,
    tile: &Tile,
    vertices: &VertexCache,
    [a, b, c, _]: [u8; 4],
    id: i32,
    raster_state: RasterState,
    queue: &mut TriangleQueue,
) -> u32 {
    let clip: &[[f32; 4]] = bytemuck::cast_slice(&vertices.clip);
    let positions = [a, b, c].map(|index| Vec4::from_array(clip[usize::from(index)]));
    let near = tile.pass.view_transform.near;
    let (polygon, line);
    let clipped = if raster_state.half_width.is_some() {
        line = clip::clip_line([positions[0], positions[1]], near);
        line.as_slice().as_flattened()
    } else {
        polygon = clip::clip_triangle(positions, near);
        polygon.vertices()
    };
    if clipped.is_empty() {
        return 0;
    }
    let mut components = [SimdArray::<f32>::default(); 4];
    for (lane, vertex) in clipped.iter().enumerate() {
        (0..4).for_each(|axis| components[axis].0[lane] = vertex[axis]);
    }
    kernel!(simd, {
        // The same arithmetic as for unclipped triangles, so that shared vertices snap to the same subpixel.
        let [x, y, z, w] = &components;
        let [x, y, inverse_depth] =
            project_and_snap(tile.anchor, [x.load(simd), y.load(simd), z.load(simd), w.load(simd)]);
        let triangles = TrianglePacket {
            x: triangulate_fan(x),
            y: triangulate_fan(y),
            inverse_depth: triangulate_fan(inverse_depth),
            ids: splat_i32(simd, id),
        };
        match raster_state.half_width {
            None => cull_and_queue(
                tile,
                &triangles,
                LANE_INDICES.load(simd).simd_lt(clipped.len() as i32 - 2),
                raster_state,
                queue,
            ),
            Some(half_width) => expand_lines(tile, &triangles, mask_from_bits(simd, 1), half_width, queue),
        }
    })
}

/// Triangulates a polygon with one vertex per lane into a fan with one triangle per lane.
#[inline(always)]
fn triangulate_fan<S: Simd>(vertices: Ints<S>) -> [Ints<S>; 3] {
    [splat_i32(vertices.simd, vertices[0]), vertices.slide::<1>(vertices), vertices.slide::<2>(vertices)]
}
