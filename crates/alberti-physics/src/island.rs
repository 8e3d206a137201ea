//! Islands: connected components of the constraint graph, by union-find with path halving (Tarjan and van Leeuwen,
//! 1984).

use super::solver::Constraint;

/// Disjoint sets of the dynamic bodies that constraints connect, with a mark for each set.
#[derive(Default)]
pub struct IslandBuilder {
    parents: Vec<u32>,
    is_marked: Vec<bool>,
}

impl IslandBuilder {
    /// Partitions the `awake` bodies into islands, none of them marked.
    pub fn build<'a>(&mut self, body_count: usize, awake: &[u32], constraints: impl Iterator<Item = &'a Constraint>) {
        self.parents.resize(body_count, 0);
        self.is_marked.resize(body_count, false);
        for &index in awake {
            (self.parents[index as usize], self.is_marked[index as usize]) = (index, false);
        }
        for constraint in constraints.filter(|constraint| constraint.is_dynamic == [true; 2]) {
            let [a, b] = constraint.bodies.map(|index| self.find_root(index));
            self.parents[a.max(b)] = a.min(b) as u32;
        }
    }

    pub fn is_root(&self, index: u32) -> bool {
        self.parents[index as usize] == index
    }

    pub fn find_root(&mut self, mut index: u32) -> usize {
        while self.parents[index as usize] != index {
            self.parents[index as usize] = self.parents[self.parents[index as usize] as usize];
            index = self.parents[index as usize];
        }
        index as usize
    }

    pub fn mark(&mut self, body: u32) {
        let root = self.find_root(body);
        self.is_marked[root] = true;
    }

    pub fn is_marked(&mut self, body: u32) -> bool {
        let root = self.find_root(body);
        self.is_marked[root]
    }
}
