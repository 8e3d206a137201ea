//! A validated model: its primitives, and the node hierarchy that instances them.

use std::ops::Add;
use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::DVec3;

use crate::{
    AnimatedMaterial, AnimationClip, Material, Mesh, ModelData, ModelError, Node, NodeCamera, NodeLight, Primitive,
    Skin, Topology,
};

/// A loaded model, in the coordinates of its file.
#[derive(Clone, Debug, Default, Archive)]
pub struct Model {
    data: ModelData,
}

/// One primitive, instanced by one node.
#[derive(Clone, Copy, Debug)]
pub struct PrimitiveInstance<'a> {
    /// The index of the node.
    pub node: usize,
    pub primitive: &'a Primitive,
    /// The node's skin, if the primitive's mesh has joint influences.
    pub skin: Option<&'a Skin>,
}

/// The amount of geometry in a model. A primitive is counted once per instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub struct GeometryCounts {
    /// The number of triangles, including degenerate ones.
    pub triangles: u64,
    /// The number of points.
    pub points: u64,
    /// The number of line segments.
    pub lines: u64,
}

impl GeometryCounts {
    /// The sum of the triangle, point and line counts.
    pub fn total(self) -> u64 {
        self.triangles + self.points + self.lines
    }
}

impl Add for GeometryCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            triangles: self.triangles + other.triangles,
            points: self.points + other.points,
            lines: self.lines + other.lines,
        }
    }
}

impl Model {
    /// Creates a model from `nodes`, with parents before their children, and the `primitives` that they instance.
    ///
    /// # Panics
    /// If a node does not follow its parent, or its primitive range is out of bounds.
    pub fn new(nodes: Vec<Node>, primitives: Vec<Primitive>) -> Self {
        Self::from_data(ModelData { nodes, primitives, ..ModelData::default() })
            .expect("`nodes` must form a valid hierarchy")
    }

    /// Validates the indices, node order and keyframes of `data`.
    pub fn from_data(data: ModelData) -> Result<Self, ModelError> {
        data.validate()?;
        Ok(Self { data })
    }

    /// Creates a model of one primitive, instanced once with the identity transform.
    #[doc(alias = "from_primitive")]
    pub fn from_part(mesh: impl Into<Arc<Mesh>>, material: impl Into<Arc<Material>>) -> Self {
        let node = Node { primitives: 0..1, ..Node::default() };
        Self::new(vec![node], vec![Primitive { mesh: mesh.into(), material: material.into(), origin: DVec3::ZERO }])
    }

    /// Every node, parents before their children.
    pub fn nodes(&self) -> &[Node] {
        &self.data.nodes
    }

    /// The primitives, each listed once regardless of its instance count.
    pub fn primitives(&self) -> &[Primitive] {
        &self.data.primitives
    }

    /// The material of each primitive, for replacement.
    pub fn materials_mut(&mut self) -> impl Iterator<Item = &mut Arc<Material>> {
        self.data.primitives.iter_mut().map(|primitive| &mut primitive.material)
    }

    /// The skins that [`Node::skin`] indexes.
    pub fn skins(&self) -> &[Skin] {
        &self.data.skins
    }

    /// The animation clips.
    pub fn clips(&self) -> &[AnimationClip] {
        &self.data.clips
    }

    /// The materials that the clips animate.
    pub fn animated_materials(&self) -> &[AnimatedMaterial] {
        &self.data.animated_materials
    }

    /// The cameras attached to nodes.
    pub fn cameras(&self) -> &[NodeCamera] {
        &self.data.cameras
    }

    /// The lights attached to nodes.
    pub fn lights(&self) -> &[NodeLight] {
        &self.data.lights
    }

    /// Every instance of a primitive, in node order.
    #[doc(hidden)]
    pub fn primitive_instances(&self) -> impl Iterator<Item = PrimitiveInstance<'_>> {
        (self.nodes().iter().enumerate()).flat_map(move |(node_index, node)| {
            node.primitives.clone().map(move |primitive_index| self.primitive_instance(node_index, primitive_index))
        })
    }

    /// The instance of the primitive at `primitive_index` on the node at `node_index`.
    #[doc(hidden)]
    pub fn primitive_instance(&self, node_index: usize, primitive_index: usize) -> PrimitiveInstance<'_> {
        let primitive = &self.primitives()[primitive_index];
        let skin = self.nodes()[node_index].skin.filter(|_| primitive.mesh.joint_count() > 0);
        PrimitiveInstance { node: node_index, primitive, skin: skin.map(|skin| &self.skins()[skin]) }
    }

    /// Counts the triangles, points and lines of all primitive instances.
    pub fn counts(&self) -> GeometryCounts {
        let mut counts = GeometryCounts::default();
        for mesh in self.primitive_instances().map(|instance| &instance.primitive.mesh) {
            *match mesh.topology() {
                Topology::Triangles => &mut counts.triangles,
                Topology::Lines => &mut counts.lines,
                Topology::Points => &mut counts.points,
            } += mesh.primitive_count() as u64;
        }
        counts
    }
}
