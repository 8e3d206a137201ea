//! The octile metric: the length of the shortest 8-connected path on a grid without obstacles.

/// The fixed-point length of a cardinal step.
pub const CARDINAL_LENGTH: u32 = 33_461;
/// The fixed-point length of a diagonal step. Its ratio to [`CARDINAL_LENGTH`] is √2 to nine digits.
pub const DIAGONAL_LENGTH: u32 = 47_321;

/// The numbers of cardinal and of diagonal steps between two tiles, ignoring obstacles.
#[inline]
pub fn count_steps(from: [i32; 2], to: [i32; 2]) -> [u32; 2] {
    let (dx, dy) = (from[0].abs_diff(to[0]), from[1].abs_diff(to[1]));
    [dx.abs_diff(dy), dx.min(dy)]
}

/// The octile distance in fixed point.
#[inline]
pub fn octile_distance(from: [i32; 2], to: [i32; 2]) -> u32 {
    let [cardinal, diagonal] = count_steps(from, to);
    cardinal * CARDINAL_LENGTH + diagonal * DIAGONAL_LENGTH
}

/// The tile at which the diagonal-first path between two tiles changes from diagonal to cardinal steps.
#[inline]
pub fn find_turning_point(from: [i32; 2], to: [i32; 2]) -> [i32; 2] {
    let diagonal = count_steps(from, to)[1] as i32;
    [from[0] + diagonal * (to[0] - from[0]).signum(), from[1] + diagonal * (to[1] - from[1]).signum()]
}
