//! The archive format: the derive macro, the standard types, and the rejection of invalid input.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fmt::Debug;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use alberti::ErrorKind;
use alberti::archive::{Archive, from_bytes, to_bytes};
use alberti::math::Vec3;
use alberti::world::{World, WorldSnapshot};

/// The byte range of the checksum, which covers everything after it.
const CHECKSUM_RANGE: Range<usize> = 16..20;

#[derive(Debug, PartialEq, Archive)]
enum Tree<T> {
    Empty,
    Leaf(T, bool),
    Branch { children: Vec<Tree<T>> },
}

#[derive(Debug, PartialEq, Archive)]
struct Sample {
    tree: Tree<String>,
    vertices: Vec<[Vec3; 3]>,
    matrices: Box<[[[i16; 2]; 2]]>,
    paths: HashMap<u8, [Option<PathBuf>; 2]>,
    collections: (BTreeSet<i64>, VecDeque<Range<usize>>),
    shared: (Arc<str>, Arc<[f64]>, OnceLock<Box<u128>>),
}

fn create_sample() -> Sample {
    Sample {
        tree: Tree::Branch { children: vec![Tree::Empty, Tree::Leaf("é".into(), true)] },
        vertices: vec![[Vec3::X, Vec3::Y, Vec3::Z]; 2],
        matrices: Box::new([[[1, -2], [3, 4]]]),
        paths: HashMap::from([(1, [None, Some("a/b".into())]), (2, [None, None])]),
        collections: (BTreeSet::from([-1, 5]), VecDeque::from([2..3, 0..usize::MAX])),
        shared: ("name".into(), [0.1].into(), Box::new(u128::MAX).into()),
    }
}

fn update_checksum(bytes: &mut [u8]) {
    let checksum = crc32fast::hash(&bytes[CHECKSUM_RANGE.end..]);
    bytes[CHECKSUM_RANGE].copy_from_slice(&checksum.to_le_bytes());
}

#[track_caller]
fn assert_rejected<T: Archive + Debug>(bytes: &[u8], expected_kind: ErrorKind, expected_text: &str) {
    let error = from_bytes::<T>(bytes).unwrap_err();
    assert!(error.kind() == expected_kind && error.message().contains(expected_text), "{error}");
}

#[test]
fn derived_and_standard_types_are_restored_equal() {
    assert_eq!(from_bytes::<Sample>(&to_bytes(&create_sample()).unwrap()).unwrap(), create_sample());
    let bits = [0x8000_0000, 0x7fc0_1234, 1];
    let floats: [f32; 3] = from_bytes(&to_bytes(&bits.map(f32::from_bits)).unwrap()).unwrap();
    assert_eq!(floats.map(f32::to_bits), bits);
}

#[cfg(unix)]
#[test]
fn path_that_is_not_utf8_is_restored_equal() {
    use std::os::unix::ffi::OsStringExt;

    let path = PathBuf::from(std::ffi::OsString::from_vec(vec![b'a', 0xff]));
    assert_eq!(from_bytes::<PathBuf>(&to_bytes(&path).unwrap()).unwrap(), path);
}

#[test]
fn skipped_fields_are_restored_with_their_defaults() {
    #[derive(Debug, PartialEq, Archive)]
    struct Cached(#[archive(skip)] &'static str, u8, #[archive(skip, default = get_serial_number)] u8);

    fn get_serial_number() -> u8 {
        9
    }

    assert_eq!(from_bytes::<Cached>(&to_bytes(&Cached("stale", 1, 2)).unwrap()).unwrap(), Cached("", 1, 9));
}

#[test]
fn pointers_keep_their_identity() {
    let (shared, external) = (Arc::new(7_u8), Arc::new(7_u8));
    let pointers = ([&shared, &external].map(Arc::downgrade), [shared.clone(), Arc::new(7), shared]);
    let (weak, strong): ([Weak<u8>; 2], [Arc<u8>; 3]) = from_bytes(&to_bytes(&pointers).unwrap()).unwrap();
    assert!(Arc::ptr_eq(&strong[0], &strong[2]) && !Arc::ptr_eq(&strong[0], &strong[1]));
    assert!(Arc::ptr_eq(&weak[0].upgrade().unwrap(), &strong[0]) && weak[1].upgrade().is_none());
}

#[test]
fn truncation_extension_and_bit_flips_are_errors() {
    let bytes = to_bytes(&create_sample()).unwrap();
    for index in 0..bytes.len() {
        assert_rejected::<Sample>(&bytes[..index], ErrorKind::InvalidData, "archive");
        for bit in 0..8 {
            let mut corrupted = bytes.clone();
            corrupted[index] ^= 1 << bit;
            assert_rejected::<Sample>(&corrupted, ErrorKind::InvalidData, "archive");
        }
    }
    assert_rejected::<Sample>(&[&bytes[..], &[0]].concat(), ErrorKind::InvalidData, "declares");
}

/// Each change makes a count huge, a tag or a reference invalid, or a value different.
#[test]
fn corruption_with_a_valid_checksum_does_not_panic() {
    let bytes = to_bytes(&create_sample()).unwrap();
    for index in CHECKSUM_RANGE.end..bytes.len() {
        let mut corrupted = bytes.clone();
        corrupted[index] ^= 0x7f;
        update_checksum(&mut corrupted);
        assert_ne!(from_bytes::<Sample>(&corrupted).ok(), Some(create_sample()), "byte {index}");
    }
}

#[test]
fn other_version_is_unsupported() {
    let mut bytes = to_bytes(&0_u8).unwrap();
    bytes[CHECKSUM_RANGE.end + 1] += 1;
    update_checksum(&mut bytes);
    assert_rejected::<u8>(&bytes, ErrorKind::Unsupported, env!("CARGO_PKG_VERSION"));
}

#[test]
fn other_type_or_layout_is_rejected() {
    assert_rejected::<WorldSnapshot>(&to_bytes(&World::default()).unwrap(), ErrorKind::InvalidData, "WorldSnapshot");
    assert_rejected::<Tree<f32>>(&to_bytes(&Tree::<u32>::Empty).unwrap(), ErrorKind::InvalidData, "type");
    assert_rejected::<Vec<[u8; 2]>>(&to_bytes(&Vec::<[u8; 3]>::new()).unwrap(), ErrorKind::InvalidData, "type");

    let bytes = {
        #[derive(Archive)]
        struct Size {
            width: u32,
            height: u32,
        }
        to_bytes(&Size { width: 1, height: 2 }).unwrap()
    };
    #[derive(Debug, Archive)]
    struct Size {
        height: u32,
        width: u32,
    }
    assert_rejected::<Size>(&bytes, ErrorKind::InvalidData, "another build");
}
