//! Converts glTF mesh primitives to meshes.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::accessor::{Accessor, get_validated_count};
use super::context::Context;
use super::document::{self, Attributes, Material};
use super::primitive_mode::PrimitiveMode;
use super::{draco, materials};
use crate::defects::Defects;
use crate::errors::wrap_invalid_data;
use crate::mesh_builder::{complete_point_normals, generate_tangents, repair_non_finite};
use alberti_asset::{JointInfluence, Mesh, MeshData, MorphTarget, Topology};
use alberti_core::math::{Aabb, DVec3, Vec3, Vec4};
use alberti_core::{Error, Result};

/// A primitive whose counts are known but whose data has not been read. It displays as its JSON path.
pub struct PlannedPrimitive<'a> {
    pub mesh: usize,
    pub material: Option<usize>,
    /// The index of the primitive in its mesh.
    index: usize,
    desc: &'a document::Primitive,
    mode: PrimitiveMode,
    vertex_count: usize,
    /// The number of indices, or of vertices if the primitive is not indexed.
    index_count: usize,
}

/// Lists the primitives of `meshes`, in order, with the materials of the variant at index `variant`. Those without
/// positions are skipped, with one warning in total.
pub fn plan_primitives<'a>(
    context: &Context<'a>,
    meshes: &BTreeSet<usize>,
    variant: Option<usize>,
    warnings: &mut Vec<Error>,
) -> Result<Vec<PlannedPrimitive<'a>>> {
    let (mut primitives, mut skip_warning) = (Vec::new(), None);
    for &mesh in meshes {
        for (index, desc) in context.document.meshes[mesh].primitives.iter().enumerate() {
            let location = format_args!("meshes[{mesh}].primitives[{index}]");
            let mode = PrimitiveMode::from_code(desc.mode).map_err(|error| error.at(location))?;
            let Some(&positions) = desc.attributes.get("POSITION") else {
                skip_warning.get_or_insert_with(|| {
                    Error::invalid_data("the primitive has no POSITION, so it is not drawn").at(location)
                });
                continue;
            };
            let get_count = |accessor| match desc.extensions.draco {
                Some(_) => context.get::<document::Accessor>(accessor, location).map(|accessor| accessor.count.0),
                None => get_validated_count(context, accessor, location),
            };
            let (vertex_count, index_count) = (get_count(positions)?, get_count(desc.indices.unwrap_or(positions))?);
            let material =
                variant.and_then(|variant| desc.extensions.variants.find_material(variant)).or(desc.material);
            let material = material.map(|material| context.get::<Material>(material, location)).transpose()?;
            let material = material.map(|material| material.index);
            primitives.push(PlannedPrimitive { mesh, material, index, desc, mode, vertex_count, index_count });
        }
    }
    warnings.extend(skip_warning);
    Ok(primitives)
}

impl PlannedPrimitive<'_> {
    /// The number of triangles, lines or points.
    pub fn element_count(&self) -> u64 {
        self.mode.count_elements(self.index_count) as u64
    }

    /// Returns the approximate peak memory needed to build the mesh, in bytes.
    pub fn estimate_memory(&self) -> u64 {
        // The data is temporarily stored twice: as read, and as meshlets.
        const BYTES_PER_TRIANGLE: u64 = 24;
        const BYTES_PER_VALUE: u64 = 32;
        let is_compressed = self.desc.extensions.draco.is_some();
        let vertex_count = if is_compressed { self.vertex_count } else { self.vertex_count.min(self.index_count) };
        let attribute_count = self.desc.attributes.len() + self.desc.targets.iter().map(Attributes::len).sum::<usize>();
        let vertex_bytes = (vertex_count as u64).saturating_mul(attribute_count as u64).saturating_mul(BYTES_PER_VALUE);
        vertex_bytes.saturating_add(self.element_count() * BYTES_PER_TRIANGLE)
    }

    /// Builds the mesh, and returns it with the origin to which its positions are relative, and its defects.
    pub fn build(&self, context: &Context) -> Result<(Mesh, DVec3, Defects)> {
        let mut data = self.read_mesh_data(context)?;
        let defects = repair_non_finite(&mut data, self);
        repair_zero_normals(&mut data);
        // The specification recommends that a material is unlit on points without normals.
        if data.topology == Topology::Points && (self.material.is_none() || !data.normals.is_empty()) {
            complete_point_normals(&mut data);
        }
        let material = self.material.map(|material| &context.document.materials[material]);
        if let Some(material) = material.filter(|material| materials::uses_tangents(material)) {
            generate_tangents(&mut data, materials::get_tangent_uv_set(material)).map_err(|error| error.at(self))?;
        }
        let origin = rebase_positions(&mut data.positions);
        Ok((Mesh::new(&data).map_err(|error| wrap_invalid_data(error).at(self))?, origin, defects))
    }

    fn read_mesh_data(&self, context: &Context) -> Result<MeshData> {
        let mut decoded = self.decode_draco(context)?;
        let draco_indices = std::mem::take(&mut decoded.indices);
        let mut reader = AttributeReader {
            context,
            primitive: self,
            decoded: &decoded,
            vertex_count: self.vertex_count,
            used_vertices: Vec::new(),
        };
        reader.vertex_count = reader.open(None, "POSITION", 3..=3)?.map_or(0, |positions| positions.count());
        let mut data = MeshData { topology: self.mode.topology(), ..MeshData::default() };
        data.indices = self.read_indices(context, draco_indices, reader.vertex_count)?;
        reader.used_vertices = compact_indices(&mut data.indices);

        data.positions = reader.read_attribute("POSITION", 3..=3)?;
        data.normals = reader.read_attribute("NORMAL", 3..=3)?;
        data.colors = reader.read_attribute("COLOR_0", 3..=4)?;
        data.uvs[0] = reader.read_attribute("TEXCOORD_0", 2..=2)?;
        let material = self.material.map(|material| &context.document.materials[material]);
        if let Some(set) = material.and_then(materials::find_second_uv_set) {
            data.uvs[1] = reader.read_attribute(&format!("TEXCOORD_{set}"), 2..=2)?;
        }
        if material.is_some_and(materials::uses_tangents) && !data.normals.is_empty() {
            data.tangents = reader.read_attribute("TANGENT", 4..=4)?;
        }
        data.influences = (0..).map_while(|set| reader.read_influences(set).transpose()).collect::<Result<_>>()?;
        for target in 0..self.desc.targets.len() {
            let read_offsets =
                |name, is_used| if is_used { reader.read(Some(target), name, 3..=3) } else { Ok(Vec::new()) };
            data.morph_targets.push(MorphTarget {
                positions: read_offsets("POSITION", true)?,
                normals: read_offsets("NORMAL", !data.normals.is_empty())?,
                tangents: read_offsets("TANGENT", !data.tangents.is_empty())?,
                colors: if data.colors.is_empty() { Vec::new() } else { reader.read_color_deltas(target)? },
            });
        }
        Ok(data)
    }

    /// Decodes the primitive's Draco data. The result is empty if the primitive is not compressed.
    fn decode_draco(&self, context: &Context) -> Result<draco::DecodedPrimitive<'_>> {
        let Some(compression) = &self.desc.extensions.draco else { return Ok(draco::DecodedPrimitive::default()) };
        if !compression.attributes.contains_key("POSITION") {
            return Err(Error::invalid_data("the Draco data has no POSITION").at(self));
        }
        let bytes = context.read_view(&context.get(compression.buffer_view, self)?)?;
        let decoded = draco::decode_primitive(bytes, &compression.attributes, self.index_count, self.vertex_count);
        decoded.map_err(|error| error.with_context("invalid Draco data").at(self))
    }

    /// Returns the indices as a point, line or triangle list.
    fn read_indices(&self, context: &Context, draco_data: Vec<u32>, vertex_count: usize) -> Result<Vec<u32>> {
        let (indices, mode) = match self.desc.indices {
            // Draco always decodes to a triangle list, even if the mode is a strip.
            _ if !draco_data.is_empty() && self.mode.topology() == Topology::Triangles => {
                (draco_data, PrimitiveMode::Triangles)
            }
            Some(index) if self.desc.extensions.draco.is_none() => {
                (Accessor::open(context, index, format_args!("{self}.indices"), 1..=1)?.read_indices()?, self.mode)
            }
            _ => ((0..vertex_count as u32).collect(), self.mode),
        };
        if let Some(index) = indices.iter().max().filter(|&&index| index as usize >= vertex_count) {
            return Err(Error::invalid_data(format!(
                "index {index} is out of range: there are {vertex_count} vertices"
            ))
            .at(self));
        }
        mode.expand_to_list(indices).map_err(|error| error.at(self))
    }
}

impl Display for PlannedPrimitive<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "meshes[{}].primitives[{}]", self.mesh, self.index)
    }
}

/// Reads the attributes of the vertices that a primitive references.
struct AttributeReader<'a> {
    context: &'a Context<'a>,
    primitive: &'a PlannedPrimitive<'a>,
    decoded: &'a draco::DecodedPrimitive<'a>,
    /// The element count that every attribute must have.
    vertex_count: usize,
    /// The accessor element index of each vertex to read.
    used_vertices: Vec<u32>,
}

impl AttributeReader<'_> {
    /// Opens an attribute of the morph target `target`, or of the primitive itself if that is `None`.
    fn open(
        &self,
        target: Option<usize>,
        name: &str,
        allowed_component_counts: RangeInclusive<usize>,
    ) -> Result<Option<Accessor<'_>>> {
        let Self { context, primitive, .. } = *self;
        let attributes = target.map_or(&primitive.desc.attributes, |target| &primitive.desc.targets[target]);
        let Some(&index) = attributes.get(name) else { return Ok(None) };
        let location = fmt::from_fn(|formatter| match target {
            Some(target) => write!(formatter, "{primitive}.targets[{target}].{name}"),
            None => write!(formatter, "{primitive}.attributes.{name}"),
        });
        Ok(Some(match self.decoded.attributes.get(name).filter(|_| target.is_none()) {
            Some(draco_data) => Accessor::open_decoded(context, index, location, allowed_component_counts, draco_data)?,
            None => Accessor::open(context, index, location, allowed_component_counts)?,
        }))
    }

    /// Reads an attribute, or returns an empty vector if it is absent.
    fn read<const N: usize, T: From<[f32; N]>>(
        &self,
        target: Option<usize>,
        name: &str,
        allowed_component_counts: RangeInclusive<usize>,
    ) -> Result<Vec<T>> {
        let Some(accessor) = self.open(target, name, allowed_component_counts)? else { return Ok(Vec::new()) };
        if accessor.count() != self.vertex_count {
            let prefix = target.map_or_default(|target| format!("targets[{target}]."));
            let message =
                format!("{prefix}{name} has {} elements, but POSITION has {}", accessor.count(), self.vertex_count);
            return Err(Error::invalid_data(message).at(self.primitive));
        }
        Ok(accessor.read_selected_unchecked(&self.used_vertices))
    }

    fn read_attribute<const N: usize, T: From<[f32; N]>>(
        &self,
        name: &str,
        allowed_component_counts: RangeInclusive<usize>,
    ) -> Result<Vec<T>> {
        self.read(None, name, allowed_component_counts)
    }

    /// Reads the `COLOR_0` deltas of the morph target `target`. RGB deltas leave alpha unchanged.
    fn read_color_deltas(&self, target: usize) -> Result<Vec<Vec4>> {
        let mut deltas: Vec<Vec4> = self.read(Some(target), "COLOR_0", 3..=4)?;
        let accessor = self.primitive.desc.targets[target].get("COLOR_0");
        if accessor.is_some_and(|index| self.context.document.accessors[index.0].element_type == "VEC3") {
            deltas.iter_mut().for_each(|delta| delta.w = 0.0);
        }
        Ok(deltas)
    }

    fn read_influences(&self, set: usize) -> Result<Option<Vec<JointInfluence>>> {
        let joints: Vec<[f32; 4]> = self.read_attribute(&format!("JOINTS_{set}"), 4..=4)?;
        let weights: Vec<[f32; 4]> = self.read_attribute(&format!("WEIGHTS_{set}"), 4..=4)?;
        if joints.len() != weights.len() {
            return Err(
                Error::invalid_data(format!("JOINTS_{set} and WEIGHTS_{set} must both be present")).at(self.primitive)
            );
        }
        let to_influence =
            |(joints, weights): ([f32; 4], _)| JointInfluence { joints: joints.map(|joint| joint as u16), weights };
        Ok((!joints.is_empty()).then(|| joints.into_iter().zip(weights).map(to_influence).collect()))
    }
}

/// Replaces zero normals, which some exporters write for missing ones. If all normals are zero, they are removed so
/// that the mesh is flat shaded. Otherwise a triangle whose three normals are zero adds its face normal to them.
fn repair_zero_normals(data: &mut MeshData) {
    if !data.normals.contains(&Vec3::ZERO) {
        return;
    }
    let is_zero: Vec<bool> = data.normals.iter().map(|&normal| normal == Vec3::ZERO).collect();
    if !is_zero.contains(&false) {
        (data.normals, data.tangents) = Default::default();
        data.morph_targets.iter_mut().for_each(|target| (target.normals, target.tangents) = Default::default());
    } else if data.topology == Topology::Triangles {
        let triangles = data.indices.as_chunks::<3>().0.iter().map(|triangle| triangle.map(|vertex| vertex as usize));
        for triangle in triangles.filter(|triangle| triangle.iter().all(|&vertex| is_zero[vertex])) {
            let [a, b, c] = triangle.map(|vertex| data.positions[vertex].as_dvec3());
            let normal = (b - a).cross(c - a).normalize_or_zero().as_vec3();
            triangle.into_iter().for_each(|vertex| data.normals[vertex] += normal);
        }
    }
}

/// Returns the vertices to read, and remaps `indices` into that list. Many primitives may share one large vertex array,
/// and the cost of each should be proportional to its own index count.
fn compact_indices(indices: &mut [u32]) -> Vec<u32> {
    let (Some(&first), Some(&last)) = (indices.iter().min(), indices.iter().max()) else { return Vec::new() };
    if ((last - first) as usize) < indices.len() {
        indices.iter_mut().for_each(|index| *index -= first);
        return (first..=last).collect();
    }
    let mut unique_indices = indices.to_vec();
    unique_indices.sort_unstable();
    unique_indices.dedup();
    indices.iter_mut().for_each(|index| *index = unique_indices.partition_point(|vertex| vertex < index) as u32);
    unique_indices
}

/// Subtracts the AABB minimum from `positions` on each axis where the mesh is very far from zero relative to its size,
/// and returns the offset. Floats within a factor of two subtract exactly (Sterbenz's lemma), so no vertex moves.
fn rebase_positions(positions: &mut [Vec3]) -> DVec3 {
    // Closer meshes lose no visible precision. They are not rebased, so that adjacent meshes share a transform and
    // their common edges round identically.
    const REBASE_DISTANCE_IN_DIAGONALS: f32 = 1024.0;
    let bounds = Aabb::from_points(positions.iter().copied());
    let is_far = bounds.min.abs().cmpgt(Vec3::splat(REBASE_DISTANCE_IN_DIAGONALS * bounds.size().length()));
    let origin = Vec3::select(is_far, bounds.min, Vec3::ZERO);
    if is_far.any() {
        positions.iter_mut().for_each(|position| *position -= origin);
    }
    origin.as_dvec3()
}
