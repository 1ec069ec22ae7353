//! The S3 calls that `object_store` lacks: buckets, unfinished uploads, and keys that its `Path`
//! cannot spell, such as Hadoop's folder markers.

use std::ops::Range;

use backon::Retryable;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{TryStreamExt, stream};
use http::header::{CONTENT_LENGTH, HeaderName, RANGE, SERVER};
use http::{HeaderMap, Method};
use md5::{Digest, Md5};
use object_store::client::HttpService;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::net::{self, escape, escape_key};
use crate::signer::Signer;
use crate::{Error, StoreAccess};

const MAX_PAGES: usize = 100_000;
const COPY_SOURCE: HeaderName = HeaderName::from_static("x-amz-copy-source");
const PARALLEL_REQUESTS: usize = 8;

pub struct S3Client {
    /// The bucket's.
    url: String,
    bucket: String,
    signer: Signer,
}

/// An object in a listing.
pub struct Listed {
    pub key: String,
    pub size: u64,
    pub modified_ms: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listing {
    contents: Vec<Entry>,
    upload: Vec<Entry>,
    error: Vec<Entry>,
    encoding_type: String,
    is_truncated: bool,
    next_continuation_token: String,
    next_key_marker: String,
    next_upload_id_marker: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entry {
    key: String,
    upload_id: String,
    code: String,
    size: u64,
    last_modified: String,
}

impl S3Client {
    pub fn new(access: &StoreAccess) -> Result<Self, Error> {
        let url = format!("{}/{}", access.endpoint.as_str().trim_end_matches('/'), access.bucket);
        Ok(Self { url, bucket: access.bucket.clone(), signer: Signer::new(access)? })
    }

    /// Every object whose key begins so, whatever else is in the key.
    pub async fn objects(&self, prefix: &str) -> Result<Vec<Listed>, Error> {
        const NAME: &str = "ListObjectsV2";
        let (mut objects, mut resume) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let target =
                format!("?list-type=2&encoding-type=url&prefix={}{resume}", escape(prefix));
            let (page, _) = self.list(NAME, &target).await?;
            for Entry { mut key, size, last_modified, .. } in page.contents {
                if page.encoding_type == "url" {
                    key = percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into();
                }
                let modified = chrono::DateTime::parse_from_rfc3339(&last_modified);
                let modified = modified.map_err(|error| Error::bad_reply(NAME, error))?;
                objects.push(Listed { key, size, modified_ms: modified.timestamp_millis() });
            }
            if !page.is_truncated {
                return Ok(objects);
            }
            resume = format!("&continuation-token={}", escape(&page.next_continuation_token));
        }
        Err(Error::bad_reply(NAME, "the listing never ends"))
    }

    /// `None` if there is no such object.
    pub async fn size(&self, key: &str) -> Result<Option<u64>, Error> {
        let Some(reply) = self.about("HeadObject", Method::HEAD, key, None).await? else {
            return Ok(None);
        };
        let size = reply.headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        size.map(Some).ok_or_else(|| Error::bad_reply("HeadObject", "it has no length"))
    }

    /// `None` if there is no such object. The range is not empty.
    pub async fn read(&self, key: &str, range: Range<u64>) -> Result<Option<Bytes>, Error> {
        let range = (RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        let reply = self.about("GetObject", Method::GET, key, Some(range)).await?;
        Ok(reply.map(|reply| reply.body))
    }

    pub(crate) async fn write(&self, key: &str, content: &str) -> Result<(), Error> {
        self.send("PutObject", Method::PUT, &target_of(key)?, content, None).await.map(drop)
    }

    /// Copies every object of a folder to another. Each ends in a slash.
    pub async fn copy_folder(&self, from: &str, to: &str) -> Result<(), Error> {
        const NAME: &str = "CopyObject";
        let copy = async |Listed { key, .. }| {
            let source = format!("{}{}", self.bucket, target_of(&key)?);
            let target = target_of(&key.replacen(from, to, 1))?;
            let reply =
                self.send(NAME, Method::PUT, &target, "", Some((COPY_SOURCE, source))).await?;
            // A copy sends its 200 early, and may then fail in the body.
            match parse::<Entry>(NAME, &reply.body)?.code {
                code if code.is_empty() => Ok(()),
                body => Err(Error::Refused { request: NAME.to_owned(), status: 200, body }),
            }
        };
        let objects = self.objects(from).await?.into_iter().map(Ok);
        stream::iter(objects).try_for_each_concurrent(PARALLEL_REQUESTS, &copy).await
    }

    /// Whether the keys may list unfinished uploads. If not, a clean-up leaves those.
    pub async fn lists_uploads(&self, prefix: &str) -> bool {
        let listed = self
            .list("ListMultipartUploads", &format!("?uploads=&prefix={}", escape(prefix)))
            .await;
        !listed.is_err_and(|error| error.has_status(403))
    }

    async fn about(
        &self,
        name: &str,
        method: Method,
        key: &str,
        header: Option<(HeaderName, String)>,
    ) -> Result<Option<Reply>, Error> {
        match self.send(name, method, &target_of(key)?, "", header).await {
            Err(error) if error.has_status(404) => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub(crate) async fn create_bucket(&self) -> Result<(), Error> {
        self.send("CreateBucket", Method::PUT, "", "", None).await.map(drop)
    }

    pub(crate) async fn remove_folder(&self, folder: &str) -> Result<(), Error> {
        // The objects go even if an upload stays.
        let aborted = self.abort_uploads(folder, |key| key.starts_with(folder)).await;
        let mut resume = String::new();
        for _ in 0..MAX_PAGES {
            let target = format!("?list-type=2&prefix={}{resume}", escape(folder));
            let (page, is_minio) = self.list("ListObjectsV2", &target).await?;
            let mut keys: Vec<String> = page.contents.into_iter().map(|entry| entry.key).collect();
            keys.retain(|key| key.starts_with(folder));
            if is_minio && resume.is_empty() {
                // MinIO takes a prefix for an exact key. Without one, newer releases list all.
                self.abort_uploads("", |key| key.starts_with(folder)).await?;
            }
            if is_minio {
                stream::iter(keys.clone().into_iter().map(Ok))
                    .try_for_each_concurrent(PARALLEL_REQUESTS, |key| async move {
                        self.abort_uploads(&key, |found| found == key).await
                    })
                    .await?;
            }
            self.delete(&keys).await?;
            if !page.is_truncated {
                return aborted;
            }
            resume = format!("&continuation-token={}", escape(&page.next_continuation_token));
        }
        Err(Error::bad_reply("ListObjectsV2", "the listing never ends"))
    }

    async fn abort_uploads(
        &self,
        prefix: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let mut resume = String::new();
        for _ in 0..MAX_PAGES {
            let target = format!("?uploads=&prefix={}{resume}", escape(prefix));
            let (page, _) = match self.list("ListMultipartUploads", &target).await {
                Err(error) if error.has_status(403) => return Ok(()),
                listed => listed?,
            };
            for Entry { key, upload_id, .. } in &page.upload {
                if !wanted(key) || has_dot_segment(key) {
                    continue;
                }
                let target = format!("/{}?uploadId={}", escape_key(key), escape(upload_id));
                let abort = self.send("AbortMultipartUpload", Method::DELETE, &target, "", None);
                match abort.await {
                    Err(error) if !error.has_status(404) => return Err(error),
                    _ => {}
                }
            }
            if !page.is_truncated {
                return Ok(());
            }
            let (key, id) = (escape(&page.next_key_marker), escape(&page.next_upload_id_marker));
            resume = format!("&key-marker={key}&upload-id-marker={id}");
        }
        Err(Error::bad_reply("ListMultipartUploads", "the listing never ends"))
    }

    async fn delete(&self, keys: &[String]) -> Result<(), Error> {
        const NAME: &str = "DeleteObjects";
        if keys.is_empty() {
            return Ok(());
        }
        let object =
            |key| format!("<Object><Key>{}</Key></Object>", quick_xml::escape::escape(key));
        let objects: String = keys.iter().map(object).collect();
        let body = format!("<Delete><Quiet>true</Quiet>{objects}</Delete>");
        let delete = || async {
            let reply = self.send_once(NAME, &Method::POST, "?delete=", &body, None).await?;
            let kept = parse::<Listing>(NAME, &reply.body)?.error.into_iter().next();
            kept.map_or(Ok(()), |Entry { key, code, .. }| {
                let request = format!("the deletion of {key}");
                Err(Error::Refused { request, status: 200, body: code })
            })
        };
        delete.retry(net::backoff()).when(Error::is_passing).await
    }

    async fn list(&self, name: &str, target: &str) -> Result<(Listing, bool), Error> {
        let Reply { headers, body } = self.send(name, Method::GET, target, "", None).await?;
        let is_minio = headers.get(SERVER).is_some_and(|it| it.as_bytes().starts_with(b"MinIO"));
        Ok((parse(name, &body)?, is_minio))
    }

    async fn send(
        &self,
        name: &str,
        method: Method,
        target: &str,
        body: &str,
        header: Option<(HeaderName, String)>,
    ) -> Result<Reply, Error> {
        let send = || self.send_once(name, &method, target, body, header.as_ref());
        send.retry(net::backoff()).when(Error::is_passing).await
    }

    async fn send_once(
        &self,
        name: &str,
        method: &Method,
        target: &str,
        body: &str,
        header: Option<&(HeaderName, String)>,
    ) -> Result<Reply, Error> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{target}", self.url))
            .header("content-md5", BASE64_STANDARD.encode(Md5::digest(body)));
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        let request = request
            .body(body.to_owned().into())
            .map_err(|_| Error::BadSetting("the store's endpoint does not make a valid URL"))?;
        let (head, body) = self.signer.call(request).await?.into_parts();
        let body = body.bytes().await?;
        if head.status.is_success() {
            return Ok(Reply { headers: head.headers, body });
        }
        // S3's refusals echo the access key and the signed headers, the token among them.
        let code = parse::<Entry>(name, &body).map_or("no code".to_owned(), |error| error.code);
        Err(Error::Refused { request: name.to_owned(), status: head.status.as_u16(), body: code })
    }
}

struct Reply {
    headers: HeaderMap,
    body: Bytes,
}

fn target_of(key: &str) -> Result<String, Error> {
    match has_dot_segment(key) {
        true => Err(Error::BadSetting("no URL can name a key with `.` or `..` as a folder")),
        false => Ok(format!("/{}", escape_key(key))),
    }
}

/// A URL resolves such a segment, which would aim the request at another key.
fn has_dot_segment(key: &str) -> bool {
    key.split('/').any(|segment| matches!(segment, "." | ".."))
}

fn parse<T: DeserializeOwned>(name: &str, body: &[u8]) -> Result<T, Error> {
    quick_xml::de::from_reader(body).map_err(|error| Error::bad_reply(name, error))
}
