//! Tells S3's operations apart, and fences them.

use base64::Engine;
use bytes::Bytes;
use http::header::IF_NONE_MATCH;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method};
use lakequake_history::{Access, Class, Step};
use md5::{Digest, Md5};

use super::keys::{self, Query};
use super::{Probe, Request, Source, Verb, xml};
use crate::route::{Label, Plan, Refusal, pick_headers};
use crate::trial::Trial;
use crate::upstream::Outgoing;
use crate::{Blob, Config};

const COPY_SOURCE: &str = "x-amz-copy-source";
/// Parts of an object other than its content.
const SUBRESOURCES: [&str; 5] = ["acl", "attributes", "legal-hold", "retention", "tagging"];
/// Any other parameter would make a GET of the bucket something else than a listing.
const LISTING_PARAMETERS: [&str; 17] = [
    "continuation-token",
    "delimiter",
    "encoding-type",
    "fetch-owner",
    "key-marker",
    "list-type",
    "marker",
    "max-keys",
    "max-uploads",
    "metadata",
    "prefix",
    "start-after",
    "upload-id-marker",
    "uploads",
    "version-id-marker",
    "versions",
    "x-id",
];

/// Fills in `label` as far as the request can be understood.
pub(crate) fn route(
    trial: &Trial,
    head: &Parts,
    body: Blob,
    label: &mut Label,
) -> Result<Plan, Refusal> {
    let (key, mount) = keys::parse_path(&trial.config, head.uri.path())?;
    let mut query = keys::parse_query(head.uri.query().unwrap_or_default());
    let is_listing =
        key.is_empty() && head.method == Method::GET && !query.contains_key("location");
    mount.iter().filter(|_| is_listing).for_each(|mount| mount.confine_listing(&mut query));
    let outgoing = Outgoing {
        method: head.method.clone(),
        target: keys::target(&trial.config, &key, &query),
        headers: pick_headers(&head.headers, is_forwarded),
        body,
    };
    let if_absent = head.headers.get(IF_NONE_MATCH).is_some_and(|tag| tag == "*");
    let mut request = Request { outgoing, key, verb: Verb::Other, if_absent, mount };
    if request.key.is_empty() {
        return bucket(trial, request, &query, label);
    }
    if !keys::is_inside(&trial.config, &request.key) {
        return ancestor(&trial.config, head, &request.key, &query).map(Plan::Probe);
    }
    name(trial, &request.key, label);
    request.verb = object_action(&trial.config, head, &query, &mut request.outgoing)?;
    match request.verb {
        Verb::StartUpload => label.step = Step::Start,
        Verb::PutPart { .. } => label.step = Step::Part,
        Verb::CompleteUpload { .. } => label.step = Step::Complete,
        Verb::AbortUpload { .. } => (label.step, label.access) = (Step::Abort, Access::Write),
        Verb::Other => label.class = Class::Other,
        _ => {}
    }
    Ok(Plan::Store(request))
}

fn is_forwarded(header: &str) -> bool {
    match header {
        // The client's signature, its framing, and sources that the fence has not seen.
        "content-length"
        | "x-amz-content-sha256"
        | "x-amz-date"
        | "x-amz-decoded-content-length"
        | "x-amz-region-set"
        | "x-amz-rename-source"
        | "x-amz-s3session-token"
        | "x-amz-security-token"
        | "x-amz-te"
        | "x-amz-trailer"
        | COPY_SOURCE => false,
        "cache-control" | "expires" | "range" => true,
        _ => ["content-", "if-", "x-amz-"].iter().any(|start| header.starts_with(start)),
    }
}

fn name(trial: &Trial, key: &str, label: &mut Label) {
    key.clone_into(&mut label.identity);
    match trial.locate(key) {
        Some(object) => {
            (label.table, label.path, label.class) =
                (Some(object.table), object.path, object.class);
        }
        None => key.strip_prefix(&trial.config.prefix).unwrap_or(key).clone_into(&mut label.path),
    }
}

fn object_action(
    config: &Config,
    head: &Parts,
    query: &Query,
    outgoing: &mut Outgoing,
) -> Result<Verb, Refusal> {
    if query.contains_key("renameObject") {
        return Err(Refusal::Fenced);
    }
    if SUBRESOURCES.iter().any(|name| query.contains_key(*name)) {
        return Ok(Verb::Other);
    }
    Ok(match (&head.method, query.get("uploadId").cloned()) {
        (&Method::GET | &Method::HEAD, None) => Verb::Read,
        (&Method::GET, Some(_)) => Verb::Other,
        (&Method::PUT, None) => Verb::Put { source: source(config, head, &mut outgoing.headers)? },
        (&Method::PUT, Some(upload)) => {
            let number = query.get("partNumber").and_then(|number| number.parse().ok());
            let number = number.ok_or_else(|| Refusal::malformed("no part number"))?;
            Verb::PutPart { upload, number, source: source(config, head, &mut outgoing.headers)? }
        }
        (&Method::POST, None) if query.contains_key("uploads") => Verb::StartUpload,
        (&Method::POST, Some(upload)) => {
            let numbers = xml::part_numbers(document(outgoing)).map_err(Refusal::malformed)?;
            Verb::CompleteUpload { upload, numbers }
        }
        (&Method::DELETE, None) => Verb::Delete,
        (&Method::DELETE, Some(upload)) => Verb::AbortUpload { upload },
        _ => return Err(Refusal::Fenced),
    })
}

/// The body of a POST, which is never spooled.
fn document(outgoing: &Outgoing) -> &[u8] {
    outgoing.body.in_memory().map_or(&[], |bytes| bytes)
}

fn source(config: &Config, head: &Parts, sent: &mut HeaderMap) -> Result<Option<Source>, Refusal> {
    let Some(header) = head.headers.get(COPY_SOURCE) else { return Ok(None) };
    let header = str::from_utf8(header.as_bytes()).map_err(Refusal::malformed)?;
    let (path, query) = header.split_once('?').unwrap_or((header, ""));
    let (key, _) = keys::parse_path(config, path)?;
    if !keys::is_inside(config, &key) {
        return Err(Refusal::Fenced);
    }
    let version = keys::parse_query(query).remove("versionId");
    let range = head.headers.get("x-amz-copy-source-range");
    let range = range.filter(|range| range.to_str().is_ok()).cloned();
    let source = Source { key, version, range };
    let target = source.target(config);
    sent.insert(COPY_SOURCE, HeaderValue::try_from(&target[1..]).map_err(Refusal::malformed)?);
    Ok(Some(source))
}

fn ancestor(config: &Config, head: &Parts, key: &str, query: &Query) -> Result<Probe, Refusal> {
    let is_plain =
        query.keys().all(|name| name == "x-id") && !head.headers.contains_key(COPY_SOURCE);
    let is_marker = keys::is_ancestor_marker(config, key);
    match head.method {
        _ if !is_plain => Err(Refusal::Fenced),
        Method::GET | Method::HEAD if keys::is_ancestor_name(config, key) => Ok(Probe::NoObject),
        Method::GET | Method::HEAD | Method::PUT if is_marker => Ok(Probe::Marker),
        Method::DELETE if is_marker => Ok(Probe::MarkerDeleted),
        _ => Err(Refusal::Fenced),
    }
}

fn bucket(
    trial: &Trial,
    mut request: Request,
    query: &Query,
    label: &mut Label,
) -> Result<Plan, Refusal> {
    let names = || query.keys().map(String::as_str).filter(|name| *name != "x-id");
    match request.outgoing.method {
        Method::HEAD if names().eq([""; 0]) => Ok(Plan::Store(request)),
        // Every such bucket exists already.
        Method::PUT if names().eq([""; 0]) && request.mount.is_some() => {
            Ok(Plan::Probe(Probe::BucketCreated))
        }
        Method::GET if names().eq(["location"]) => Ok(Plan::Store(request)),
        Method::POST if names().eq(["delete"]) => bulk_delete(trial, request, label),
        Method::GET if names().all(|name| LISTING_PARAMETERS.contains(&name)) => {
            let prefix = query.get("prefix").map_or("", String::as_str);
            name(trial, prefix, label);
            label.class = Class::List;
            label.identity.clone_from(&request.outgoing.target);
            let of_objects = !query.contains_key("uploads") && !query.contains_key("versions");
            if keys::is_inside(&trial.config, prefix) {
                request.verb = if of_objects { Verb::List } else { Verb::Other };
                Ok(Plan::Store(request))
            } else if of_objects && trial.config.prefix.starts_with(prefix) {
                Ok(Plan::Probe(Probe::Listing(query.clone())))
            } else {
                Err(Refusal::Fenced)
            }
        }
        _ => Err(Refusal::Fenced),
    }
}

fn bulk_delete(trial: &Trial, mut request: Request, label: &mut Label) -> Result<Plan, Refusal> {
    let config = &trial.config;
    label.access = Access::Delete;
    let mut delete = xml::Delete::parse(document(&request.outgoing)).map_err(Refusal::malformed)?;
    if let Some(mount) = &request.mount {
        delete.objects.iter_mut().for_each(|object| object.key = mount.real_key(&object.key));
    }
    // After each write, Hadoop deletes the marker of every folder above it, up to the bucket.
    let is_marker = |object: &mut xml::Doomed| keys::is_ancestor_marker(config, &object.key);
    let markers = delete.objects.extract_if(.., is_marker).map(|object| object.key).collect();
    // Clients list the keys in any order, which must not decide whether a fault strikes.
    let class =
        |object: &&xml::Doomed| trial.locate(&object.key).map_or(Class::Other, |it| it.class);
    let Some(first) = delete.objects.iter().min_by_key(class) else {
        return Ok(Plan::Probe(Probe::MarkersDeleted(markers)));
    };
    name(trial, &first.key, label);
    if !delete.objects.iter().all(|object| keys::is_inside(config, &object.key)) {
        return Err(Refusal::Fenced);
    }

    let body = Bytes::from(delete.to_xml());
    let md5 = base64::engine::general_purpose::STANDARD.encode(Md5::digest(&body));
    let outgoing = &mut request.outgoing;
    outgoing.headers = pick_headers(&outgoing.headers, |header| !header.contains("checksum"));
    outgoing.headers.insert("content-md5", md5.try_into().expect("base64 fits a header"));
    outgoing.body = body.into();
    let keys = delete.objects.into_iter().map(|object| object.key).collect();
    request.verb = Verb::DeleteMany { keys };
    Ok(Plan::Store(request))
}
