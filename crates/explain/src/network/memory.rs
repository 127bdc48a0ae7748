//! Memory that one pass leaves to the next, since fresh pages cost more than most layers do.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The bytes in a cache line.
const LINE: usize = 64;

/// Asks the processor to fetch the line at `address`, which may be any.
#[inline(always)]
pub(super) fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// Numbers that start on a cache line.
#[derive(Default)]
pub(crate) struct Buffer {
    store: Vec<f32>,
    start: usize,
    length: usize,
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.store[self.start..][..self.length]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.store[self.start..][..self.length]
    }
}

/// The buffers that one thread is not using.
#[derive(Default)]
pub(crate) struct Arena(Vec<Buffer>);

impl Arena {
    /// A buffer with any contents. The one that came back last is the likeliest to be in the cache.
    pub fn take(&mut self, length: usize) -> Buffer {
        if let Some(at) = self.0.iter().rposition(|buffer| buffer.length == length) {
            return self.0.remove(at);
        }
        let store = vec![0.0; length + LINE / size_of::<f32>()];
        Buffer { start: store.as_ptr().addr().wrapping_neg() % LINE / size_of::<f32>(), store, length }
    }

    pub fn zeros(&mut self, length: usize) -> Buffer {
        let mut buffer = self.take(length);
        buffer.fill(0.0);
        buffer
    }

    pub fn copy(&mut self, entries: &[f32]) -> Buffer {
        let mut buffer = self.take(entries.len());
        buffer.copy_from_slice(entries);
        buffer
    }

    pub fn give(&mut self, buffer: Buffer) {
        self.0.extend((buffer.length > 0).then_some(buffer));
    }
}

/// A network's idle arenas, each with the number of lanes that it served.
#[derive(Default)]
pub(crate) struct Arenas(Mutex<Vec<(usize, Arena)>>);

impl Arenas {
    fn idle(&self) -> MutexGuard<'_, Vec<(usize, Arena)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those for other numbers of lanes are dropped, so that memory stays within what one batch needs.
    pub fn take(&self, lanes: usize) -> Arena {
        let mut idle = self.idle();
        idle.retain(|(served, _)| *served == lanes || lanes == 1);
        let at = idle.iter().rposition(|(served, _)| *served == lanes);
        at.map(|at| idle.remove(at).1).unwrap_or_default()
    }

    pub fn give(&self, lanes: usize, arena: Arena) {
        self.idle().push((lanes, arena));
    }
}

impl Clone for Arenas {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Arenas {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Arenas")
    }
}
