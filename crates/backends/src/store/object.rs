//! A stored object, and the conditions that a request can put on it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use md5::{Digest, Md5};
use s3s::dto::{ETag, ETagCondition, Metadata, Timestamp};
use s3s::{S3Result, s3_error};

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub(super) content_type: Option<String>,
    pub(super) metadata: Option<Metadata>,
}

/// Bytes with their digest, which is computed before the bucket is locked.
#[derive(Clone)]
pub(super) struct Content {
    pub(super) bytes: Bytes,
    pub(super) md5: [u8; 16],
}

impl Content {
    pub(super) fn new(bytes: Bytes) -> Self {
        Self { md5: Md5::digest(&bytes).into(), bytes }
    }

    pub(super) fn etag(&self) -> ETag {
        ETag::Strong(hex(self.md5))
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }
}

pub(super) fn hex(md5: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(md5))
}

#[derive(Clone)]
pub(super) struct Object {
    pub(super) bytes: Bytes,
    pub(super) etag: ETag,
    pub(super) modified: SystemTime,
    pub(super) attributes: Attributes,
}

#[derive(Default)]
pub(super) struct Conditions {
    pub(super) if_match: Option<ETagCondition>,
    pub(super) if_none_match: Option<ETagCondition>,
    pub(super) if_modified_since: Option<Timestamp>,
    pub(super) if_unmodified_since: Option<Timestamp>,
}

impl Object {
    pub(super) fn new(bytes: Bytes, etag: ETag, attributes: Attributes) -> Self {
        Self { bytes, etag, modified: SystemTime::now(), attributes }
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(super) fn content_type(&self) -> String {
        self.attributes.content_type.clone().unwrap_or_else(|| "binary/octet-stream".to_owned())
    }

    fn matches(&self, condition: &ETagCondition) -> bool {
        condition.as_etag().is_none_or(|etag| etag.value() == self.etag.value())
    }

    /// HTTP dates have whole seconds.
    fn modified_after(&self, date: &Timestamp) -> bool {
        let seconds = self.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Timestamp::from(UNIX_EPOCH + Duration::from_secs(seconds)) > *date
    }
}

impl Conditions {
    pub(super) fn on_etag(
        if_match: Option<ETagCondition>,
        if_none_match: Option<ETagCondition>,
    ) -> Self {
        Self { if_match, if_none_match, ..Self::default() }
    }

    /// A condition on the ETag overrides the matching one on the date.
    pub(super) fn check_read(&self, object: &Object) -> S3Result<()> {
        let unchanged = match (&self.if_match, &self.if_unmodified_since) {
            (Some(condition), _) => object.matches(condition),
            (None, date) => date.as_ref().is_none_or(|date| !object.modified_after(date)),
        };
        let changed = match (&self.if_none_match, &self.if_modified_since) {
            (Some(condition), _) => !object.matches(condition),
            (None, date) => date.as_ref().is_none_or(|date| object.modified_after(date)),
        };
        match (unchanged, changed) {
            (false, _) => Err(s3_error!(PreconditionFailed, "The object has changed.")),
            (true, false) => Err(s3_error!(NotModified)),
            (true, true) => Ok(()),
        }
    }

    pub(super) fn check_write(&self, current: Option<&Object>) -> S3Result<()> {
        match (&self.if_none_match, current) {
            (Some(ETagCondition::ETag(_)), _) => {
                return Err(s3_error!(NotImplemented, "On a write, If-None-Match must be *."));
            }
            (Some(ETagCondition::Any), Some(_)) => {
                return Err(s3_error!(PreconditionFailed, "The key already exists."));
            }
            _ => {}
        }
        match (&self.if_match, current) {
            (Some(_), None) => Err(s3_error!(NoSuchKey, "The key does not exist.")),
            (Some(condition), Some(object)) if !object.matches(condition) => {
                Err(s3_error!(PreconditionFailed, "The object has another ETag."))
            }
            _ => Ok(()),
        }
    }
}
