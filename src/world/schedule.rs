//! Lookup of the events that a scene schedules by step.

/// Returns the entries of `schedule` that are due after exactly `step_count` steps. `schedule` must be sorted by step.
pub(super) fn find_due_events<T>(schedule: &[(u64, T)], step_count: u64) -> &[(u64, T)] {
    let start = schedule.partition_point(|entry| entry.0 < step_count);
    let end = schedule.partition_point(|entry| entry.0 <= step_count);
    &schedule[start..end]
}
