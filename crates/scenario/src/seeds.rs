//! One root seed, from which each use derives its own, so that no use shifts another's choices.

use std::fmt::Debug;

use twox_hash::XxHash3_64;

use crate::SEED_LIMIT;

/// The purpose is hashed as text, which is the same on every platform.
pub fn derive(seed: u64, purpose: impl Debug) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, format!("{purpose:?}").as_bytes()) % SEED_LIMIT
}

/// A number from 0 up to 1.
pub fn fraction(seed: u64, purpose: impl Debug) -> f64 {
    derive(seed, purpose) as f64 / SEED_LIMIT as f64
}
