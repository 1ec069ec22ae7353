//! What is decided before the candidates for an episode compete, so that they cost about the same.

use super::dice::Dice;
use super::swarm::Swarm;

#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub actors: usize,
    /// How many operations the first actor performs if it has a rival or a fault, and each rival.
    pub calls: usize,
    pub rival_calls: usize,
    /// The first actor works through a handle that it loads before its rivals begin.
    pub is_stale: bool,
    pub has_fault: bool,
    /// Its operations create the table.
    pub creates: bool,
}

impl Outline {
    pub(super) fn is_pairwise(self) -> bool {
        self.calls > 1
    }

    /// With `creators`, that many actors create the table.
    pub(super) fn draw(dice: &mut Dice, swarm: &Swarm, creators: Option<usize>) -> Self {
        let has_fault = !swarm.faults.is_empty() && dice.chance(0.75);
        let creates = creators.is_some();
        let one_each =
            Self { actors: 2, calls: 1, rival_calls: 1, is_stale: false, has_fault, creates };
        if let Some(actors) = creators {
            return Self { actors, ..one_each };
        }
        if !has_fault && dice.chance(swarm.pairwise_share) {
            // A refusal leaves the table as it was, so each further call meets the same rival.
            return Self { calls: dice.one_of([3, 4, 5, 6]), is_stale: true, ..one_each };
        }
        let actors =
            if dice.chance(swarm.overlap_share) { dice.one_of([2, 2, 2, 2, 3]) } else { 1 };
        let is_stale = actors > 1 && dice.chance(swarm.stale_share);
        Self { actors, rival_calls: dice.one_of([1, 1, 1, 2, 2, 3]), is_stale, ..one_each }
    }
}
