//! Single-threaded model loading, from a file to meshes that are ready to render.
//!
//! The model is a sinusoidal grid. Throughput is in file bytes, so equal throughput at every size means linear time.
//! Set `ALBERTI_BENCH_LARGE` to add a case of 10 million triangles, which needs several gigabytes.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use alberti::formats::{LoadOptions, load_model};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

/// A square grid with this many cells per side, and two triangles per cell.
#[derive(Clone, Copy)]
struct GridMesh(u32);

impl GridMesh {
    fn position(self, vertex: u32) -> [f32; 3] {
        let [x, z] = [vertex % (self.0 + 1), vertex / (self.0 + 1)].map(|step| step as f32 * 0.013);
        [x, 0.1 * libm::sinf(x * 3.0) * libm::cosf(z * 2.0), z]
    }

    fn positions(self) -> impl Iterator<Item = [f32; 3]> {
        (0..self.vertex_count()).map(move |vertex| self.position(vertex))
    }

    fn triangles(self) -> impl Iterator<Item = [u32; 3]> {
        let stride = self.0 + 1;
        let indices = (0..self.0 * self.0).map(move |cell| cell + cell / self.0);
        indices.flat_map(move |first| {
            [[first, first + stride, first + 1], [first + 1, first + stride, first + stride + 1]]
        })
    }

    fn vertex_count(self) -> u32 {
        (self.0 + 1) * (self.0 + 1)
    }

    fn triangle_count(self) -> u32 {
        2 * self.0 * self.0
    }
}

type MeshWriter = fn(GridMesh, &mut dyn Write) -> io::Result<()>;

/// Writes only positions, like a 3D scanner.
fn write_positions_only_obj(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    mesh.positions().try_for_each(|[x, y, z]| writeln!(file, "v {x:.6} {y:.6} {z:.6}"))?;
    mesh.triangles().try_for_each(|[a, b, c]| writeln!(file, "f {} {} {}", a + 1, b + 1, c + 1))
}

/// Writes positions, texture coordinates and normals, like a modeling program.
fn write_full_obj(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    mesh.positions().try_for_each(|[x, y, z]| writeln!(file, "v {x:.6} {y:.6} {z:.6}"))?;
    mesh.positions().try_for_each(|[x, _, z]| writeln!(file, "vt {x:.6} {z:.6}"))?;
    mesh.positions().try_for_each(|[_, y, _]| writeln!(file, "vn {y:.4} 0.9950 {:.4}", -y))?;
    let mut triangles = mesh.triangles().map(|indices| indices.map(|index| index + 1));
    triangles.try_for_each(|[a, b, c]| writeln!(file, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}"))
}

fn write_ascii_stl(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "solid sheet")?;
    for indices in mesh.triangles() {
        writeln!(file, "  facet normal 0.000000e0 1.000000e0 0.000000e0\n    outer loop")?;
        for [x, y, z] in indices.map(|index| mesh.position(index)) {
            writeln!(file, "      vertex {x:.6e} {y:.6e} {z:.6e}")?;
        }
        writeln!(file, "    endloop\n  endfacet")?;
    }
    writeln!(file, "endsolid sheet")
}

fn write_binary_stl(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    file.write_all(&[0; 80])?;
    file.write_all(&mesh.triangle_count().to_le_bytes())?;
    mesh.triangles().try_for_each(|indices| {
        let [a, b, c] = indices.map(|index| mesh.position(index));
        let facet = [[0.0, 1.0, 0.0], a, b, c].map(|vector| vector.map(f32::to_le_bytes));
        file.write_all(facet.as_flattened().as_flattened())?;
        file.write_all(&[0; 2])
    })
}

fn write_ply_header(mesh: GridMesh, format: &str, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "ply\nformat {format} 1.0\nelement vertex {}", mesh.vertex_count())?;
    writeln!(file, "property float x\nproperty float y\nproperty float z")?;
    writeln!(file, "element face {}\nproperty list uchar int vertex_indices\nend_header", mesh.triangle_count())
}

fn write_ascii_ply(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    write_ply_header(mesh, "ascii", file)?;
    mesh.positions().try_for_each(|[x, y, z]| writeln!(file, "{x:.6} {y:.6} {z:.6}"))?;
    mesh.triangles().try_for_each(|[a, b, c]| writeln!(file, "3 {a} {b} {c}"))
}

fn write_binary_ply(mesh: GridMesh, file: &mut dyn Write) -> io::Result<()> {
    write_ply_header(mesh, "binary_little_endian", file)?;
    mesh.positions().try_for_each(|position| file.write_all(position.map(f32::to_le_bytes).as_flattened()))?;
    mesh.triangles().try_for_each(|indices| {
        file.write_all(&[3])?;
        file.write_all(indices.map(u32::to_le_bytes).as_flattened())
    })
}

/// Makes the last face invalid, so that the whole file is parsed but no mesh is built.
fn corrupt_last_face(path: &Path) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.seek(SeekFrom::End(-24))?;
    file.write_all(&[if path.file_stem() == Some("binary".as_ref()) { 0xff } else { b'?' }; 24])
}

fn main() -> io::Result<()> {
    let formats: [(&str, MeshWriter); 6] = [
        ("bare.obj", write_positions_only_obj),
        ("full.obj", write_full_obj),
        ("text.stl", write_ascii_stl),
        ("binary.stl", write_binary_stl),
        ("text.ply", write_ascii_ply),
        ("binary.ply", write_binary_ply),
    ];
    let mut meshes = vec![("100k", GridMesh(224)), ("1M", GridMesh(708))];
    meshes.extend(std::env::var_os("ALBERTI_BENCH_LARGE").map(|_| ("10M", GridMesh(2237))));

    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
    let mut criterion = criterion.measurement_time(Duration::from_secs(1)).configure_from_args();
    let single_thread_pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(io::Error::other)?;
    let directory = tempfile::tempdir()?;
    for (name, write) in formats {
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        let path = directory.path().join(name);
        for &(size, mesh) in &meshes {
            let mut file = BufWriter::new(File::create(&path)?);
            write(mesh, &mut file)?;
            group.throughput(Throughput::BytesDecimal(file.into_inner()?.metadata()?.len()));
            group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
                bencher.iter(|| single_thread_pool.install(|| load_model(&path, &LoadOptions::default()).unwrap()));
            });
            corrupt_last_face(&path)?;
            group.bench_function(BenchmarkId::new("reading alone", size), |bencher| {
                bencher.iter(|| single_thread_pool.install(|| load_model(&path, &LoadOptions::default()).unwrap_err()));
            });
        }
        std::fs::remove_file(path)?;
    }
    criterion.final_summary();
    Ok(())
}
