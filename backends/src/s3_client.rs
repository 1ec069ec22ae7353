//! The S3 calls that `object_store` lacks: buckets, unfinished uploads, and keys that its `Path`
//! cannot spell, such as Hadoop's folder markers.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{TryStreamExt, stream};
use http::Method;
use md5::{Digest, Md5};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::net::{self, escape, escape_key};
use crate::{Error, StoreAccess};

const MAX_PAGES: usize = 100_000;
const PARALLEL_REQUESTS: usize = 8;

pub(crate) struct S3Client<'a> {
    access: &'a StoreAccess,
    http: reqwest::Client,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listing {
    contents: Vec<Entry>,
    upload: Vec<Entry>,
    error: Vec<Entry>,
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
}

impl<'a> S3Client<'a> {
    pub(crate) fn new(access: &'a StoreAccess) -> Result<Self, Error> {
        access.check()?;
        Ok(Self { access, http: net::client_for(&access.endpoint, access.ca_bundle.as_deref())? })
    }

    pub(crate) async fn create_bucket(&self) -> Result<(), Error> {
        self.send("CreateBucket", Method::PUT, "", String::new()).await.map(drop)
    }

    pub(crate) async fn remove_folder(&self, folder: &str) -> Result<(), Error> {
        self.abort_uploads(folder, |key| key.starts_with(folder)).await?;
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
                return Ok(());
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
            let (page, _) = self.list("ListMultipartUploads", &target).await?;
            for Entry { key, upload_id, .. } in &page.upload {
                // A URL resolves dot segments, which would aim the request at another key.
                if !wanted(key) || key.split('/').any(|segment| matches!(segment, "." | "..")) {
                    continue;
                }
                let target = format!("/{}?uploadId={}", escape_key(key), escape(upload_id));
                let abort = self.send("AbortMultipartUpload", Method::DELETE, &target, "".into());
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
        if keys.is_empty() {
            return Ok(());
        }
        let object =
            |key| format!("<Object><Key>{}</Key></Object>", quick_xml::escape::escape(key));
        let objects: String = keys.iter().map(object).collect();
        let body = format!("<Delete><Quiet>true</Quiet>{objects}</Delete>");
        let (reply, _) = self.send("DeleteObjects", Method::POST, "?delete=", body).await?;
        match parse::<Listing>("DeleteObjects", &reply)?.error.first() {
            Some(Entry { key, code, .. }) => {
                Err(Error::bad_reply("DeleteObjects", format!("{key} was kept: {code}")))
            }
            None => Ok(()),
        }
    }

    async fn list(&self, name: &str, target: &str) -> Result<(Listing, bool), Error> {
        let (reply, is_minio) = self.send(name, Method::GET, target, String::new()).await?;
        Ok((parse(name, &reply)?, is_minio))
    }

    /// Returns the reply's body, and whether MinIO sent it.
    async fn send(
        &self,
        name: &str,
        method: Method,
        target: &str,
        body: String,
    ) -> Result<(Bytes, bool), Error> {
        let access = self.access;
        let endpoint = access.endpoint.as_str().trim_end_matches('/');
        let url = format!("{endpoint}/{}{target}", access.bucket);
        let mut request = http::Request::builder()
            .method(method.clone())
            .uri(&url)
            .header("content-md5", BASE64_STANDARD.encode(Md5::digest(&body)))
            .body(body.clone().into())
            .map_err(|_| Error::BadSetting("the store's endpoint does not make a valid URL"))?;
        let credential = AwsCredential {
            key_id: access.access_key.clone(),
            secret_key: access.secret_key.clone(),
            token: access.session_token.clone(),
        };
        AwsAuthorizer::new(&credential, "s3", &access.region).authorize(&mut request, None);
        let headers = request.into_parts().0.headers;
        let reply = self.http.request(method, url).headers(headers).body(body).send().await?;
        let server = reply.headers().get(http::header::SERVER);
        let is_minio = server.is_some_and(|name| name.as_bytes().starts_with(b"MinIO"));
        let body = net::body_of(name, reply).await.map_err(|error| match error {
            // S3's refusals echo the access key and the signed headers, the token among them.
            Error::Refused { request, status, body } => {
                let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
                Error::Refused { request, status, body: code.unwrap_or("no code").to_owned() }
            }
            other => other,
        })?;
        Ok((body, is_minio))
    }
}

fn parse<T: DeserializeOwned>(name: &str, body: &[u8]) -> Result<T, Error> {
    quick_xml::de::from_reader(body).map_err(|error| Error::bad_reply(name, error))
}
