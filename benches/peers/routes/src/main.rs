//! Benchmarks alberti against other pathfinding crates. See the README.

mod any_angle;
mod grid;
mod measure;
mod road;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum, value_parser};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Finds the same routes with alberti and with other crates, on one thread.
#[derive(Parser)]
struct Options {
    /// The directory that contains NAME.map with NAME.map.scen, and NAME.gr, at any depth
    directory: PathBuf,

    /// The comparisons to run
    #[arg(long = "races", value_delimiter = ',', default_value = "grid,any-angle,road")]
    comparisons: Vec<Comparison>,

    /// The maximum number of queries per map
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    queries: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Comparison {
    Grid,
    AnyAngle,
    Road,
}

fn main() -> Result<()> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let files = list_files(&options.directory)?;
    for comparison in options.comparisons {
        let (peer, extension, run): (_, _, fn(&Path, usize) -> _) = match comparison {
            Comparison::Grid => ("grid_pathfinding", "scen", grid::run_comparison),
            Comparison::AnyAngle => ("polyanya", "scen", any_angle::run_comparison),
            Comparison::Road => ("fast_paths", "gr", road::run_comparison),
        };
        println!("\n{:24}{:>24}{peer:>24}", "", "alberti");
        println!("{:24}{}   ratio  differ", "", "  prepare ms    query us".repeat(2));
        let mut log_ratios = Vec::new();
        for path in files.iter().filter(|path| path.extension().is_some_and(|actual| actual == extension)) {
            let [alberti_result, peer_result] = run(path, options.queries as usize)?;
            let ratio = peer_result.query_us / alberti_result.query_us;
            print!("{:24}", path.file_stem().unwrap_or_default().to_string_lossy());
            [&alberti_result, &peer_result]
                .iter()
                .for_each(|result| print!("{:12.1}{:12.1}", result.prepare_ms, result.query_us));
            println!("{ratio:8.1}{:8}", alberti_result.count_cost_mismatches(&peer_result));
            log_ratios.push(ratio.ln());
        }
        match log_ratios.len() {
            0 => println!("no .{extension} file was found"),
            count => println!("{:72}{:8.1}", "geometric mean", (log_ratios.iter().sum::<f64>() / count as f64).exp()),
        }
    }
    Ok(())
}

/// Lists the files in `directory` recursively, in sorted order.
fn list_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in directory
        .read_dir()
        .map_err(|source| alberti::Error::io("cannot list the directory", source).in_file(directory))?
    {
        let entry = entry?;
        files.extend(if entry.file_type()?.is_dir() { list_files(&entry.path())? } else { vec![entry.path()] });
    }
    files.sort();
    Ok(files)
}
