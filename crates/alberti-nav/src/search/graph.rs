//! Directed graphs with fixed-point costs: the interface between maps and searches.

use alberti_core::archive::Archive;
use alberti_core::math::DVec2;
use alberti_core::parallel;

/// The maximum number of edges that are materialized, which take 64 MB.
const MAX_MATERIALIZED_EDGES: usize = 8_000_000;
/// The number of nodes whose edges are computed between checks of [`MAX_MATERIALIZED_EDGES`].
const MATERIALIZE_BATCH_LEN: usize = 1024;

/// An edge to `node`, or the connection between `node` and an endpoint of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Archive)]
pub struct OutEdge {
    pub node: u32,
    pub cost: u32,
}

/// Scratch buffers in which a map computes edges on demand. Only navmeshes use any but `edges`.
#[derive(Default)]
pub struct EdgeScratch {
    pub edges: Vec<OutEdge>,
    /// The stack of visibility cones. Each has its entry portal, its right and left rays, and whether a node has been
    /// reported on each ray.
    pub cones: Vec<(u32, [DVec2; 2], [bool; 2])>,
    /// The polygons that contain the origin of a visibility query.
    pub origin_polygons: Vec<u32>,
    /// The polygons that contain the target of a visibility query.
    pub target_polygons: Vec<u32>,
}

/// A graph that may be implicit: it can compute a node's edges on demand.
pub trait SearchGraph: Sync {
    fn node_count(&self) -> usize;

    fn out_edges<'a>(&'a self, node: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge];

    /// The out-edges of `node`, given that its shortest path arrives from `parent`, which is `NULL_INDEX` for a start
    /// node. Edges that cannot continue a shortest path may be omitted.
    #[inline]
    fn successors<'a>(&'a self, _parent: u32, node: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        self.out_edges(node, scratch)
    }
}

/// An explicit graph in compressed sparse row (CSR) form.
#[derive(Clone, Debug, Default, PartialEq, Archive)]
pub struct CsrGraph {
    /// The edges of node `i` are `edges[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<u32>,
    edges: Vec<OutEdge>,
}

impl CsrGraph {
    /// Builds a graph from `(source node, edge)` pairs. It drops self-loops, and keeps the cheapest of parallel edges.
    pub fn new(node_count: usize, edges: impl Iterator<Item = (u32, OutEdge)>) -> Self {
        let mut sorted: Vec<_> = edges.filter(|(from, edge)| *from != edge.node).collect();
        parallel::sort_unstable(&mut sorted);
        sorted.dedup_by_key(|(from, edge)| (*from, edge.node));
        let mut offsets = vec![0; node_count + 1];
        sorted.iter().for_each(|&(from, _)| offsets[from as usize + 1] += 1);
        (0..node_count).for_each(|node| offsets[node + 1] += offsets[node]);
        Self { offsets, edges: sorted.iter().map(|&(_, edge)| edge).collect() }
    }

    /// Builds a graph from each node's edges, which must be sorted by target node.
    pub fn from_sorted_lists(edge_lists: impl Iterator<Item = impl Iterator<Item = OutEdge>>) -> Self {
        let mut graph = Self { offsets: vec![0], edges: Vec::new() };
        for edges in edge_lists {
            graph.edges.extend(edges);
            graph.offsets.push(graph.edges.len() as u32);
        }
        graph.edges.shrink_to_fit();
        graph
    }

    /// Computes every edge of `source`. Returns `None` if there are more than [`MAX_MATERIALIZED_EDGES`].
    pub fn materialize(source: &impl SearchGraph) -> Option<Self> {
        let (mut graph, node_count) = (Self { offsets: vec![0], edges: Vec::new() }, source.node_count());
        for first_node in (0..node_count).step_by(MATERIALIZE_BATCH_LEN) {
            let batch_len = MATERIALIZE_BATCH_LEN.min(node_count - first_node);
            let edge_lists = parallel::map_indices_with(batch_len, 1, |scratch, index| {
                let mut edges = source.out_edges((first_node + index) as u32, scratch).to_vec();
                edges.sort_unstable();
                edges.dedup_by_key(|edge| edge.node);
                edges
            });
            for edges in edge_lists {
                graph.edges.extend(edges);
                graph.offsets.push(graph.edges.len() as u32);
            }
            (graph.edges.len() <= MAX_MATERIALIZED_EDGES).then_some(())?;
        }
        graph.edges.shrink_to_fit();
        Some(graph)
    }

    #[inline]
    pub fn edges_from(&self, node: u32) -> &[OutEdge] {
        &self.edges[self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize]
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// The index among all edges of the edge from `from` to `to`, if there is one.
    #[inline]
    pub fn find_edge_index(&self, from: u32, to: u32) -> Option<usize> {
        let index = self.edges_from(from).binary_search_by_key(&to, |edge| edge.node).ok()?;
        Some(self.offsets[from as usize] as usize + index)
    }

    /// Every `(source node, edge)` pair.
    pub fn edges(&self) -> impl Iterator<Item = (u32, OutEdge)> {
        (0..self.node_count() as u32).flat_map(|node| self.edges_from(node).iter().map(move |&edge| (node, edge)))
    }

    /// The transpose graph, in which every edge points in the opposite direction.
    pub fn reversed(&self) -> Self {
        Self::new(self.node_count(), self.edges().map(|(node, edge)| (edge.node, OutEdge { node, ..edge })))
    }
}

impl SearchGraph for CsrGraph {
    fn node_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn out_edges<'a>(&'a self, node: u32, _: &'a mut EdgeScratch) -> &'a [OutEdge] {
        self.edges_from(node)
    }
}
