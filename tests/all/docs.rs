//! Checks the README and the pages in `docs/` against the code. Their Rust snippets run as doctests.

use std::fs;
use std::path::{Path, PathBuf};

use alberti::scene::Scene;
use image::{Rgb, RgbImage};

use crate::support::cli_fixture::CliFixture;

/// A Markdown file, split into fenced code blocks and prose.
struct Page {
    path: PathBuf,
    prose: String,
    blocks: Vec<CodeBlock>,
}

struct CodeBlock {
    language: String,
    line: usize,
    text: String,
}

impl Page {
    fn read(path: impl AsRef<Path>) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
        let (mut prose, mut blocks, mut open_block) = (String::new(), Vec::new(), None::<CodeBlock>);
        for (text, line) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            match (text.trim_start().strip_prefix("```"), &mut open_block) {
                (Some(language), None) => {
                    open_block = Some(CodeBlock { language: language.into(), line, text: String::new() })
                }
                (Some(_), Some(_)) => blocks.extend(open_block.take()),
                (None, Some(block)) => block.text.extend([text, "\n"]),
                (None, None) => prose.extend([text, "\n"]),
            }
        }
        assert!(open_block.is_none(), "{}: unterminated code block", path.display());
        Self { path, prose, blocks }
    }

    fn read_all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let pages = entries.map(|entry| entry.unwrap().path()).filter(|path| has_extension(path, "md"));
        pages.chain(["README.md".into()]).map(Self::read)
    }

    /// Iterates over the text and URL of each relative link and image.
    fn iter_links(&self) -> impl Iterator<Item = (&str, &str)> {
        let markdown_links = self.prose.match_indices("](").map(|(offset, _)| {
            let (before, after) = (&self.prose[..offset], &self.prose[offset + 2..]);
            (before.rsplit('[').next().unwrap(), after.split(')').next().unwrap())
        });
        let html_links = ["src=\"", "href=\""].into_iter().flat_map(|attribute| self.prose.split(attribute).skip(1));
        let html_links = html_links.map(|remainder| ("", remainder.split('"').next().unwrap()));
        markdown_links.chain(html_links).filter(|(_, url)| !url.contains("://"))
    }

    /// Returns whether a heading has `anchor` as its slug, by GitHub's rules.
    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.lines().filter(|line| line.starts_with('#')).any(|line| {
            let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            heading
                .chars()
                .filter(|&character| character.is_alphanumeric() || "-_".contains(character))
                .eq(anchor.chars())
        })
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual == extension)
}

/// Creates a fixture with a stub for each file that a snippet references.
fn create_snippet_fixture() -> CliFixture {
    let fixture = CliFixture::new();
    ["models", "textures"].into_iter().for_each(|directory| fs::create_dir(fixture.get_path(directory)).unwrap());
    fixture.write_file("models/teapot.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    RgbImage::from_pixel(2, 2, Rgb([128; 3])).save(fixture.get_path("textures/pavement.png")).unwrap();
    fixture
}

#[test]
fn scene_snippets_load_without_warnings() {
    let (fixture, mut snippet_count, mut errors) = (create_snippet_fixture(), 0, Vec::new());
    for page in Page::read_all() {
        for block in page.blocks.iter().filter(|block| block.language == "toml") {
            // Excerpts of `Cargo.toml` are the only TOML blocks that are not scenes.
            if block.text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("dependencies")) {
                continue;
            }
            let location = format!("{}:{}", page.path.display(), block.line);
            match Scene::parse(&block.text, fixture.get_path("snippet.toml")) {
                Ok(scene) => errors.extend(scene.warnings().iter().map(|warning| format!("{location}: {warning}"))),
                Err(error) => errors.push(format!("{location}: {error}")),
            }
            snippet_count += 1;
        }
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
    assert!(snippet_count >= 20, "only {snippet_count} snippets were found");
}

#[test]
fn links_resolve_to_files_and_anchors() {
    let (mut link_count, mut broken_links) = (0, Vec::new());
    for page in Page::read_all() {
        for (_, url) in page.iter_links() {
            let (file, anchor) = url.split_once('#').unwrap_or((url, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
            if !(target.exists() && (anchor.is_empty() || Page::read(&target).has_anchor(anchor))) {
                broken_links.push(format!("{}: {url}", page.path.display()));
            }
            link_count += 1;
        }
    }
    assert!(broken_links.is_empty(), "{}", broken_links.join("\n"));
    assert!(link_count >= 100, "only {link_count} links were found");
}

#[test]
fn mathematics_links_point_to_function_definitions() {
    let page = Page::read("docs/mathematics.md");
    let function_links: Vec<_> = page.iter_links().filter(|(_, url)| has_extension(url.as_ref(), "rs")).collect();
    assert!(function_links.len() >= 30, "only {} functions were found", function_links.len());
    for (text, url) in function_links {
        let source = fs::read_to_string(page.path.parent().unwrap().join(url)).unwrap();
        let name = text.trim_matches('`');
        let (type_name, function) = name.rsplit_once("::").unwrap_or(("", name));
        let is_defined = ['(', '<'].into_iter().any(|delimiter| source.contains(&format!("fn {function}{delimiter}")));
        let has_impl = type_name.is_empty() || source.contains(&format!("impl {type_name} {{"));
        assert!(is_defined && has_impl, "{url} does not define {name}");
    }
}

#[test]
fn pages_with_rust_blocks_are_doctests() {
    let crate_root = include_str!("../../src/lib.rs");
    for page in Page::read_all().filter(|page| page.blocks.iter().any(|block| block.language.starts_with("rust"))) {
        let name = page.path.file_name().unwrap().display();
        assert!(crate_root.contains(&format!("/{name}\")]")), "src/lib.rs does not include {name}");
    }
}
