//! A builder of small glTF and GLB files.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use alberti::Result;
use alberti::formats::{LoadOptions, LoadedModel, load_model};
use alberti::math::{DAabb, DVec3, Rng, dvec3};
use image::{DynamicImage, ImageFormat, RgbaImage};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// A glTF document and its only buffer, with a temporary directory to load them from.
pub struct GltfBuilder {
    pub json: Value,
    pub buffer: Vec<u8>,
    pub directory: TempDir,
}

impl GltfBuilder {
    /// A rectangle from the origin to (3, 2, 0), with a fifth vertex at (9, 9, 9) that no triangle references.
    pub fn rectangle() -> Self {
        let json = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
            "accessors": [
                { "bufferView": 0, "componentType": 5126, "count": 5, "type": "VEC3" },
                { "bufferView": 1, "componentType": 5123, "count": 6, "type": "SCALAR" },
            ],
            "bufferViews": [],
        });
        let mut gltf = Self { json, buffer: Vec::new(), directory: tempdir().unwrap() };
        gltf.add_buffer_view(&[[0_f32, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [3.0, 2.0, 0.0], [9.0; 3]]);
        gltf.add_buffer_view(&[0_u16, 1, 2, 1, 3, 2]);
        gltf
    }

    /// The rectangle, with the image at `uri` as its base color texture.
    pub fn textured(uri: &str) -> Self {
        Self::rectangle()
            .with_value("/meshes/0/primitives/0/material", json!(0))
            .with_value("/materials", json!([{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }]))
            .with_value("/textures", json!([{ "source": 0 }]))
            .with_value("/images", json!([{ "uri": uri }]))
    }

    /// Appends `values` to the buffer and returns the index of their buffer view.
    pub fn add_buffer_view<T: bytemuck::Pod>(&mut self, values: &[T]) -> usize {
        let views = self.json["bufferViews"].as_array_mut().unwrap();
        views.push(json!({ "buffer": 0, "byteOffset": self.buffer.len(), "byteLength": size_of_val(values) }));
        self.buffer.extend(bytemuck::cast_slice::<_, u8>(values));
        views.len() - 1
    }

    /// Appends an accessor of `N`-component floats and returns its index.
    pub fn add_float_accessor<const N: usize>(&mut self, values: &[[f32; N]]) -> usize {
        let accessor_type = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        let view = self.add_buffer_view(values.as_flattened());
        self.add_accessor(
            json!({ "bufferView": view, "componentType": 5126, "count": values.len(), "type": accessor_type }),
        )
    }

    /// Appends `accessor` and returns its index.
    pub fn add_accessor(&mut self, accessor: Value) -> usize {
        let accessors = self.json["accessors"].as_array_mut().unwrap();
        accessors.push(accessor);
        accessors.len() - 1
    }

    /// Appends `encoded_image` and a texture that samples it, and returns the `textureInfo` object for a material.
    pub fn add_texture(&mut self, encoded_image: &[u8]) -> Value {
        let (view, index) = (self.add_buffer_view(encoded_image), self.json["images"].as_array().map_or(0, Vec::len));
        for (array_name, item) in [("images", json!({ "bufferView": view })), ("textures", json!({ "source": index }))]
        {
            let mut items = self.json[array_name].as_array().cloned().unwrap_or_default();
            items.push(item);
            self.json[array_name] = items.into();
        }
        json!({ "index": index })
    }

    /// Makes `material` the only material, and assigns it to the first primitive.
    pub fn with_material(self, material: Value) -> Self {
        self.with_value("/meshes/0/primitives/0/material", json!(0)).with_value("/materials", json!([material]))
    }

    /// Asserts that loading fails with a message that names the file and contains `expected`.
    #[track_caller]
    pub fn assert_load_error(&self, expected: &str) {
        let error = self.load().unwrap_err().to_string();
        assert!(error.contains("model.glb: ") && error.contains(expected), "{error}");
    }

    /// Asserts that every truncation of the GLB file is an error, and that no single-byte mutation panics.
    pub fn assert_survives_corruption(&self) {
        let (bytes, mut rng) = (self.to_glb(), Rng::new(1));
        self.load().unwrap();
        assert!((0..bytes.len()).all(|length| self.load_as("truncated.glb", &bytes[..length]).is_err()));

        let digit_offsets: Vec<_> = (0..bytes.len()).filter(|&offset| bytes[offset].is_ascii_digit()).collect();
        for iteration in 0..2400 {
            let mut mutant = bytes.clone();
            match iteration % 3 {
                0 => mutant[rng.next_index(bytes.len())] = rng.next_u64() as u8,
                1 => mutant[bytes.len() - 1 - rng.next_index(self.buffer.len())] = rng.next_u64() as u8,
                _ => mutant[digit_offsets[rng.next_index(digit_offsets.len())]] = b'0' + rng.next_index(10) as u8,
            }
            if let Ok(LoadedModel { model, .. }) = self.load_as("mutant.glb", mutant) {
                assert!(model.counts().triangles == 0 || model.bounds().size().is_finite());
            }
        }
    }

    /// Sets the object member at the JSON `pointer` to `value`. Its parent must exist.
    pub fn with_value(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.json.pointer_mut(parent).unwrap()[key] = value;
        self
    }

    /// Serializes the document, with `uri` as the URI of its buffer.
    pub fn to_json(&self, uri: Option<&str>) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.buffer.len(), "uri": uri }]);
        json.to_string()
    }

    pub fn to_glb(&self) -> Vec<u8> {
        let encode_chunk = |chunk_type: &[u8], mut data: Vec<u8>, padding| {
            data.resize(data.len().next_multiple_of(4), padding);
            [&(data.len() as u32).to_le_bytes(), chunk_type, &data].concat()
        };
        let chunks =
            [encode_chunk(b"JSON", self.to_json(None).into(), b' '), encode_chunk(b"BIN\0", self.buffer.clone(), 0)]
                .concat();
        [b"glTF".as_slice(), &2_u32.to_le_bytes(), &(chunks.len() as u32 + 12).to_le_bytes(), &chunks].concat()
    }

    /// Writes `bytes` to the file `name` in the temporary directory, and loads it.
    pub fn load_as(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<LoadedModel> {
        let path = self.directory.path().join(name);
        fs::write(&path, bytes).unwrap();
        load_model(path, &LoadOptions::default())
    }

    pub fn load(&self) -> Result<LoadedModel> {
        self.load_as("model.glb", self.to_glb())
    }

    pub fn load_bounds(&self) -> DAabb {
        self.load().unwrap().model.bounds()
    }
}

/// The bounds of [`GltfBuilder::rectangle`].
pub const RECTANGLE_BOUNDS: DAabb = DAabb { min: DVec3::ZERO, max: dvec3(3.0, 2.0, 0.0) };

/// Writes a white 2x1 PNG image to `path` and returns its bytes.
pub fn write_test_png(path: &Path) -> Vec<u8> {
    image::RgbImage::from_pixel(2, 1, image::Rgb([255; 3])).save_with_format(path, image::ImageFormat::Png).unwrap();
    fs::read(path).unwrap()
}

/// Encodes a 2x2 image of one `color` in `format`.
pub fn encode_solid_image(color: [u8; 4], format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::from(RgbaImage::from_pixel(2, 2, color.into())).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}
