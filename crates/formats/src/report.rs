//! How the readers deal with what they find: events, flaws, and reasons to stop.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use lakequake_history::{Body, Flaw, FlawKind, PartitionField, Protocol, Publication, Schema};

use crate::{Files, Sender};

/// Why a table cannot be followed further.
pub(crate) enum Stop {
    Io(io::Error),
    /// It uses this feature, which we do not implement.
    Unknown(String),
}

impl Stop {
    pub(crate) fn unknown(feature: impl Into<String>) -> Self {
        Self::Unknown(feature.into())
    }
}

/// Why one file could not be decoded.
pub(crate) enum Failure {
    Unparsable(String),
    Stop(Stop),
}

impl Failure {
    pub(crate) fn unparsable(reason: impl Display) -> Self {
        Self::Unparsable(reason.to_string())
    }

    pub(crate) fn unknown(feature: impl Into<String>) -> Self {
        Self::Stop(Stop::unknown(feature))
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::unparsable(error)
    }
}

/// Runs a decoder, and gives what it made or why the file is damaged.
pub(crate) fn guarded<T>(
    decode: impl FnOnce() -> Result<T, Failure>,
) -> Result<Result<T, String>, Stop> {
    // The Parquet and Avro crates panic on some damaged files.
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(decoded)) => Ok(Ok(decoded)),
        Ok(Err(Failure::Stop(stop))) => Err(stop),
        Ok(Err(Failure::Unparsable(reason))) => Ok(Err(reason.chars().take(300).collect())),
        Err(_) => Ok(Err("its structure is damaged".to_owned())),
    }
}

/// The parts of a publication that are stated only when they change.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Definition {
    pub(crate) schema: Option<Schema>,
    pub(crate) partition_by: Option<Vec<PartitionField>>,
    pub(crate) protocol: Option<Protocol>,
    pub(crate) properties: Option<BTreeMap<String, String>>,
}

/// Collects one table's events.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// The write whose content is being read.
    pub(crate) sender: Sender,
    events: Vec<Body>,
    /// Metadata is copied from commit to commit, and its flaws with it. Each is told once.
    told: HashSet<(String, String)>,
    definition: Definition,
    stopped: bool,
}

impl Report {
    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub(crate) fn push(&mut self, event: Body) {
        if !self.stopped {
            self.events.push(event);
        }
    }

    pub(crate) fn flaw(&mut self, kind: FlawKind, path: &str, detail: String) {
        if self.told.insert((path.to_owned(), detail.clone())) {
            let attempt = self.sender.attempt;
            self.push(Body::Flawed(Flaw { kind, path: path.to_owned(), detail, attempt }));
        }
    }

    /// Notes a claim of a file's that could not be held against the truth.
    pub(crate) fn unchecked(&mut self, path: &str, claim: &str) {
        if self.told.insert((String::new(), claim.to_owned())) {
            self.push(Body::Unchecked { path: path.to_owned(), claim: claim.to_owned() });
        }
    }

    /// Completes a publication with its cause and with what changed in the table's definition.
    pub(crate) fn publish(&mut self, publication: Publication, now: Option<Definition>) {
        fn changed<T: Clone + PartialEq>(known: &mut Option<T>, now: Option<T>) -> Option<T> {
            now.filter(|now| known.as_ref() != Some(now)).inspect(|now| *known = Some(now.clone()))
        }
        let (known, now) = (&mut self.definition, now.unwrap_or_default());
        let publication = Publication {
            attempt: self.sender.attempt,
            request: self.sender.request,
            answered_us: self.sender.answered_us,
            schema: changed(&mut known.schema, now.schema),
            partition_by: changed(&mut known.partition_by, now.partition_by),
            protocol: changed(&mut known.protocol, now.protocol),
            properties: changed(&mut known.properties, now.properties),
            ..publication
        };
        self.announce(Body::Published(Box::new(publication)));
    }

    /// Puts an event before the flaws that were found while reading what it announces.
    pub(crate) fn announce(&mut self, event: Body) {
        let attempt = self.sender.attempt;
        let own = |event: &Body| match event {
            Body::Flawed(flaw) => flaw.attempt == attempt,
            other => matches!(other, Body::Unchecked { .. }),
        };
        let at = self.events.iter().rposition(|event| !own(event)).map_or(0, |at| at + 1);
        self.events.insert(at, event);
    }

    /// Decodes a file. Gives `None` if it is missing, which the oracles report, or unparsable.
    pub(crate) fn read<T>(
        &mut self,
        files: &dyn Files,
        path: &str,
        decode: impl FnOnce(Bytes) -> Result<T, Failure>,
    ) -> Result<Option<T>, Stop> {
        match files.get(path).map_err(Stop::Io)? {
            Some(content) => self.decode(path, || decode(content)),
            None => Ok(None),
        }
    }

    pub(crate) fn decode<T>(
        &mut self,
        path: &str,
        decode: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>, Stop> {
        let reason = match guarded(decode)? {
            Ok(decoded) => return Ok(Some(decoded)),
            Err(reason) => reason,
        };
        self.flaw(FlawKind::Unparsable, path, format!("The file cannot be decoded: {reason}."));
        Ok(None)
    }

    /// Ends a call of the follower.
    pub(crate) fn conclude(&mut self, outcome: Result<(), Stop>) -> io::Result<Vec<Body>> {
        match outcome {
            Ok(()) => {}
            Err(Stop::Io(error)) => return Err(error),
            Err(Stop::Unknown(feature)) => {
                self.push(Body::Unjudgeable { feature });
                self.stopped = true;
            }
        }
        Ok(self.take())
    }

    pub(crate) fn take(&mut self) -> Vec<Body> {
        std::mem::take(&mut self.events)
    }
}
