//! Fuzzes one model loader. An error is acceptable; a panic, a timeout or an excessive allocation is a bug.
//! The environment variable `FORMAT` selects the loader: obj, mtl, stl, ply, gltf or glb.
//!
//! ```sh
//! FORMAT=ply cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none read_model SEEDS -- -max_total_time=300
//! ```
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use alberti::formats::{LoadOptions, load_model};
use tempfile::TempDir;

struct FuzzPaths {
    _directory: TempDir,
    /// The file that receives the fuzzer's bytes.
    input_path: PathBuf,
    /// The file to load. For MTL, it is an OBJ file that references `input_path`.
    model_path: PathBuf,
}

static PATHS: LazyLock<FuzzPaths> = LazyLock::new(|| {
    // A single thread makes the coverage of each input deterministic.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let (directory, format) =
        (TempDir::new().unwrap(), std::env::var("FORMAT").expect("`FORMAT` must be set to obj, mtl, stl, ply, gltf or glb"));
    let input_path = directory.path().join("input").with_extension(&format);
    let mut model_path = input_path.clone();
    if format == "mtl" {
        model_path.set_extension("obj");
        std::fs::write(&model_path, "mtllib input.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n")
            .unwrap();
    }
    FuzzPaths { _directory: directory, input_path, model_path }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&PATHS.input_path, bytes).unwrap();
    if let Ok(loaded) = load_model(&PATHS.model_path, &LoadOptions::default()) {
        std::hint::black_box((loaded.model.counts(), loaded.model.bounds()));
    }
});
