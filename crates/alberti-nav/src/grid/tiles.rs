//! The tile data of a grid map.

use alberti_core::Invalid;
use alberti_core::archive::Archive;

use crate::cost::validate_area_cost;

/// A grid with a character for each tile, and a traversal cost for each character. Coordinates are `[x, y]`, from the
/// top left.
///
/// As in Moving AI maps, `.`, `G` and `S` cost 1, and so does a space. Any other character is impassable until it is
/// given a cost.
#[doc(alias = "Grid")]
#[derive(Clone, Debug, PartialEq, Archive)]
pub struct Tiles {
    pub(super) size: [usize; 2],
    /// In row-major order.
    pub(super) characters: Vec<u8>,
    /// The area cost of each character.
    pub(super) area_costs: [f32; 256],
}

impl Tiles {
    /// The maximum width and height, in tiles.
    pub const MAX_SIDE: usize = 8192;

    /// Creates a grid from one character per tile, in row-major order.
    pub fn new([width, height]: [usize; 2], characters: Vec<u8>) -> Result<Self, Invalid> {
        Invalid::check(
            [width, height].iter().all(|side| (1..=Self::MAX_SIDE).contains(side)),
            "rows",
            format_args!("must have a width and height in [1, {}] tiles, got {width}x{height}", Self::MAX_SIDE),
        )?;
        Invalid::check(
            characters.len() == width * height,
            "rows",
            format_args!("must have {width}x{height} characters, got {}", characters.len()),
        )?;
        let area_costs =
            std::array::from_fn(|character| if b".GS ".contains(&(character as u8)) { 1.0 } else { f32::INFINITY });
        Ok(Self { size: [width, height], characters, area_costs })
    }

    /// Creates a grid from rows of ASCII characters, from top to bottom.
    pub fn from_rows(rows: &[impl AsRef<str>]) -> Result<Self, Invalid> {
        let (rows, width) = (rows.iter().map(AsRef::as_ref), rows.first().map_or(0, |row| row.as_ref().len()));
        if let Some(character) = rows.clone().flat_map(str::chars).find(|character| !character.is_ascii()) {
            return Err(Invalid::new("rows", format!("must contain only ASCII characters, got {character:?}")));
        }
        if let Some(length) = rows.clone().map(str::len).find(|&length| length != width) {
            return Err(Invalid::new("rows", format!("must all have the same length, got {width} and {length}")));
        }
        Self::new([width, rows.len()], rows.flat_map(str::bytes).collect())
    }

    /// Creates a grid from one cost per tile, in row-major order. Each of at most 256 distinct costs gets a character.
    pub fn from_costs(size: [usize; 2], costs: impl IntoIterator<Item = f32>) -> Result<Self, Invalid> {
        let mut distinct_costs = Vec::new();
        let find_character = |cost: f32| {
            let index = distinct_costs.iter().position(|&known| known == cost).unwrap_or(distinct_costs.len());
            if index == distinct_costs.len() {
                validate_area_cost(cost)?;
                distinct_costs.push(cost);
            }
            u8::try_from(index).map_err(|_| Invalid::new("costs", "must have at most 256 distinct values"))
        };
        let mut tiles = Self::new(size, costs.into_iter().map(find_character).collect::<Result<_, _>>()?)?;
        tiles.area_costs = std::array::from_fn(|index| distinct_costs.get(index).copied().unwrap_or(f32::INFINITY));
        Ok(tiles)
    }

    /// Sets the cost per tile width of crossing tiles with this character: from 0.1 to 1000, or infinity for
    /// impassable.
    pub fn set_cost(&mut self, character: u8, cost: f32) -> Result<(), Invalid> {
        validate_area_cost(cost).map(|()| self.area_costs[usize::from(character)] = cost)
    }

    /// The width and height, in tiles.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The character of a tile, or `None` outside the grid.
    pub fn character(&self, [x, y]: [i32; 2]) -> Option<u8> {
        ((x as usize) < self.size[0] && (y as usize) < self.size[1])
            .then(|| self.characters[y as usize * self.size[0] + x as usize])
    }

    /// The cost of a tile. It is infinite if the tile is impassable or outside the grid.
    #[inline]
    pub fn cost(&self, tile: [i32; 2]) -> f32 {
        self.character(tile).map_or(f32::INFINITY, |character| self.area_costs[usize::from(character)])
    }

    /// Finds the passable tile nearest to `[x, y]`, if there is one.
    pub fn find_nearest_passable(&self, [x, y]: [i32; 2]) -> Option<[i32; 2]> {
        let tiles = (0..self.size[1] as i32).flat_map(|y| (0..self.size[0] as i32).map(move |x| [x, y]));
        let distance_squared =
            |&[u, v]: &[i32; 2]| u64::from(u.abs_diff(x)).pow(2).saturating_add(u64::from(v.abs_diff(y)).pow(2));
        tiles.filter(|&tile| self.cost(tile).is_finite()).min_by_key(distance_squared)
    }

    /// The minimum and maximum cost of the passable tiles, or `[1, 1]` if there are none.
    pub(super) fn compute_cost_range(&self) -> [f32; 2] {
        let mut is_used = [false; 256];
        self.characters.iter().for_each(|&character| is_used[usize::from(character)] = true);
        let used = || self.area_costs.into_iter().zip(is_used).filter(|&(cost, is_used)| is_used && cost.is_finite());
        [f32::min, f32::max].map(|select| used().map(|(cost, _)| cost).reduce(select).unwrap_or(1.0))
    }

    /// The tiles' costs, row by row.
    pub(super) fn cost_rows(&self) -> impl Iterator<Item = impl Iterator<Item = f32>> {
        self.characters
            .chunks(self.size[0])
            .map(|row| row.iter().map(|&character| self.area_costs[usize::from(character)]))
    }
}
