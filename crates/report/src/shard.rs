//! One of several runs that share out the same work, and never talk to each other.

use std::fmt;
use std::iter::StepBy;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MOST_SHARDS: u32 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// Whether the item at this place of a list, which every shard makes alike, is this one's.
    pub fn has(self, place: usize) -> bool {
        place % self.of as usize + 1 == self.number as usize
    }

    /// The same for a run of `count` items from the place `first` on. It gives their offsets.
    pub fn among(self, first: u64, count: u32) -> StepBy<Range<u32>> {
        let of = u64::from(self.of);
        let offset = (u64::from(self.number) - 1 + of - first % of) % of;
        (offset as u32..count).step_by(self.of as usize)
    }

    /// The number of its trial that follows this many. No other shard has it.
    pub fn trial_number(self, earlier: u64) -> u64 {
        earlier * u64::from(self.of) + u64::from(self.number)
    }

    pub fn is_valid(self) -> bool {
        (1..=self.of).contains(&self.number) && self.of <= MOST_SHARDS
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text.split_once('/').and_then(|(number, of)| {
            Some(Self { number: number.trim().parse().ok()?, of: of.trim().parse().ok()? })
        });
        shard.filter(|shard| shard.is_valid()).ok_or_else(|| {
            format!("write K/N, as in 2/8, with K from 1 to N and N at most {MOST_SHARDS}")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
