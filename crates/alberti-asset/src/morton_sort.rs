//! Sorts the primitives of a mesh by the Morton code of their center (Morton, "A Computer Oriented Geodetic Data Base
//! and a New Technique in File Sequencing", 1966).
//!
//! The sort is a radix sort: one pass partitions the keys into buckets by their most significant digit, and the buckets,
//! which usually fit in the cache, are then sorted in parallel, least significant digit first.

use alberti_core::huge_pages;
use alberti_core::math::Aabb;
use rayon::prelude::*;

use crate::MeshData;

/// A primitive's Morton code in the high 32 bits, and its index in the low 32 bits.
pub(crate) type SortKey = u64;

/// The number of cells on each axis of the grid. A code has 30 bits.
const CELL_COUNT: usize = 1024;
/// The bits of each of the three digits of a code.
const DIGIT_BITS: u32 = 10;
const RADIX: usize = 1 << DIGIT_BITS;
/// A comparison sort is faster than a radix sort for up to this many keys.
const MAX_COMPARISON_SORT_LENGTH: usize = 256;
/// The fewest elements that are worth a parallel task.
const MIN_TASK_SIZE: usize = 16384;

/// Each cell coordinate with bit `i` moved to bit `3i`.
const SPREAD_BITS: [u32; CELL_COUNT] = {
    let (mut table, mut cell) = ([0; CELL_COUNT], 1);
    while cell < CELL_COUNT {
        table[cell] = table[cell / 2] << 3 | (cell % 2) as u32;
        cell += 1;
    }
    table
};

/// Replaces the contents of `keys` with the sorted keys of the primitives of `data`.
pub(crate) fn sort_by_morton_code(data: &MeshData, keys: &mut Vec<SortKey>, scratch: &mut Vec<SortKey>) {
    compute_keys(data, scratch);
    if keys.capacity() == 0 {
        huge_pages::reserve(keys, scratch.len());
    }
    keys.resize(scratch.len(), 0);
    sort_keys(scratch, keys);
}

/// Replaces the contents of `keys` with the keys of the primitives of `data`, in index order.
fn compute_keys(data: &MeshData, keys: &mut Vec<SortKey>) {
    const MAX_CELL: f32 = (CELL_COUNT - 1) as f32;
    let positions = &data.positions;
    let bounds = positions.par_chunks(MIN_TASK_SIZE).map(|chunk| Aabb::from_points(chunk.iter().copied()));
    let bounds = bounds.reduce(|| Aabb::EMPTY, Aabb::union);
    let cells_per_unit = MAX_CELL / (2.0 * bounds.half_size().max_element());
    let new_keys = ((0..data.primitive_count()).into_par_iter().with_min_len(MIN_TASK_SIZE)).map(|index| {
        // Unlike the centroid, the AABB center is the same for both triangles of a quad.
        let [a, b, c] = data.get_primitive_indices(index).map(|vertex| positions[vertex as usize]);
        let center = Aabb { min: a.min(b).min(c), max: a.max(b).max(c) }.center();
        let cells = ((center - bounds.min) * cells_per_unit).to_array();
        let [x, y, z] = cells.map(|cell| SPREAD_BITS[usize::from(cell as u16).min(CELL_COUNT - 1)]);
        SortKey::from(x << 2 | z << 1 | y) << 32 | index as SortKey
    });
    if keys.capacity() == 0 {
        huge_pages::reserve(keys, new_keys.len());
    }
    new_keys.collect_into_vec(keys);
}

/// Writes the keys of `source`, which are in index order, to `sorted` in ascending order. It overwrites `source`.
fn sort_keys(source: &mut [SortKey], sorted: &mut [SortKey]) {
    if source.len() <= MAX_COMPARISON_SORT_LENGTH {
        sorted.copy_from_slice(source);
        return sorted.sort_unstable();
    }
    let bucket_ends = sort_by_digit(source, sorted, 2);
    sort_buckets(sorted, source, &bucket_ends, 0);
}

/// Sorts each bucket of `keys`. `bucket_ends` are offsets in an array in which `keys` starts at `start`.
fn sort_buckets(keys: &mut [SortKey], scratch: &mut [SortKey], bucket_ends: &[u32], start: u32) {
    if keys.len() <= MAX_COMPARISON_SORT_LENGTH {
        return keys.sort_unstable();
    }
    if bucket_ends.len() == 1 {
        sort_by_digit(keys, scratch, 0);
        sort_by_digit(scratch, keys, 1);
        return;
    }
    let (is_parallel, (lower_ends, upper_ends)) =
        (keys.len() > MIN_TASK_SIZE, bucket_ends.split_at(bucket_ends.len() / 2));
    let middle = lower_ends[lower_ends.len() - 1];
    let (lower_keys, upper_keys) = keys.split_at_mut((middle - start) as usize);
    let (lower_scratch, upper_scratch) = scratch.split_at_mut(lower_keys.len());
    let mut sort_lower = || sort_buckets(lower_keys, lower_scratch, lower_ends, start);
    let mut sort_upper = || sort_buckets(upper_keys, upper_scratch, upper_ends, middle);
    if is_parallel {
        rayon::join(sort_lower, sort_upper);
    } else {
        sort_lower();
        sort_upper();
    }
}

/// A stable counting sort by one digit of the code. Returns the end offset of each digit value in `destination`.
#[inline(never)]
fn sort_by_digit(source: &[SortKey], destination: &mut [SortKey], digit_index: u32) -> [u32; RADIX] {
    let get_digit = |key: SortKey| (key >> (32 + DIGIT_BITS * digit_index)) as usize % RADIX;
    let (mut offsets, mut total) = ([0; RADIX], 0);
    source.iter().for_each(|&key| offsets[get_digit(key)] += 1);
    for offset in &mut offsets {
        (*offset, total) = (total, total + *offset);
    }
    for &key in source {
        let offset = &mut offsets[get_digit(key)];
        destination[*offset as usize] = key;
        *offset += 1;
    }
    offsets
}
