//! How the cost of commits and reads goes as a table grows.

use lakequake_history::{AttemptId, Body, Class, Event, OperationKind, Outcome};
use serde::{Deserialize, Serialize};

const MOST_WINDOWS: usize = 16;

/// A run of commits, with the table as it was at their end.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Window {
    /// The table's commits so far.
    pub commits: u64,
    pub files: u64,
    pub peak_files: u64,
    pub bytes: u64,
    /// The size of the last log entry or metadata file.
    pub commit_bytes: u64,
    /// All the metadata that was written so far, manifests and checkpoints too.
    pub metadata_bytes: u64,
    /// The writes of rows that succeeded, their total time, and the requests of all such writes.
    pub writes: u64,
    pub write_ms: f64,
    pub write_requests: u64,
    pub reads: u64,
    pub read_ms: f64,
}

#[derive(Default)]
pub(crate) struct Growth {
    closed: Vec<Window>,
    current: Window,
    /// Each window spans two to this power of commits.
    doublings: u32,
}

impl Window {
    fn followed_by(self, next: Self) -> Self {
        Self {
            peak_files: self.peak_files.max(next.peak_files),
            writes: self.writes + next.writes,
            write_ms: self.write_ms + next.write_ms,
            write_requests: self.write_requests + next.write_requests,
            reads: self.reads + next.reads,
            read_ms: self.read_ms + next.read_ms,
            ..next
        }
    }
}

impl Growth {
    /// `attempt` gives the kind of a measured attempt, and its start if it is still open.
    pub(crate) fn step(
        &mut self,
        event: &Event,
        attempt: impl Fn(Option<AttemptId>) -> Option<(OperationKind, Option<u64>)>,
    ) {
        match &event.body {
            Body::Published(publication) => {
                if self.current.commits == (self.closed.len() as u64 + 1) << self.doublings {
                    self.close();
                }
                let window = &mut self.current;
                window.commits += 1;
                window.commit_bytes = publication.size;
                window.metadata_bytes += publication.size;
                if let Some(snapshot) = publication.snapshots.last() {
                    (window.files, window.bytes) = (snapshot.live_files, snapshot.live_bytes);
                }
                window.peak_files = window.peak_files.max(window.files);
            }
            Body::Stored(stored) if matches!(stored.class, Class::Manifest | Class::Checkpoint) => {
                self.current.metadata_bytes += stored.size
            }
            Body::Request(request) => {
                self.current.write_requests +=
                    u64::from(attempt(request.attempt).is_some_and(|(kind, _)| kind.writes_rows()))
            }
            Body::Returned(returned) if returned.outcome == Outcome::Ok => {
                let Some((kind, Some(started_us))) = attempt(Some(returned.attempt)) else {
                    return;
                };
                let window = &mut self.current;
                let (count, total_ms) = if kind == OperationKind::Read {
                    (&mut window.reads, &mut window.read_ms)
                } else if kind.writes_rows() {
                    (&mut window.writes, &mut window.write_ms)
                } else {
                    return;
                };
                *count += 1;
                *total_ms += event.t_us.saturating_sub(started_us) as f64 / 1e3;
            }
            _ => {}
        }
    }

    fn close(&mut self) {
        let Window { commits, files, bytes, metadata_bytes, .. } = self.current;
        self.closed.push(std::mem::replace(
            &mut self.current,
            Window { commits, files, bytes, metadata_bytes, ..Window::default() },
        ));
        if self.closed.len() == MOST_WINDOWS {
            self.closed = self.closed.chunks(2).map(|pair| pair[0].followed_by(pair[1])).collect();
            self.doublings += 1;
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Window> {
        self.closed.push(self.current);
        self.closed
    }
}

/// The first and the last third of the windows that saw such work, each as one.
pub(crate) fn ends(windows: &[Window], count: impl Fn(&Window) -> u64) -> Option<(Window, Window)> {
    let busy: Vec<Window> = windows.iter().copied().filter(|window| count(window) > 0).collect();
    let third = busy.len().div_ceil(3);
    let joined = |windows: &[Window]| windows.iter().copied().reduce(Window::followed_by);
    joined(&busy[..third]).zip(joined(&busy[busy.len() - third..]))
}
