//! A disjoint-set forest (union-find) with path halving.

pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).collect() }
    }

    /// The lowest index in the set that contains `index`.
    pub fn find_root(&mut self, mut index: u32) -> u32 {
        while self.parents[index as usize] != index {
            self.parents[index as usize] = self.parents[self.parents[index as usize] as usize];
            index = self.parents[index as usize];
        }
        index
    }

    pub fn merge_sets(&mut self, first: u32, second: u32) {
        let (first, second) = (self.find_root(first), self.find_root(second));
        self.parents[first.max(second) as usize] = first.min(second);
    }
}
