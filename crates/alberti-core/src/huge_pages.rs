//! `Vec` allocation backed by transparent huge pages. With 4 KiB pages, page faults take a third of the time to load a
//! model.

use std::hint::black_box;

use bytemuck::Zeroable;
use rayon::iter::IndexedParallelIterator;

use crate::limits::check_available_memory;

/// Allocates `count` zeroed elements.
pub fn zeroed<T: Zeroable + Clone>(count: usize) -> Vec<T> {
    let mut buffer = vec![T::zeroed(); count];
    advise_huge_pages(&mut buffer);
    buffer
}

/// Allocates an empty `Vec` with capacity for `count` elements.
pub fn with_capacity<T>(count: usize) -> Vec<T> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, count);
    buffer
}

/// Reserves capacity for exactly `count` more elements.
pub fn reserve<T>(buffer: &mut Vec<T>, count: usize) {
    buffer.reserve_exact(count);
    advise_huge_pages(buffer.spare_capacity_mut());
}

/// Collects a parallel iterator, in order.
pub fn collect<T: Send>(items: impl IndexedParallelIterator<Item = T>) -> Vec<T> {
    let mut buffer = with_capacity(items.len());
    items.collect_into_vec(&mut buffer);
    buffer
}

/// Makes glibc serve the calling thread's next 62 MiB of allocations from huge pages, and reuse freed blocks instead of
/// unmapping them. It affects the whole process, so only an executable should call it, once on each thread.
///
/// Freeing a mapped block of up to 32 MiB raises glibc's mmap threshold to that size, and its trim threshold to twice
/// that (see `mallopt(3)`). Smaller blocks then extend the heap, which keeps their advice after they are freed.
pub fn prepare_thread_heap() {
    const MMAP_THRESHOLD_BYTES: usize = (32 << 20) - (256 << 10);
    const BLOCK_BYTES: usize = 31 << 20;
    /// With less address space than this, the heap must not retain any.
    const MIN_AVAILABLE_BYTES: u64 = 2 << 30;
    if cfg!(all(target_os = "linux", target_env = "gnu")) && check_available_memory(MIN_AVAILABLE_BYTES).is_ok() {
        black_box(Vec::<u8>::with_capacity(MMAP_THRESHOLD_BYTES));
        black_box([BLOCK_BYTES; 2].map(with_capacity::<u8>));
    }
}

/// Requests huge pages for the aligned 2 MiB ranges within `items`. It is only a hint, so failure is ignored.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library does not wrap `madvise`")]
fn advise_huge_pages<T>(items: &mut [T]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let start = items.as_mut_ptr().cast::<u8>();
    let alignment_offset = start.addr().next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
    let byte_count = size_of_val(items).saturating_sub(alignment_offset) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if byte_count > 0 {
        // SAFETY: the range lies within `items`, and this advice changes neither contents nor protection.
        unsafe { libc::madvise(start.wrapping_add(alignment_offset).cast(), byte_count, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: &mut [T]) {}
