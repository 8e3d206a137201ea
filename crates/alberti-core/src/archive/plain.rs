//! [`Archive`] for numbers, vectors and matrices, which are copied as bytes and in bulk.

use bytemuck::{Pod, Zeroable};
use glam::DVec4;

use super::{Archive, Layout, Reader, Writer};
use crate::limits::check_available_memory;
use crate::math::{Affine2, Affine3, DAffine3, DMat3, DMat4, DQuat, DVec2, DVec3, Mat3, Mat4, Quat, Vec2, Vec3, Vec4};
use crate::simd::SimdArray;
use crate::{Result, huge_pages};

/// Reads `count` arrays with one copy. It allocates only if the archive has that many bytes.
fn read_plain_arrays<T: Pod, const N: usize>(count: usize, reader: &mut Reader) -> Result<Vec<[T; N]>> {
    let bytes = reader.read_bytes(count.saturating_mul(size_of::<[T; N]>()))?;
    check_available_memory(bytes.len() as u64)?;
    let mut arrays = huge_pages::zeroed::<[T; N]>(count);
    bytemuck::cast_slice_mut(arrays.as_flattened_mut()).copy_from_slice(bytes);
    Ok(arrays)
}

macro_rules! impl_plain {
    ($($type:ty),+ $(,)?) => {$(
        impl Archive for $type {
            #[inline]
            fn write_archive(&self, writer: &mut Writer) {
                writer.write_bytes(bytemuck::bytes_of(self));
            }

            #[inline]
            fn read_archive(reader: &mut Reader) -> Result<Self> {
                reader.read_bytes(size_of::<Self>()).map(bytemuck::pod_read_unaligned)
            }

            fn describe_layout(layout: &mut Layout) {
                layout.add_type(stringify!($type), &[]);
            }

            #[inline]
            fn write_archive_slice(values: &[Self], writer: &mut Writer) {
                writer.write_bytes(bytemuck::cast_slice(values));
            }

            fn read_archive_vec(count: usize, reader: &mut Reader) -> Result<Vec<Self>> {
                read_plain_arrays::<Self, 1>(count, reader).map(Vec::into_flattened)
            }

            fn read_archive_array<const N: usize>(reader: &mut Reader) -> Result<[Self; N]> {
                let mut values = [Self::zeroed(); N];
                bytemuck::cast_slice_mut(&mut values).copy_from_slice(reader.read_bytes(size_of::<[Self; N]>())?);
                Ok(values)
            }

            fn read_archive_arrays<const N: usize>(count: usize, reader: &mut Reader) -> Result<Vec<[Self; N]>> {
                read_plain_arrays(count, reader)
            }
        }
    )+};
}

impl_plain!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
impl_plain!(Vec2, Vec3, Vec4, Quat, Mat3, Mat4, Affine2, Affine3);
impl_plain!(DVec2, DVec3, DVec4, DQuat, DMat3, DMat4, DAffine3);
impl_plain!(SimdArray<f32>, SimdArray<i32>);
