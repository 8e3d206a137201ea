//! Fork-join iteration over disjoint ranges of an instance list, without allocation.

use crate::render::Instance;

/// Calls `process` on each item in parallel, with the instances from the item's `get_start` index up to the next
/// item's. Start indices must be non-decreasing. `instances[0]` has the index `base_index`.
pub(crate) fn for_each_with_instances<T: Send>(
    items: &mut [T],
    instances: &mut [Instance],
    base_index: usize,
    get_start: fn(&T) -> usize,
    process: &(impl Fn(&mut T, &mut [Instance]) + Sync),
) {
    match items {
        [] => {}
        [item] => process(item, &mut instances[get_start(item) - base_index..]),
        _ => {
            let (left_items, right_items) = items.split_at_mut(items.len() / 2);
            let split_index = get_start(&right_items[0]);
            let (left_instances, right_instances) = instances.split_at_mut(split_index - base_index);
            rayon::join(
                || for_each_with_instances(left_items, left_instances, base_index, get_start, process),
                || for_each_with_instances(right_items, right_instances, split_index, get_start, process),
            );
        }
    }
}
