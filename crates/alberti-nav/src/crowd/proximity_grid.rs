//! A uniform grid for neighbor queries among agents, rebuilt in each step by counting sort.

use alberti_core::math::DVec2;

use super::disc::AgentDisc;

/// In meters. It keeps the inverse cell size finite when there are no agents.
const MIN_CELL_SIZE: f32 = 1e-3;
/// Added to cell coordinates to make them positive, so that truncation rounds down.
const COORDINATE_BIAS: f64 = 1e12;

#[derive(Default)]
pub struct ProximityGrid {
    /// Sorted by bucket.
    discs: Vec<AgentDisc>,
    /// The discs of bucket `i` are `discs[bucket_offsets[i]..bucket_offsets[i + 1]]`.
    bucket_offsets: Vec<u32>,
    /// A power of two. Cell coordinates wrap around modulo this, so the table's size is independent of the level's.
    buckets_per_axis: i64,
    /// In cells per meter. A cell is as wide as the largest query range.
    inverse_cell_size: f64,
}

impl ProximityGrid {
    pub fn rebuild(&mut self, discs: &[AgentDisc]) {
        self.buckets_per_axis = (2 * discs.len()).isqrt().next_power_of_two().max(4) as i64;
        self.inverse_cell_size =
            f64::from(discs.iter().fold(MIN_CELL_SIZE, |max, disc| disc.query_range().max(max))).recip();
        self.bucket_offsets.clear();
        self.bucket_offsets.resize((self.buckets_per_axis * self.buckets_per_axis) as usize + 1, 0);
        for disc in discs {
            let bucket = self.bucket_index(self.cell_coordinates(disc.position));
            self.bucket_offsets[bucket] += 1;
        }
        (1..self.bucket_offsets.len())
            .for_each(|bucket| self.bucket_offsets[bucket] += self.bucket_offsets[bucket - 1]);
        self.discs.resize(discs.len(), AgentDisc::default());
        for disc in discs.iter().rev() {
            let bucket = self.bucket_index(self.cell_coordinates(disc.position));
            self.bucket_offsets[bucket] -= 1;
            self.discs[self.bucket_offsets[bucket] as usize] = *disc;
        }
    }

    #[inline]
    fn cell_coordinates(&self, position: DVec2) -> [i64; 2] {
        (position * self.inverse_cell_size + COORDINATE_BIAS).to_array().map(|value| value as i64)
    }

    #[inline]
    fn bucket_index(&self, [x, z]: [i64; 2]) -> usize {
        ((z & (self.buckets_per_axis - 1)) * self.buckets_per_axis + (x & (self.buckets_per_axis - 1))) as usize
    }

    /// The buckets of the 3×3 cells around `position`: a superset of the discs within the largest query range.
    #[inline]
    pub fn query_neighbors(&self, position: DVec2) -> impl Iterator<Item = &[AgentDisc]> {
        let [x, z] = self.cell_coordinates(position);
        let buckets = (-1..=1)
            .flat_map(move |dz| (-1..=1).map(move |dx| self.bucket_index([x.wrapping_add(dx), z.wrapping_add(dz)])));
        buckets
            .map(|bucket| &self.discs[self.bucket_offsets[bucket] as usize..self.bucket_offsets[bucket + 1] as usize])
    }
}
