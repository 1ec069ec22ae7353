//! Whose doing an error of the store's is.

use http::StatusCode;
use lakequake_history::Fault;

use super::xml;
use crate::reply::Reply;

/// These are about our signature.
const ABOUT_KEYS: [&str; 7] = [
    "AuthorizationHeaderMalformed",
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
];

/// Of S3's many codes for a 400, those that tell of what the client sent.
const ABOUT_THE_REQUEST: [&str; 13] = [
    "BadDigest",
    "EntityTooLarge",
    "EntityTooSmall",
    "InvalidArgument",
    "InvalidDigest",
    "InvalidPart",
    "InvalidPartOrder",
    "InvalidRequest",
    "InvalidURI",
    "KeyTooLongError",
    "MalformedXML",
    "MetadataTooLarge",
    "XMinioInvalidObjectName",
];

fn has_code(reply: &Reply, codes: &[&str]) -> bool {
    xml::error_code(reply.bytes()).is_some_and(|code| codes.contains(&code.as_str()))
}

pub(crate) fn refused_keys(reply: &Reply) -> Option<String> {
    let is_refusal = matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN);
    is_refusal.then(|| xml::error_code(reply.bytes()))?.filter(|it| ABOUT_KEYS.contains(&&**it))
}

pub(crate) fn is_throttled(reply: &Reply) -> bool {
    reply.status == StatusCode::TOO_MANY_REQUESTS
        || (reply.status == StatusCode::SERVICE_UNAVAILABLE
            && has_code(reply, &["SlowDown", "SlowDownRead", "SlowDownWrite"]))
}

/// Whether any sound store would have answered the request so.
pub(crate) fn is_earned(reply: &Reply) -> bool {
    match reply.status.as_u16() {
        400 => has_code(reply, &ABOUT_THE_REQUEST),
        404 => !has_code(reply, &["NoSuchBucket"]),
        409 => !has_code(reply, &["OperationAborted"]),
        ..400 | 405 | 411 | 412 | 416 => true,
        _ => false,
    }
}

impl super::Request {
    /// The fault that the store has dealt by itself, if it has.
    pub(crate) fn fault_in(&self, reply: &Reply) -> Option<Fault> {
        let keeps_some = || {
            matches!(self.verb, super::Verb::DeleteMany { .. })
                && xml::undeleted_keys(reply.bytes()).is_ok_and(|kept| !kept.is_empty())
        };
        match reply.status.as_u16() {
            200 if keeps_some() => Some(Fault::Deny),
            _ if is_earned(reply) => None,
            _ if is_throttled(reply) => Some(Fault::Throttle),
            403 => Some(Fault::Deny),
            status => Some(Fault::ErrorBefore { status }),
        }
    }
}
