//! Loop unrolling for kernels.

/// Evaluates `$body` with `$index` bound to each of the literals. The compiler does not unroll a loop with a large body,
/// and then keeps the vectors that it indexes in memory.
macro_rules! unroll {
    (for $index:ident in [$($value:literal),*] $body:block) => {
        $({
            let $index: usize = $value;
            $body
        })*
    };
}
pub(crate) use unroll;
