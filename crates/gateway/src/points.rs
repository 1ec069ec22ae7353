//! Gives each request of an attempt its [`Point`].

use std::collections::HashMap;

use lakequake_history::{Access, AttemptId, Class, Point, Step};
use parking_lot::Mutex;

use crate::route::Label;

#[derive(Default)]
pub(crate) struct Points {
    pub(crate) attempt: Option<AttemptId>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    occurrences: HashMap<(Class, Access), HashMap<String, u32>>,
    sends: HashMap<(Class, Access, u32, Step), u32>,
}

impl Points {
    pub(crate) fn new(attempt: Option<AttemptId>) -> Self {
        Self { attempt, seen: Mutex::default() }
    }

    pub(crate) fn next(&self, label: &Label) -> Point {
        let Label { class, access, step, .. } = *label;
        let mut seen = self.seen.lock();
        let objects = seen.occurrences.entry((class, access)).or_default();
        let unused = objects.len() as u32 + 1;
        let occurrence = *objects.entry(label.identity.clone()).or_insert(unused);
        let sends = seen.sends.entry((class, access, occurrence, step)).or_default();
        let resend = *sends;
        *sends = sends.saturating_add(1);
        Point { class, access, occurrence, step, resend }
    }
}
