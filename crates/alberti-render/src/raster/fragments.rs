//! The blended fragments of a tile, in front-to-back order for every sample.
//!
//! It is an A-buffer (Carpenter, "The A-buffer, an Antialiased Hidden Surface Method", 1984) of blocks instead of
//! pixels, sorted before shading. Fragments arrive roughly front to back, and most blocks keep that order. Only the
//! blocks in which some sample is out of order are sorted, and a fragment there is split where it intersects another.

use super::block_list::TriangleBlock;
use super::cell_test::{CellCoverage, CellTest};
use super::coverage::Coverage;
use super::setup::{DepthPlane, TriangleSetup};
use super::visibility_buffer::VisibilityBuffer;
use crate::tiling::{BLOCK_COUNT, CELL_COUNT, MAX_SAMPLES, SamplePattern};
use alberti_core::simd::*;

/// The relative difference of inverse depth below which surfaces count as coplanar, and keep their draw order.
const DEPTH_TOLERANCE: f32 = 1e-5;

type SampleDepths = [SimdArray<f32>; MAX_SAMPLES];

/// The visible samples of one triangle in one block, or all samples of several blocks of a cell.
#[derive(Clone, Copy, Default)]
pub struct Fragment {
    pub coverage: Coverage,
    pub id: i32,
    /// The index of its instance among those of the tile, in draw order.
    pub draw_index: u32,
    pub block: u16,
    /// Bit `i` selects the block `i` after `block`. Unless it is 1, `block` is the first of its cell.
    pub block_mask: u16,
    depth: DepthPlane,
}

impl Fragment {
    #[inline(always)]
    pub fn block_count(&self) -> usize {
        self.block_mask.count_ones() as usize
    }

    /// Removes the blocks in `cell_mask`, a bit mask of those of its cell, and returns them as one fragment each.
    fn split_off(&mut self, cell_mask: u16) -> impl Iterator<Item = Self> + use<> {
        let (original, removed) = (*self, self.block_mask & cell_mask >> (self.block % LANES as u16));
        self.block_mask &= !removed;
        iter_set_bits(removed).map(move |offset| Self {
            block: original.block + offset as u16,
            block_mask: 1,
            ..original
        })
    }
}

/// Bounds of the inverse depths in each block of a cell.
#[derive(Clone, Copy)]
struct CellDepths {
    /// The greatest of the opaque surfaces.
    closest_opaque: SimdArray<f32>,
    /// The least of all fragments so far.
    farthest: SimdArray<f32>,
    /// The index of the last fragment that was accepted without a test per sample, or -1.
    last_accepted: SimdArray<i32>,
}

/// The fragment list of one thread.
#[derive(Default)]
pub struct FragmentList {
    fragments: Vec<Fragment>,
    /// For each sample and block, the least inverse depth of the fragments that were tested per sample. Allocated by the
    /// first tile with blending.
    farthest: Vec<SimdArray<f32>>,
    cell_depths: Vec<CellDepths>,
    /// Bit mask of the cells in which `farthest` and `cell_depths` are valid.
    initialized_cells: u32,
    /// For each cell, a bit mask of the blocks in which a sample may be out of order.
    unordered_blocks: [u16; CELL_COUNT],
    /// The fragments of the unordered blocks, each with its index in `fragments`.
    unordered: Vec<(Fragment, u32)>,
    /// The pieces of those fragments, each with the pass over the instances in which it is drawn.
    pieces: Vec<(Fragment, u32)>,
    /// For each fragment of the block being sorted, the greatest inverse depth of those after it.
    suffix_depths: Vec<SampleDepths>,
    sorter: CountingSorter,
}

/// The buffers of a stable counting sort.
#[derive(Default)]
struct CountingSorter {
    offsets: Vec<u32>,
    source: Vec<(Fragment, u32)>,
}

impl CountingSorter {
    fn sort(&mut self, items: &mut [(Fragment, u32)], get_key: impl Fn(&(Fragment, u32)) -> usize) {
        self.offsets.clear();
        self.offsets.resize(items.iter().map(&get_key).max().map_or(0, |max| max + 1), 0);
        items.iter().for_each(|item| self.offsets[get_key(item)] += 1);
        self.offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
        self.source.clear();
        self.source.extend_from_slice(items);
        for item in &self.source {
            let offset = &mut self.offsets[get_key(item)];
            items[*offset as usize] = *item;
            *offset += 1;
        }
    }
}

impl FragmentList {
    pub fn clear(&mut self) {
        const UNBOUNDED: SimdArray<f32> = SimdArray([f32::MAX; LANES]);
        self.fragments.clear();
        (self.initialized_cells, self.unordered_blocks) = (0, [0; _]);
        self.farthest.resize(BLOCK_COUNT * MAX_SAMPLES, UNBOUNDED);
        self.cell_depths.resize(
            CELL_COUNT,
            CellDepths { closest_opaque: UNBOUNDED, farthest: UNBOUNDED, last_accepted: SimdArray([-1; LANES]) },
        );
    }

    pub fn as_slice(&self) -> &[Fragment] {
        &self.fragments
    }

    /// Appends the samples of the first `triangle_count` triangles that pass the coverage test, and the depth test against
    /// `visibility`. Every cell that they overlap must be initialized there.
    #[inline(always)]
    pub fn extend<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        (setup, cell_test, triangle_count): (&TriangleSetup, &CellTest<S>, usize),
        visibility: &VisibilityBuffer,
        draw_index: u32,
    ) {
        for triangle in 0..triangle_count.min(LANES) {
            let (depth_range, coverage) = (cell_test.get_depth_range(triangle), Coverage::full(SAMPLES));
            let (id, depth) = (setup.ids.0[triangle], setup.get_depth_plane(triangle));
            let template = Fragment { coverage, id, draw_index, block: 0, block_mask: 1, depth };
            cell_test.for_each_cell(
                triangle,
                #[inline(always)]
                |CellCoverage { cell, active, interior, max_inverse_depth }| {
                    let active = active & mask_to_bits(max_inverse_depth.simd_ge(visibility.hiz()[cell].load(simd)));
                    if self.initialized_cells >> cell & 1 == 0 {
                        self.initialize_cell::<S, SAMPLES>(simd, cell, visibility);
                    }
                    let depth_bounds = [max_inverse_depth - depth_range, max_inverse_depth];
                    let accepted = self.accept_blocks(cell, [active, interior], depth_bounds);
                    if accepted != 0 {
                        self.fragments.push(Fragment {
                            block: (cell * LANES) as u16,
                            block_mask: accepted,
                            ..template
                        });
                    }
                    for lane in iter_set_bits(active & !accepted) {
                        let block = TriangleBlock::new(triangle, cell * LANES + lane);
                        let coverage = self.test_samples::<S, SAMPLES>(simd, setup, block, visibility);
                        if coverage != Coverage::EMPTY {
                            self.fragments.push(Fragment { coverage, block: block.block_index() as u16, ..template });
                        }
                    }
                },
            );
        }
    }

    #[inline(never)]
    fn initialize_cell<S: Simd, const SAMPLES: usize>(&mut self, simd: S, cell: usize, visibility: &VisibilityBuffer) {
        kernel!(simd, {
            let (depths, unbounded) = (&mut self.cell_depths[cell], SimdArray([f32::MAX; LANES]));
            depths.closest_opaque.store(visibility.reduce_blocks::<S, true>(simd, cell));
            (depths.farthest, depths.last_accepted) = (unbounded, SimdArray([-1; LANES]));
            self.farthest[cell * LANES * SAMPLES..][..LANES * SAMPLES].fill(unbounded);
            self.initialized_cells |= 1 << cell;
        });
    }

    /// Returns a bit mask of the blocks of `cell` that a triangle covers entirely, between the earlier fragments and
    /// the opaque surfaces. The next fragment must be theirs.
    /// `active` and `interior` are as in [`CellCoverage`], and `min` and `max` bound the inverse depth in each block.
    #[inline(always)]
    fn accept_blocks<S: Simd>(&mut self, cell: usize, [active, interior]: [u16; 2], [min, max]: [Floats<S>; 2]) -> u16 {
        let (simd, depths) = (min.simd, &mut self.cell_depths[cell]);
        let (farthest, last_accepted) = (depths.farthest.load(simd), depths.last_accepted.load(simd));
        let accepted = active
            & interior
            & mask_to_bits(min.simd_gt(depths.closest_opaque.load(simd)))
            & mask_to_bits(max.simd_le(add_tolerance(farthest)));
        depths.farthest.store(mask_from_bits(simd, active).select(min.min_deterministic(farthest), farthest));
        let index = splat_i32(simd, self.fragments.len() as i32);
        depths.last_accepted.store(mask_from_bits(simd, accepted).select(index, last_accepted));
        accepted
    }

    /// Returns the samples of `triangle_block` that pass the coverage test, and the depth test against `visibility`.
    #[inline(always)]
    fn test_samples<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        setup: &TriangleSetup,
        triangle_block: TriangleBlock,
        visibility: &VisibilityBuffer,
    ) -> Coverage {
        let (block, increments) =
            (triangle_block.block_index(), setup.evaluate_block::<S, false>(simd, triangle_block));
        let last_accepted = self.fragments.get(self.cell_depths[block / LANES].last_accepted.0[block % LANES] as usize);
        let samples = if SAMPLES == 1 { SamplePattern::One } else { SamplePattern::Four };
        let (farthest, mut coverage, mut closer) =
            (&mut self.farthest[block * SAMPLES..][..SAMPLES], Coverage::EMPTY, 0);
        for (sample, layer) in visibility.layers::<SAMPLES>(block).iter().enumerate() {
            let inverse_depth = increments.compute_inverse_depth(sample);
            let visible = increments.test_coverage(sample) & inverse_depth.simd_ge(layer.inverse_depth.load(simd));
            let (inverse_depth, mut previous) =
                (visible.select(inverse_depth, splat_f32(simd, f32::NAN)), farthest[sample].load(simd));
            if let Some(fragment) = last_accepted {
                previous = fragment.depth.evaluate(simd, block, samples, sample).min_deterministic(previous);
            }
            closer |= mask_to_bits(inverse_depth.simd_gt(add_tolerance(previous)));
            farthest[sample].store(inverse_depth.min_deterministic(previous));
            coverage.insert(sample, mask_to_bits(visible));
        }
        self.unordered_blocks[block / LANES] |= u16::from(closer != 0) << (block % LANES);
        coverage
    }

    /// Removes the samples that are closer than the surface in `front`, where it has one.
    #[inline(never)]
    pub fn retain_behind<S: Simd>(&mut self, simd: S, samples: SamplePattern, front: &VisibilityBuffer) {
        self.unordered.clear();
        self.unordered.extend(self.fragments.drain(..).flat_map(|mut fragment| fragment.split_off(u16::MAX)).zip(0..));
        self.fragments.extend(self.unordered.iter().map(|&(fragment, _)| fragment));
        let fragments = &mut self.fragments;
        kernel!(simd, {
            for fragment in fragments.iter_mut() {
                let block = usize::from(fragment.block);
                if front.initialized_cells >> (block / LANES) & 1 == 0 {
                    continue;
                }
                for (sample, layer) in front.block(block).iter().enumerate() {
                    let is_closer =
                        fragment.depth.evaluate(simd, block, samples, sample).simd_gt(layer.inverse_depth.load(simd));
                    fragment.coverage.remove(sample, mask_to_bits(is_closer & layer.find_covered(simd)));
                }
            }
            fragments.retain(|fragment| fragment.coverage != Coverage::EMPTY);
        });
    }

    /// Reorders the list so that every sample meets its fragments from front to back, in few runs of one instance.
    pub fn sort<S: Simd>(&mut self, simd: S, samples: SamplePattern) {
        let Self { fragments, unordered_blocks, unordered, pieces, suffix_depths, sorter, .. } = self;
        if *unordered_blocks == [0; CELL_COUNT] {
            return;
        }
        unordered.clear();
        fragments.retain_mut(|fragment| {
            let pieces = fragment.split_off(unordered_blocks[usize::from(fragment.block) / LANES]);
            unordered.extend(pieces.zip(unordered.len() as u32..));
            fragment.block_mask != 0
        });
        sorter.sort(unordered, |(fragment, _)| fragment.block.into());
        pieces.clear();
        for mut remaining in unordered.chunk_by_mut(|a, b| a.0.block == b.0.block) {
            let first_piece = pieces.len();
            for sweep in 0.. {
                let remaining_count = emit_closest(simd, samples, remaining, suffix_depths, pieces);
                remaining = &mut remaining[..remaining_count];
                match sweep {
                    _ if remaining.is_empty() => break,
                    0 => {
                        let get_depth = |fragment: &Fragment| fragment.depth.evaluate_center(fragment.block.into());
                        remaining
                            .sort_unstable_by(|a, b| get_depth(&b.0).total_cmp(&get_depth(&a.0)).then(a.1.cmp(&b.1)));
                    }
                    // Beyond a line where several surfaces intersect, their order is reversed.
                    _ => remaining.reverse(),
                }
            }
            let (mut current_pass, mut draw_index) = (0, 0);
            for (piece, pass) in &mut pieces[first_piece..] {
                current_pass += u32::from(piece.draw_index < draw_index);
                (*pass, draw_index) = (current_pass, piece.draw_index);
            }
        }
        sorter.sort(pieces, |(piece, _)| piece.draw_index as usize);
        sorter.sort(pieces, |&(_, pass)| pass as usize);
        fragments.extend(pieces.iter().map(|&(piece, _)| piece));
    }
}

#[inline(always)]
fn add_tolerance<S: Simd>(inverse_depth: Floats<S>) -> Floats<S> {
    inverse_depth + inverse_depth.abs() * DEPTH_TOLERANCE
}

/// Sweeps the `fragments` of one block, and moves to `pieces` each sample that no remaining fragment is in front of.
/// The closest one always qualifies. Moves the fragments with samples left to the start, and returns their count.
#[inline(never)]
fn emit_closest<S: Simd>(
    simd: S,
    samples: SamplePattern,
    fragments: &mut [(Fragment, u32)],
    suffix_depths: &mut Vec<SampleDepths>,
    pieces: &mut Vec<(Fragment, u32)>,
) -> usize {
    const NONE: SampleDepths = [SimdArray([f32::NEG_INFINITY; LANES]); MAX_SAMPLES];
    suffix_depths.resize(suffix_depths.len().max(fragments.len()), NONE);
    kernel!(simd, {
        let (block, mut closest) = (usize::from(fragments[0].0.block), NONE);
        for ((fragment, _), suffix) in fragments.iter().zip(suffix_depths.iter_mut()).rev() {
            for sample in 0..samples.count() {
                suffix[sample] = closest[sample];
                let (depth, previous) =
                    (fragment.depth.evaluate(simd, block, samples, sample), closest[sample].load(simd));
                let covered = mask_from_bits(simd, fragment.coverage.get(sample));
                closest[sample].store(covered.select(depth.max_deterministic(previous), previous));
            }
        }
        let (mut deferred_depths, mut remaining_count) = (NONE, 0);
        for (index, suffix) in suffix_depths.iter().enumerate().take(fragments.len()) {
            let (mut piece, mut deferred) = (fragments[index].0, fragments[index]);
            for sample in 0..samples.count() {
                let (depth, previous) =
                    (piece.depth.evaluate(simd, block, samples, sample), deferred_depths[sample].load(simd));
                let is_behind = mask_from_bits(simd, piece.coverage.get(sample))
                    & add_tolerance(depth).simd_lt(suffix[sample].load(simd).max_deterministic(previous));
                deferred_depths[sample].store(is_behind.select(depth.max_deterministic(previous), previous));
                deferred.0.coverage.remove(sample, !mask_to_bits(is_behind));
                piece.coverage.remove(sample, mask_to_bits(is_behind));
            }
            if piece.coverage != Coverage::EMPTY {
                pieces.push((piece, 0));
            }
            if deferred.0.coverage != Coverage::EMPTY {
                fragments[remaining_count] = deferred;
                remaining_count += 1;
            }
        }
        remaining_count
    })
}
