//! Seeded choices.

use std::ops::RangeInclusive;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(super) struct Dice(ChaCha8Rng);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub(super) fn chance(&mut self, of: f64) -> bool {
        self.0.random_bool(of)
    }

    pub(super) fn between(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub(super) fn any<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.choose(&mut self.0).cloned()
    }

    pub(super) fn one_of<T: Clone, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.0.random_range(0..N)].clone()
    }

    /// `None` if nothing has any weight.
    pub(super) fn weighted<T: Clone>(
        &mut self,
        items: &[T],
        weight: impl Fn(&T) -> f64,
    ) -> Option<T> {
        items.choose_weighted(&mut self.0, weight).ok().cloned()
    }

    /// Each item with the same chance.
    pub(super) fn some<T: Clone>(&mut self, items: &[T], chance: f64) -> Vec<T> {
        items.iter().filter(|_| self.chance(chance)).cloned().collect()
    }
}
