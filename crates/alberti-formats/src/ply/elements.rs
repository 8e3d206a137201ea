//! Interprets the `vertex`, `face`, `tristrips` and `edge` elements. Other elements are skipped.

use rayon::prelude::*;

use super::colors::ColorAccumulator;
use super::header::{Element, PlyHeader};
use super::records::{RecordReader, read_records, read_remaining_records};
use crate::defects::Attribute;
use crate::memory_guard::{GrowthGuard, check_headroom};
use crate::mesh_builder::{ABSENT, BYTES_PER_FACE_VERTEX, FaceVertex, Group, PolygonSoup, is_valid_position};
use alberti_core::math::{Color, DVec2, DVec3, Vec2, Vec3, dvec2};
use alberti_core::{Error, Result, huge_pages};

// The accepted property names for each component of an attribute.
const POSITION_NAMES: [&[&str]; 3] = [&["x"], &["y"], &["z"]];
const NORMAL_NAMES: [&[&str]; 3] = [&["nx", "normal_x"], &["ny", "normal_y"], &["nz", "normal_z"]];
const UV_NAMES: [&[&str]; 2] = [&["s", "u", "texture_u", "texture_s"], &["t", "v", "texture_v", "texture_t"]];
const INDEX_LIST_NAMES: &[&str] = &["vertex_indices", "vertex_index"];
const EDGE_VERTEX_NAMES: [&[&str]; 2] = [&["vertex1", "v1"], &["vertex2", "v2"]];

/// Reads the body into a polygon soup with one group per texture, or one group if there is no texture.
pub fn read_body(header: &PlyHeader, mut records: impl RecordReader, warnings: &mut Vec<Error>) -> Result<PolygonSoup> {
    // Faces may precede the vertices, so the vertex count and attributes are taken from the header.
    let vertex_element = header.elements.iter().find(|element| element.name == "vertex");
    let mut parser = ElementParser {
        vertex_layout: vertex_element.map(VertexLayout::new).unwrap_or_default(),
        soup: PolygonSoup::default(),
    };
    parser.soup.groups.resize_with(header.textures.len().max(1), Group::default);
    let mut face_colors = Vec::new();
    for element in header.elements.iter().filter(|element| element.count > 0) {
        match &*element.name {
            "vertex" if vertex_element.is_some_and(|vertex_element| vertex_element.line == element.line) => {
                parser.read_vertices(&mut records, element)?
            }
            "vertex" => return Err(Error::invalid_data("duplicate `vertex` element").at(element.location())),
            "face" => {
                face_colors.push((parser.soup.groups[0].faces.count(), parser.read_faces(&mut records, element)?))
            }
            "tristrips" => parser.read_strips(&mut records, element)?,
            "edge" => parser.read_edges(&mut records, element)?,
            _ => read_records(&mut records, element, |_| Ok(()))?,
        }
    }
    if records.has_trailing_data() {
        let start = records.begin_record();
        warnings.push(
            Error::invalid_data("the file has more data than its header declares; the remaining data is ignored")
                .at(records.format_location(start)),
        );
    }
    for (first_face, colors) in face_colors {
        parser.apply_face_colors(first_face, &colors);
    }
    Ok(parser.soup)
}

/// The vertex count and attributes that the header declares.
#[derive(Clone, Copy, Default)]
struct VertexLayout {
    count: u32,
    has_normals: bool,
    has_uvs: bool,
}

impl VertexLayout {
    fn new(element: &Element) -> Self {
        let (has_normals, has_uvs) =
            (element.find_scalars(NORMAL_NAMES).is_some(), element.find_scalars(UV_NAMES).is_some());
        Self { count: element.count as u32, has_normals, has_uvs }
    }

    #[inline(always)]
    fn make_face_vertex(self, index: f64) -> Result<FaceVertex> {
        let position = index as u32;
        if position >= self.count || f64::from(position) != index {
            return Err(self.out_of_range_error(index));
        }
        let index_if = |present| if present { position } else { ABSENT };
        Ok(FaceVertex { position, normal: index_if(self.has_normals), uv: index_if(self.has_uvs) })
    }

    #[cold]
    fn out_of_range_error(self, index: f64) -> Error {
        Error::invalid_data(format!(
            "index {index} is out of range: there are {} vertices, numbered from 0",
            self.count
        ))
    }
}

struct ElementParser {
    vertex_layout: VertexLayout,
    soup: PolygonSoup,
}

impl ElementParser {
    fn read_vertices(&mut self, records: &mut impl RecordReader, element: &Element) -> Result<()> {
        let position = element.find_scalars(POSITION_NAMES);
        let position = position
            .ok_or_else(|| Error::invalid_data("`vertex` requires the properties x, y and z").at(element.location()))?;
        let (normal, uv, mut colors) =
            (element.find_scalars(NORMAL_NAMES), element.find_scalars(UV_NAMES), ColorAccumulator::new(element));
        let attribute_bytes = normal.map_or(0, |_| size_of::<Vec3>()) + uv.map_or(0, |_| size_of::<Vec2>());
        self.check_available(element, size_of::<DVec3>() + attribute_bytes + colors.bytes_per_record())?;
        let soup = &mut self.soup;
        huge_pages::reserve(&mut soup.positions, element.count as usize);
        huge_pages::reserve(&mut soup.normals, normal.map_or(0, |_| element.count as usize));
        huge_pages::reserve(&mut soup.uvs, uv.map_or(0, |_| element.count as usize));
        let (mut lookahead, first_uv) = (*records, soup.uvs.len());
        if let Some(columns) = lookahead.try_read_columns(element) {
            soup.positions.par_extend(columns.decode(position).map(DVec3::from));
            if let Some(properties) = normal {
                soup.normals.par_extend(columns.decode(properties).map(|normal| DVec3::from(normal).as_vec3()));
            }
            if let Some(properties) = uv {
                soup.uvs.par_extend(columns.decode(properties).map(|uv| DVec2::from(uv).as_vec2()));
            }
            if soup.positions.iter().all(|&position| is_valid_position(position))
                && soup.normals.iter().all(|normal| normal.is_finite())
                && soup.uvs.iter().all(|uv| uv.is_finite())
                && colors.try_extend(&columns)
            {
                (*records, soup.colors) = (lookahead, colors.finish());
                return Ok(());
            }
            // The general path locates the defects.
            soup.positions.clear();
            soup.normals.clear();
            soup.uvs.truncate(first_uv);
        }
        read_records(records, element, |record| {
            let read_property = |property: usize| record.scalars[property];
            let position = DVec3::from(position.map(read_property));
            let normal = normal.map(|properties| DVec3::from(properties.map(read_property)).as_vec3());
            let uv = uv.map(|properties| DVec2::from(properties.map(read_property)).as_vec2());
            soup.positions.push(position);
            soup.normals.extend(normal);
            soup.uvs.extend(uv);
            for (attribute, is_finite) in [
                (Attribute::Position, is_valid_position(position)),
                (Attribute::Normal, normal.is_none_or(Vec3::is_finite)),
                (Attribute::Uv, uv.is_none_or(Vec2::is_finite)),
                (Attribute::Color, colors.push(record)),
            ] {
                if !is_finite {
                    soup.defects.record(attribute, 1, format_args!("`vertex` {}", soup.positions.len()));
                }
            }
            Ok(())
        })?;
        soup.colors = colors.finish();
        Ok(())
    }

    fn check_available(&self, element: &Element, record_bytes: usize) -> Result<()> {
        check_headroom(element.count * record_bytes as u64).map_err(|error| error.at(element.location()))
    }

    fn find_index_list(&self, element: &Element) -> Result<usize> {
        let missing_list_error = || {
            Error::invalid_data(format!("`{}` requires the list property vertex_indices", element.name))
                .at(element.location())
        };
        element.find_list(INDEX_LIST_NAMES).ok_or_else(missing_list_error)
    }

    /// Reads a `face` element, and returns its face colors, which may be empty.
    fn read_faces(&mut self, records: &mut impl RecordReader, element: &Element) -> Result<Vec<Color>> {
        let VertexLayout { has_normals, has_uvs, .. } = self.vertex_layout;
        let index_array_count = 1 + usize::from(has_normals) + usize::from(has_uvs);
        self.check_available(element, index_array_count * size_of::<[u32; 3]>())?;
        let (index_property, texture_property, vertex_layout) =
            (self.find_index_list(element)?, element.find_scalar(&["texnumber"]), self.vertex_layout);
        // If the vertices also have texture coordinates, those must come first in `uvs`, at the vertices' indices.
        let texcoord_property =
            element.find_list(&["texcoord"]).filter(|_| !vertex_layout.has_uvs || !self.soup.uvs.is_empty());
        let uv_index_count = texcoord_property.map_or(0, |_| vertex_layout.count as usize);
        let mut guard = GrowthGuard::default();
        guard.add_bytes(uv_index_count * size_of::<u32>() + size_of_val(&self.soup.uvs[..]))?;
        let mut last_uv_indices = vec![ABSENT; uv_index_count];
        let (mut colors, mut face_vertices) = (ColorAccumulator::new(element), Vec::new());
        let PolygonSoup { groups, uvs, defects, .. } = &mut self.soup;
        let faces = &mut groups[0].faces;
        huge_pages::reserve(&mut faces.positions, 3 * element.count as usize);
        // Most large files contain only triangles. The general path takes over at the first face that is not one.
        let mut triangle_count = 0;
        if let [list] = &element.properties[..] {
            let start = faces.positions.len();
            faces.append_triangles(|indices| {
                records.read_triangles(list, element.count as usize, vertex_layout.count, indices);
            });
            triangle_count = ((faces.positions.len() - start) / 3) as u64;
            for (list, is_present) in
                [(&mut faces.normals, vertex_layout.has_normals), (&mut faces.uvs, vertex_layout.has_uvs)]
            {
                if is_present {
                    list.resize(start, ABSENT);
                    list.extend(&faces.positions[start..]);
                }
            }
        }
        if triangle_count < element.count {
            guard.add_bytes(faces.positions.len() * BYTES_PER_FACE_VERTEX)?;
        }
        let mut face_number = triangle_count;
        read_remaining_records(records, element, triangle_count, |record| {
            face_number += 1;
            guard.add_bytes(record.lists[index_property].len() * BYTES_PER_FACE_VERTEX + colors.bytes_per_record())?;
            face_vertices.clear();
            for &index in &record.lists[index_property] {
                face_vertices.push(vertex_layout.make_face_vertex(index)?);
            }
            if let Some(texcoord_property) = texcoord_property {
                for (face_vertex, &[u, v]) in
                    face_vertices.iter_mut().zip(record.lists[texcoord_property].as_chunks().0)
                {
                    let (uv, last_uv_index) =
                        (dvec2(u, v).as_vec2(), &mut last_uv_indices[face_vertex.position as usize]);
                    if uvs.get(*last_uv_index as usize) != Some(&uv) {
                        *last_uv_index = uvs.len() as u32;
                        guard.add_bytes(size_of::<Vec2>())?;
                        uvs.push(uv);
                        if !uv.is_finite() {
                            defects.record(Attribute::Uv, 1, format_args!("`face` {face_number}"));
                        }
                    }
                    face_vertex.uv = *last_uv_index;
                }
            }
            if face_vertices.len() >= 3 {
                let group = texture_property
                    .map(|property| record.scalars[property] as usize)
                    .filter(|&group| group < groups.len());
                groups[group.unwrap_or(0)].faces.push(&face_vertices, ABSENT);
                if !colors.push(record) {
                    defects.record(Attribute::Color, 1, format_args!("`face` {face_number}"));
                }
            }
            Ok(())
        })?;
        Ok(colors.finish())
    }

    /// Reads a `tristrips` element. The index -1 restarts the strip.
    fn read_strips(&mut self, records: &mut impl RecordReader, element: &Element) -> Result<()> {
        let (index_property, vertex_layout) = (self.find_index_list(element)?, self.vertex_layout);
        let (faces, mut guard) = (&mut self.soup.groups[0].faces, GrowthGuard::default());
        read_records(records, element, |record| {
            guard.add_bytes(3 * record.lists[index_property].len() * BYTES_PER_FACE_VERTEX)?;
            for strip in record.lists[index_property].split(|&index| index == -1.0 || index == f64::from(u32::MAX)) {
                for (triangle_index, &[a, b, c]) in strip.array_windows().enumerate() {
                    let [a, b] = if triangle_index % 2 == 0 { [a, b] } else { [b, a] };
                    faces.push(
                        &[
                            vertex_layout.make_face_vertex(a)?,
                            vertex_layout.make_face_vertex(b)?,
                            vertex_layout.make_face_vertex(c)?,
                        ],
                        ABSENT,
                    );
                }
            }
            Ok(())
        })
    }

    fn read_edges(&mut self, records: &mut impl RecordReader, element: &Element) -> Result<()> {
        let Some(properties) = element.find_scalars(EDGE_VERTEX_NAMES) else {
            return read_records(records, element, |_| Ok(()));
        };
        self.check_available(element, 2 * size_of::<[u32; 2]>())?;
        read_records(records, element, |record| {
            let [from, to] = properties.map(|property| self.vertex_layout.make_face_vertex(record.scalars[property]));
            self.soup.groups[0].lines.push([from?.position, to?.position]);
            Ok(())
        })
    }

    /// Applies face colors, starting at `first_face`. Some exporters write both vertex and face colors and leave one
    /// set constant, so face colors override vertex colors only if the former vary and the latter do not.
    fn apply_face_colors(&mut self, first_face: usize, colors: &[Color]) {
        let has_variation = |colors: &[Color]| colors.iter().any(|color| *color != colors[0]);
        let vertex_colors = &self.soup.colors;
        let uses_face_colors = vertex_colors.is_empty() || (has_variation(colors) && !has_variation(vertex_colors));
        if let ([group], true) = (&mut self.soup.groups[..], uses_face_colors) {
            for (face, &color) in (first_face..).zip(colors) {
                group.faces.set_color(face, color);
            }
        }
    }
}
