//! The S3 side: what a request means, what it changed, and what the client is shown.

mod apply;
mod direct;
mod keys;
mod listing;
mod mount;
mod objects;
mod probe;
mod refusal;
mod route;
mod uploads;
mod xml;

use crate::upstream::Outgoing;

pub(crate) use direct::spoil;
pub(crate) use keys::key_of_location;
pub(crate) use objects::Objects;
pub(crate) use probe::Probe;
pub(crate) use refusal::{is_earned, is_throttled, refused_keys};
pub(crate) use route::route;
pub(crate) use uploads::Uploads;

/// A request that lies within the trial.
#[derive(Clone)]
pub(crate) struct Request {
    outgoing: Outgoing,
    /// The object's whole key, decoded. Empty for a request to the bucket.
    key: String,
    verb: Verb,
    /// What the client asked for, even if a fault strips the condition.
    if_absent: bool,
    mount: Option<mount::Mount>,
}

#[derive(Clone)]
enum Verb {
    /// GET or HEAD.
    Read,
    List,
    Put {
        source: Option<Source>,
    },
    Delete,
    DeleteMany {
        keys: Vec<String>,
    },
    StartUpload,
    PutPart {
        upload: String,
        number: u32,
        source: Option<Source>,
    },
    CompleteUpload {
        upload: String,
        numbers: Vec<u32>,
    },
    AbortUpload {
        upload: String,
    },
    /// It changes no object's content: tags, the bucket's location and the like.
    Other,
}

/// What a copy reads.
#[derive(Clone)]
struct Source {
    key: String,
    version: Option<String>,
    range: Option<http::HeaderValue>,
}
