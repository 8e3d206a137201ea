//! Accessors: typed, strided arrays in buffer views, with optional sparse substitution.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::context::{Context, Entry};
use super::document::{self, BufferView, JsonInteger, Sparse, SparseArray};
use alberti_core::limits;
use alberti_core::{Error, Result};

/// The maximum number of implicit zero elements in an accessor of positions, indices, instances or keyframe times. No
/// stored data bounds their count, so it needs its own limit.
const MAX_IMPLICIT_ELEMENTS: usize = 1 << 16;

/// One all-zero element of the largest type, a `MAT4` of floats.
const ZERO_ELEMENT: [u8; 64] = [0; 64];

#[derive(Clone, Copy, PartialEq)]
pub enum ComponentType {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl ComponentType {
    fn from_code(JsonInteger(code): JsonInteger) -> Result<Self> {
        match code {
            5120 => Ok(Self::I8),
            5121 => Ok(Self::U8),
            5122 => Ok(Self::I16),
            5123 => Ok(Self::U16),
            5125 => Ok(Self::U32),
            5126 => Ok(Self::F32),
            _ => Err(Error::invalid_data(format!("invalid componentType {code}: expected 5120 to 5123, 5125 or 5126"))),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32)
    }

    /// Reads the little-endian component at the start of `bytes`, zero-extended to 32 bits.
    #[inline]
    fn read_bits(self, bytes: &[u8]) -> u32 {
        match self {
            Self::I8 | Self::U8 => bytes[0].into(),
            Self::I16 | Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 | Self::F32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    /// Reads the component at the start of `bytes` as a float. A normalized integer maps to [0, 1] if it is unsigned,
    /// and to [-1, 1] if it is signed.
    #[inline]
    fn read_value(self, bytes: &[u8], normalized: bool) -> f32 {
        let bits = self.read_bits(bytes);
        let (value, full_scale) = match self {
            Self::F32 => return f32::from_bits(bits),
            Self::I8 => (f32::from(bits as i8), f32::from(i8::MAX)),
            Self::U8 => (bits as f32, f32::from(u8::MAX)),
            Self::I16 => (f32::from(bits as i16), f32::from(i16::MAX)),
            Self::U16 => (bits as f32, f32::from(u16::MAX)),
            Self::U32 => (bits as f32, u32::MAX as f32),
        };
        if normalized { (value / full_scale).max(-1.0) } else { value }
    }
}

/// Strided elements whose extent has been checked against their buffer view.
#[derive(Clone, Copy)]
struct StridedElements<'a> {
    bytes: &'a [u8],
    stride: usize,
}

impl<'a> StridedElements<'a> {
    /// Checks that `count` elements of `element_size` bytes fit in `view` at `offset`, for the accessor at `location`.
    fn locate(
        context: &'a Context,
        location: impl Display,
        view: JsonInteger,
        offset: JsonInteger,
        count: usize,
        element_size: usize,
    ) -> Result<Self> {
        let view = context.get::<BufferView>(view, format_args!("{location}.bufferView"))?;
        let stride = if view.byte_stride.0 == 0 { element_size } else { view.byte_stride.0 };
        if stride < element_size {
            return Err(Error::invalid_data(format!(
                "the element size is {element_size} bytes, but {view} has a stride of {stride}"
            ))
            .at(location));
        }
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(element_size));
        let bytes = context.read_view(&view)?;
        match bytes.get(offset.0..offset.0.saturating_add(length)) {
            Some(bytes) => Ok(Self { bytes, stride }),
            None => Err(Error::invalid_data(describe_overrun(count, bytes.len(), &view)).at(location)),
        }
    }

    #[inline]
    fn get_element(self, index: usize) -> &'a [u8] {
        &self.bytes[index * self.stride..]
    }
}

/// A validated accessor.
pub struct Accessor<'a> {
    entry: Entry<'a, document::Accessor>,
    component_type: ComponentType,
    /// The number of components per element.
    component_count: usize,
    count: usize,
    elements: StridedElements<'a>,
    /// The strictly increasing indices of the elements that a sparse accessor replaces, and their values.
    sparse_overrides: Option<(&'a [u32], StridedElements<'a>)>,
}

/// Tightly packed elements decoded from Draco data, which replace an accessor's buffer view.
pub struct DecodedAttribute {
    pub bytes: Vec<u8>,
    pub component_type: ComponentType,
    pub component_count: usize,
}

/// Returns the count of the accessor at `index`, for use as an allocation size. The count is checked against the
/// declared length of the buffer view, and no data is read. `location` is the JSON path of the reference.
pub fn get_validated_count(context: &Context, index: JsonInteger, location: impl Display) -> Result<usize> {
    let entry = context.get::<document::Accessor>(index, location)?;
    let count = entry.count.0;
    let (view, stored_count) = match (entry.buffer_view, &entry.sparse) {
        (Some(view), _) => (Some(view), count),
        (None, Some(sparse)) => (Some(sparse.values.buffer_view), sparse.count.0),
        (None, None) => (None, 0),
    };
    if let Some(view) = view {
        let view = context.get::<BufferView>(view, format_args!("{entry}.bufferView"))?;
        if stored_count > view.byte_length.0 {
            return Err(Error::invalid_data(describe_overrun(stored_count, view.byte_length.0, &view)).at(&entry));
        }
    }
    if count.saturating_sub(stored_count) > MAX_IMPLICIT_ELEMENTS {
        return Err(Error::invalid_data(format!(
            "the accessor has {count} elements, but data for only {stored_count}"
        ))
        .at(&entry));
    }
    Ok(count)
}

fn describe_overrun(count: usize, bytes: usize, view: &Entry<BufferView>) -> String {
    format!("{count} elements do not fit in the {bytes} bytes of {view}")
}

impl<'a> Accessor<'a> {
    /// Opens the accessor at `index`, whose component count must be in `allowed_component_counts`. `location` is the
    /// JSON path of the reference.
    pub fn open(
        context: &'a Context<'a>,
        index: JsonInteger,
        location: impl Display,
        allowed_component_counts: RangeInclusive<usize>,
    ) -> Result<Self> {
        let (entry, component_count) = get_typed_entry(context, index, location, allowed_component_counts)?;
        let component_type = ComponentType::from_code(entry.component_type).map_err(|error| error.at(&entry))?;
        let (count, element_size) = (entry.count.0, component_count * component_type.size());
        limits::check_count("elements", count as u64, u32::MAX.into()).map_err(|error| error.at(&entry))?;
        let elements = match entry.buffer_view {
            Some(view) => StridedElements::locate(context, &entry, view, entry.byte_offset, count, element_size)?,
            None => StridedElements { bytes: &ZERO_ELEMENT, stride: 0 },
        };
        let sparse_overrides =
            entry.sparse.as_ref().map(|sparse| read_sparse(context, &entry, sparse, element_size)).transpose()?;
        Ok(Self { entry, component_type, component_count, count, elements, sparse_overrides })
    }

    /// Like [`Accessor::open`], but reads the elements from decoded Draco data.
    pub fn open_decoded(
        context: &'a Context<'a>,
        index: JsonInteger,
        location: impl Display,
        allowed_component_counts: RangeInclusive<usize>,
        &DecodedAttribute { ref bytes, component_type, component_count }: &'a DecodedAttribute,
    ) -> Result<Self> {
        let (entry, _) = get_typed_entry(context, index, &location, allowed_component_counts.clone())?;
        if !allowed_component_counts.contains(&component_count) {
            return Err(Error::invalid_data(format!(
                "the accessor type is {}, but the data decodes to {component_count} components",
                entry.element_type
            ))
            .at(location));
        }
        let elements = StridedElements { bytes, stride: component_count * component_type.size() };
        let count = bytes.len() / elements.stride;
        Ok(Self { entry, component_type, component_count, count, elements, sparse_overrides: None })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Reads every element of a scalar accessor as an unsigned index.
    pub fn read_indices(&self) -> Result<Vec<u32>> {
        if !self.component_type.is_unsigned() {
            return Err(Error::invalid_data("indices must be unsigned integers").at(&self.entry));
        }
        Ok((0..self.count() as u32).map(|index| self.component_type.read_bits(self.get_element(index))).collect())
    }

    /// Reads the elements at `element_indices`, which must be less than the count. Missing components are 1.
    pub fn read_selected<const N: usize, T: From<[f32; N]>>(&self, element_indices: &[u32]) -> Result<Vec<T>> {
        self.read_finite_elements(element_indices.iter().copied())
    }

    /// Like [`Self::read_selected`], but accepts NaN and infinity.
    pub fn read_selected_unchecked<const N: usize, T: From<[f32; N]>>(&self, element_indices: &[u32]) -> Vec<T> {
        self.read_elements(element_indices.iter().copied())
    }

    /// Reads every element.
    pub fn read_all<const N: usize, T: From<[f32; N]>>(&self) -> Result<Vec<T>> {
        self.read_finite_elements(0..self.count as u32)
    }

    fn read_finite_elements<const N: usize, T: From<[f32; N]>>(
        &self,
        element_indices: impl ExactSizeIterator<Item = u32> + Clone,
    ) -> Result<Vec<T>> {
        let vectors: Vec<[f32; N]> = self.read_elements(element_indices.clone());
        match element_indices.zip(&vectors).find(|(_, vector)| !vector.iter().all(|value| value.is_finite())) {
            Some((index, _)) => {
                Err(Error::invalid_data(format!("element {index} is not a finite number")).at(&self.entry))
            }
            None => Ok(vectors.into_iter().map(T::from).collect()),
        }
    }

    fn read_elements<const N: usize, T: From<[f32; N]>>(
        &self,
        element_indices: impl ExactSizeIterator<Item = u32>,
    ) -> Vec<T> {
        let (component_type, normalized) = (self.component_type, self.entry.normalized);
        // The fast path for the most common layout, `N` floats, has no branch on the component type.
        if component_type == ComponentType::F32 && self.component_count == N {
            return self.decode_elements(element_indices, |element| {
                let floats = &element.as_chunks().0[..N];
                std::array::from_fn(|i| f32::from_le_bytes(floats[i]))
            });
        }
        self.decode_elements(element_indices, |element| {
            let read_component = |i| component_type.read_value(&element[i * component_type.size()..], normalized);
            std::array::from_fn(|i| if i < self.component_count { read_component(i) } else { 1.0 })
        })
    }

    fn decode_elements<const N: usize, T: From<[f32; N]>>(
        &self,
        element_indices: impl ExactSizeIterator<Item = u32>,
        decode_element: impl Fn(&[u8]) -> [f32; N],
    ) -> Vec<T> {
        element_indices.map(|index| decode_element(self.get_element(index)).into()).collect()
    }

    #[inline]
    fn get_element(&self, index: u32) -> &'a [u8] {
        let sparse_overrides = self
            .sparse_overrides
            .and_then(|(indices, values)| Some(values.get_element(indices.binary_search(&index).ok()?)));
        sparse_overrides.unwrap_or_else(|| self.elements.get_element(index as usize))
    }
}

/// Returns the accessor at `index` and its component count, which must be in `allowed_component_counts`.
fn get_typed_entry<'a>(
    context: &Context<'a>,
    index: JsonInteger,
    location: impl Display,
    allowed_component_counts: RangeInclusive<usize>,
) -> Result<(Entry<'a, document::Accessor>, usize)> {
    const TYPES: [(&str, usize); 5] = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
    let entry = context.get::<document::Accessor>(index, &location)?;
    let allowed = TYPES.into_iter().filter(|(_, component_count)| allowed_component_counts.contains(component_count));
    match allowed.clone().find(|(name, _)| *name == entry.element_type) {
        Some((_, component_count)) => Ok((entry, component_count)),
        None => {
            let expected = allowed.map(|(name, _)| name).collect::<Vec<_>>().join(" or ");
            Err(Error::invalid_data(format!("expected {expected}, but {entry} is {}", entry.element_type)).at(location))
        }
    }
}

fn read_sparse<'a>(
    context: &'a Context,
    accessor: &Entry<document::Accessor>,
    sparse: &Sparse,
    element_size: usize,
) -> Result<(&'a [u32], StridedElements<'a>)> {
    let index_error = |message: &str| Error::invalid_data(message).at(format_args!("{accessor}.sparse.indices"));
    let locate = |key: &str, array: &SparseArray, element_size| {
        let location = format!("{accessor}.sparse.{key}");
        StridedElements::locate(context, location, array.buffer_view, array.byte_offset, sparse.count.0, element_size)
    };
    let component_type = ComponentType::from_code(sparse.indices.component_type)
        .ok()
        .filter(|component_type| component_type.is_unsigned());
    let component_type = component_type.ok_or_else(|| index_error("indices must be unsigned integers"))?;
    let indices = locate("indices", &sparse.indices, component_type.size())?;
    let values = locate("values", &sparse.values, element_size)?;

    let sparse_overrides = context.sparse_indices[accessor.index].get_or_init(|| {
        context.reserve_memory(accessor, 4 * sparse.count.0 as u64)?;
        let sparse_overrides: Vec<_> =
            (0..sparse.count.0).map(|i| component_type.read_bits(indices.get_element(i))).collect();
        let in_range = sparse_overrides.last().is_none_or(|&last| (last as usize) < accessor.count.0);
        match in_range && sparse_overrides.is_sorted_by(|a, b| a < b) {
            true => Ok(sparse_overrides),
            false => {
                Err(index_error(&format!("indices must be strictly increasing and less than {}", accessor.count.0)))
            }
        }
    });
    Ok((sparse_overrides.as_deref().map_err(Error::clone)?, values))
}
