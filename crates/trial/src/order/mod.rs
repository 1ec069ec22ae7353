//! Replay: holds each gated request until those that other actors made before it have been made.

mod recorded;
mod turn;

use std::collections::HashMap;
use std::time::Duration;

use lakequake_history::{AttemptId, Body, Name, Point};
use lakequake_record::Replayed;
use tokio::sync::watch;

pub use self::recorded::RecordedOrder;
use self::turn::{Names, Turn};

/// How long everyone may wait for one step before that counts as a departure.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
struct State {
    names: Names,
    recorded: Vec<Turn>,
    places: HashMap<Turn, usize>,
    /// The place of each actor's nth attempt.
    starts: HashMap<(Name, u32), usize>,
    is_settled: Vec<bool>,
    /// Every step before this one is settled.
    front: usize,
    followed: usize,
    /// The step at which the client departed, and how.
    departure: Option<(Turn, &'static str)>,
}

pub struct Order(watch::Sender<State>);

impl Order {
    pub fn of(record: &RecordedOrder) -> Self {
        let mut state = State { recorded: record.turns(), ..State::default() };
        for (place, turn) in state.recorded.iter().enumerate() {
            state.places.insert(turn.clone(), place);
            if turn.point.is_none() {
                state.starts.insert((turn.actor.clone(), turn.attempt), place);
            }
        }
        state.is_settled = vec![false; state.recorded.len()];
        Self(watch::Sender::new(state))
    }

    /// Takes each event of the replay as it happens.
    pub(crate) fn observe(&self, body: &Body) {
        self.0.send_modify(|state| state.observe(body));
    }

    /// Returns when the actor may begin its next attempt. One beyond the record comes last.
    pub(crate) async fn await_attempt(&self, actor: &Name) {
        let place = {
            let state = self.0.borrow();
            let next = state.names.counts.get(actor).map_or(1, |count| count + 1);
            let place = state.starts.get(&(actor.clone(), next)).copied();
            state.names.is_under_load.then(|| place.unwrap_or(state.recorded.len()))
        };
        if let Some(place) = place {
            self.await_place(actor, place).await;
        }
    }

    pub(crate) async fn await_request(&self, attempt: Option<AttemptId>, point: Point) {
        let Some(turn) = self.0.borrow().names.request(attempt, point) else { return };
        let place = self.0.borrow().places.get(&turn).copied();
        if let Some(place) = place {
            self.await_place(&turn.actor, place).await;
        }
    }

    async fn await_place(&self, actor: &Name, place: usize) {
        let mut changes = self.0.subscribe();
        loop {
            let Some(awaited) = changes.borrow_and_update().awaited(actor, place) else { return };
            if tokio::time::timeout(PATIENCE, changes.changed()).await.is_err() {
                self.0.send_modify(|state| state.depart(awaited, "never came"));
            }
        }
    }

    /// If the departure may be the record's fault, changes the record and returns true.
    pub fn revise(&self, record: &mut RecordedOrder) -> bool {
        let state = self.0.borrow();
        let steps = state.recorded.iter().zip(&state.is_settled).rev();
        let mut settled = steps.filter_map(|(turn, &is_settled)| is_settled.then_some(turn));
        state.departure.is_some() && settled.any(|turn| record.reconsider(turn))
    }

    pub fn report(&self) -> Replayed {
        let state = self.0.borrow();
        let departure = state.departure.as_ref().map(|(turn, how)| format!("{turn} {how}"));
        Replayed { recorded: state.recorded.len(), followed: state.followed, departure }
    }
}

impl State {
    /// The first step of another actor that must come before this place. A client's own requests
    /// may come in any order, as it sends them side by side.
    fn awaited(&self, actor: &Name, place: usize) -> Option<Turn> {
        let is_awaited = |&at: &usize| !self.is_settled[at] && self.recorded[at].actor != *actor;
        let is_gating = self.departure.is_none() && self.names.is_under_load;
        (self.front..place)
            .find(is_awaited)
            .filter(|_| is_gating)
            .map(|at| self.recorded[at].clone())
    }

    fn observe(&mut self, body: &Body) {
        if self.departure.is_some() {
            return;
        }
        if let Some((turn, _)) = self.names.step(body) {
            let is_recorded = self.starts.contains_key(&(turn.actor.clone(), turn.attempt));
            match self.places.get(&turn) {
                Some(&at) if !self.is_settled[at] => {
                    self.is_settled[at] = true;
                    self.followed += 1;
                }
                None if is_recorded => self.depart(turn, "is not in the record"),
                _ => {}
            }
        }
        if let Body::Returned(returned) = body
            && let Some(start) = self.names.starts.get(&returned.attempt).cloned()
        {
            for at in self.front..self.recorded.len() {
                let turn = &self.recorded[at];
                if !self.is_settled[at]
                    && (&turn.actor, turn.attempt) == (&start.actor, start.attempt)
                {
                    self.is_settled[at] = true;
                    // Which of its parallel requests a process got out before it died is chance.
                    if !returned.outcome.ends_process() {
                        self.depart(turn.clone(), "was not made");
                    }
                }
            }
        }
        self.front += self.is_settled[self.front..].iter().take_while(|&&is| is).count();
    }

    fn depart(&mut self, turn: Turn, how: &'static str) {
        self.departure.get_or_insert((turn, how));
    }
}
