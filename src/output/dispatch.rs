//! Dispatches items from a serial producer to parallel workers, without ever blocking a rayon thread.
//!
//! The producer may use rayon itself, so a mutex cannot guard it: while waiting in `join`, its thread could steal the
//! job of a worker that then blocks on that mutex. Instead, the workers pass its ownership along. A worker that finds it
//! in use is parked, which frees its thread for other jobs, and resumes in a new job once it owns the producer.

use std::sync::Mutex;

use alberti_core::parallel::lock;
use rayon::Scope;

type Producer<'a, W, T> = &'a mut (dyn FnMut(&W) -> Option<T> + Send);

struct Dispatcher<'a, W, T, E> {
    state: Mutex<DispatchState<'a, W, T, E>>,
    consume: &'a (dyn Fn(&mut W, T) -> Result<(), E> + Sync),
}

struct DispatchState<'a, W, T, E> {
    /// `None` while a worker owns it, and once it is exhausted.
    producer: Option<Producer<'a, W, T>>,
    parked_workers: Vec<&'a mut W>,
    first_error: Option<E>,
}

/// Calls `produce` for one idle worker at a time, and then `consume` with that worker and the item, until `produce`
/// returns `None` or `consume` fails. At most one item per worker exists at a time.
pub(super) fn dispatch_items<W: Send, T, E: Send>(
    workers: &mut [W],
    mut produce: impl FnMut(&W) -> Option<T> + Send,
    consume: impl Fn(&mut W, T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let Some((first_worker, other_workers)) = workers.split_first_mut() else { return Ok(()) };
    let state = DispatchState { producer: None, parked_workers: other_workers.iter_mut().collect(), first_error: None };
    let (dispatcher, producer) = (Dispatcher { state: Mutex::new(state), consume: &consume }, &mut produce);
    rayon::in_place_scope(|scope| dispatcher.run_worker(scope, first_worker, producer));
    lock(&dispatcher.state).first_error.take().map_or(Ok(()), Err)
}

impl<'a, W: Send, T, E: Send> Dispatcher<'a, W, T, E> {
    /// Produces and consumes items until `worker` is parked, or there are none left.
    fn run_worker<'scope>(&'scope self, scope: &Scope<'scope>, worker: &'a mut W, mut producer: Producer<'a, W, T>) {
        while !self.has_failed()
            && let Some(item) = producer(worker)
        {
            self.release_producer(scope, producer);
            let result = (self.consume)(worker, item);
            let mut state = lock(&self.state);
            state.first_error = state.first_error.take().or(result.err());
            match state.producer.take() {
                Some(free_producer) => producer = free_producer,
                None => return state.parked_workers.push(worker),
            }
        }
    }

    fn has_failed(&self) -> bool {
        lock(&self.state).first_error.is_some()
    }

    /// Passes `producer` to a parked worker, or else stores it for the next worker that becomes idle.
    fn release_producer<'scope>(&'scope self, scope: &Scope<'scope>, producer: Producer<'a, W, T>) {
        let mut state = lock(&self.state);
        match state.parked_workers.pop() {
            Some(worker) => scope.spawn(move |scope| self.run_worker(scope, worker, producer)),
            None => state.producer = Some(producer),
        }
    }
}
