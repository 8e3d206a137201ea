//! State hashes, for checking that two runs are bit-identical.

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// Hashes the bit patterns of `values`, treating -0 as +0.
///
/// This is 64-bit FNV-1a (Fowler, Noll and Vo) on 32-bit words instead of bytes. A rotation after each word moves the
/// high bits down, which multiplication alone never does.
pub fn hash_floats(values: impl Iterator<Item = f32>) -> u64 {
    values.fold(FNV_OFFSET_BASIS, |hash, value| {
        (hash ^ u64::from((value + 0.0).to_bits())).wrapping_mul(FNV_PRIME).rotate_left(29)
    })
}
