//! Software prefetch hints. They do nothing on architectures other than x86-64.

const CACHE_LINE_BYTES: usize = 64;

/// Prefetches the cache lines of `items`.
#[inline(always)]
pub fn prefetch_slice<T>(items: &[T]) {
    (0..items.len()).step_by((CACHE_LINE_BYTES / size_of::<T>()).max(1)).for_each(|index| prefetch(items, index));
}

/// Prefetches the cache lines of a `value` that spans several.
#[inline(always)]
pub fn prefetch_value<T>(value: &T) {
    (0..size_of::<T>())
        .step_by(CACHE_LINE_BYTES)
        .for_each(|offset| prefetch_address(std::ptr::from_ref(value).wrapping_byte_add(offset)));
}

/// Prefetches the cache line of `items[index]` for reading. `index` may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_address(items.as_ptr().wrapping_add(index));
}

#[inline(always)]
fn prefetch_address<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "there is no safe prefetch API")]
    // SAFETY: every x86-64 CPU supports SSE, and a prefetch neither faults nor modifies memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}
