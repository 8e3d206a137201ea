//! The memory budget that the shadow maps of all lights share.
//!
//! Once a frame exhausts it, each thread renders the missing pages into a small least-recently-used (LRU) cache of its
//! own. A page has the same texels in either cache, so the budget affects only speed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::map::{PageAddress, ShadowMap};
use super::page::Page;
use super::page_renderer::{PageRenderer, RegionPass};
use crate::heap::allocate_default;
use crate::instance_setup::{InstanceViewData, PrefixSums};
use crate::pass::CullResults;
use crate::view::Instance;
use alberti_core::parallel::lock;
use alberti_core::simd::Simd;

/// Frame pixels per cached page of one map. The resulting limit is a few times the pages that one view reads.
const PIXELS_PER_CACHED_PAGE: usize = 512;
/// Lower bound of the page limit of one map, for small frames. The pools of a batch divide it among themselves.
const MIN_PAGES_PER_MAP: usize = 1024;
/// Lower bound of one pool's fraction of [`MIN_PAGES_PER_MAP`]: 5 MB, and more than a small view reads.
const MIN_DIVIDED_PAGES_PER_MAP: usize = 128;
/// Ratio of the page limit of the pool to that of one map.
const POOL_PAGES_PER_MAP_PAGE: usize = 2;
/// Lower bound of the page limit of the pool, for small frames: 160 MB.
const MIN_POOL_PAGES: usize = 4096;
/// Memory for the page tables and cull results of all regions, in bytes.
const REGION_BUDGET: usize = 256 << 20;
/// Approximate memory of a region's page table and meshlet bins, in bytes.
const REGION_BASE_SIZE: usize = 64 << 10;
/// Lower bound of the region limit, so that a few lights fit at any instance count.
const MIN_POOL_REGIONS: usize = 256;
/// Capacity of an [`OverflowCache`], in pages: 10 MB, and enough for one tile under dozens of lights.
const OVERFLOW_PAGES: usize = 256;

/// The properties of a batch of views that determine the limits of one [`PagePool`].
#[derive(Clone, Copy)]
pub struct PageBudget {
    /// The number of pixels that read the pool's pages.
    pub pixel_count: usize,
    /// The number of pools that the batch uses.
    pub pool_count: usize,
    /// Unique among the batches of a renderer.
    pub batch_index: u64,
}

/// The limits and counts of the pages and regions of all shadow maps.
#[derive(Default)]
pub struct PagePool {
    /// Free list of invalidated pages, whose memory is reused.
    pub free_pages: Mutex<Vec<Box<Page>>>,
    /// A map with more pages than this is invalidated before the next frame.
    pub max_pages_per_map: usize,
    max_regions: usize,
    page_count: AtomicUsize,
    region_count: AtomicUsize,
    /// Identifies the batch for which the pages of an [`OverflowCache`] are valid.
    batch_index: u64,
}

impl PagePool {
    /// Sets the limits for a batch whose views have `instance_count` instances.
    pub fn begin_batch(&mut self, budget: PageBudget, instance_count: usize) {
        let min_pages = (MIN_PAGES_PER_MAP / budget.pool_count).max(MIN_DIVIDED_PAGES_PER_MAP);
        let region_size = REGION_BASE_SIZE + instance_count * size_of::<(InstanceViewData, PrefixSums)>();
        self.max_pages_per_map = (budget.pixel_count / PIXELS_PER_CACHED_PAGE).max(min_pages);
        self.max_regions = (REGION_BUDGET / region_size).max(MIN_POOL_REGIONS);
        self.batch_index = budget.batch_index;
    }

    /// Sets the counts to the sums over `maps`.
    pub fn update_counts<'a>(&mut self, maps: impl Iterator<Item = &'a ShadowMap>) {
        (self.page_count, self.region_count) = Default::default();
        for map in maps {
            *self.page_count.get_mut() += map.page_count.load(Relaxed);
            *self.region_count.get_mut() += map.region_count.load(Relaxed);
        }
    }

    /// Returns whether a limit is reached. Each thread can exceed it by the one page that it is rendering.
    pub fn is_exhausted(&self) -> bool {
        self.page_count.load(Relaxed) >= (POOL_PAGES_PER_MAP_PAGE * self.max_pages_per_map).max(MIN_POOL_PAGES)
            || self.region_count.load(Relaxed) >= self.max_regions
    }

    pub fn count_region(&self) {
        self.region_count.fetch_add(1, Relaxed);
    }

    /// Returns a page with arbitrary contents.
    pub fn allocate_page(&self) -> Box<Page> {
        self.page_count.fetch_add(1, Relaxed);
        let free_page = lock(&self.free_pages).pop();
        free_page.unwrap_or_else(bytemuck::zeroed_box)
    }
}

/// Identifies a page among those of all maps and batches.
#[derive(Clone, Copy, PartialEq, Eq)]
struct OverflowKey {
    address: PageAddress,
    /// The memory address of the map, which is constant during a batch.
    map_id: usize,
    batch_index: u64,
}

/// The pages that one thread rendered while the [`PagePool`] was exhausted.
#[derive(Default)]
pub struct OverflowCache {
    /// The most recently used page is first.
    pages: Vec<(OverflowKey, Box<Page>)>,
    cull_results: CullResults,
    /// The key of the first page of the region that `cull_results` belongs to.
    region_key: Option<OverflowKey>,
}

impl OverflowCache {
    /// Returns the page of `map` for `page_key`. If it is not cached, it replaces the least recently used page.
    #[cold]
    #[inline(never)]
    pub fn get_or_render_page<S: Simd>(
        &mut self,
        simd: S,
        instances: &[Instance],
        (map, page_key): (&ShadowMap, i32),
        pool: &PagePool,
        page_renderer: &mut Option<Box<PageRenderer>>,
    ) -> &Page {
        let address = PageAddress::from_key(page_key);
        let key = OverflowKey { address, map_id: std::ptr::from_ref(map).addr(), batch_index: pool.batch_index };
        let index = self.pages.iter().position(|(cached_key, _)| *cached_key == key).unwrap_or_else(|| {
            let region_pass = RegionPass::new(map, instances, address);
            let region_key = OverflowKey { address: PageAddress { page: [0; 2], ..address }, ..key };
            if self.region_key.replace(region_key) != Some(region_key) {
                region_pass.cull_instances(simd, &mut self.cull_results);
            }
            let evicted = if self.pages.len() == OVERFLOW_PAGES { self.pages.pop() } else { None };
            let mut page = evicted.map_or_else(bytemuck::zeroed_box, |(_, page)| page);
            let page_renderer = page_renderer.get_or_insert_with(allocate_default);
            page_renderer.render_page(simd, &region_pass, &self.cull_results, address, &mut page);
            self.pages.push((key, page));
            self.pages.len() - 1
        });
        self.pages[..=index].rotate_right(1);
        &self.pages[0].1
    }
}
