//! Listings of objects and uploads. Each entry costs one seek, whatever the bucket holds.

use std::ops::Bound::{Excluded, Included, Unbounded};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use s3s::dto::{self, CommonPrefix, EncodingType, ObjectStorageClass};
use s3s::{S3Result, s3_error};

use super::bucket::Bucket;
use crate::net::escape_key;

const MAX_PAGE_SIZE: usize = 1000;

pub(super) fn page_size(asked: Option<i32>) -> S3Result<usize> {
    let asked = asked.map_or(Ok(MAX_PAGE_SIZE), usize::try_from);
    let asked = asked.map_err(|_| s3_error!(InvalidArgument, "A page size cannot be negative."))?;
    Ok(asked.min(MAX_PAGE_SIZE))
}

struct Query<'a> {
    prefix: &'a str,
    delimiter: Option<&'a str>,
    page_size: usize,
    url_encoded: bool,
}

struct Page<T> {
    entries: Vec<T>,
    folders: Vec<CommonPrefix>,
    /// The last key or folder of the page, and its upload id, if more follow.
    resume: Option<(String, String)>,
}

impl<'a> Query<'a> {
    fn new(
        prefix: &'a Option<String>,
        delimiter: &'a Option<String>,
        size: Option<i32>,
        encoding: &Option<EncodingType>,
    ) -> S3Result<Self> {
        Ok(Self {
            prefix: prefix.as_deref().unwrap_or_default(),
            delimiter: delimiter.as_deref().filter(|delimiter| !delimiter.is_empty()),
            page_size: page_size(size)?,
            url_encoded: encoding.as_ref().is_some_and(|kind| kind.as_str() == EncodingType::URL),
        })
    }

    fn encode(&self, text: &str) -> String {
        if self.url_encoded { escape_key(text) } else { text.to_owned() }
    }

    fn folder_of<'k>(&self, key: &'k str) -> Option<&'k str> {
        let delimiter = self.delimiter?;
        let at = key.strip_prefix(self.prefix)?.find(delimiter)?;
        Some(&key[..self.prefix.len() + at + delimiter.len()])
    }

    /// `next(key, id)` finds the first entry under the prefix that follows that key and upload id.
    fn page<T>(
        &self,
        mut after: (String, String),
        next: impl Fn(&str, &str) -> Option<(String, String, T)>,
    ) -> Page<T> {
        let mut page = Page { entries: Vec::new(), folders: Vec::new(), resume: None };
        for count in 0..=self.page_size {
            // A folder sorts under its own name, so a position inside it has passed all of it.
            let past_folder = self.folder_of(&after.0).map(past);
            let found = next(past_folder.as_deref().unwrap_or(&after.0), &after.1);
            let Some((key, id, entry)) = found.filter(|found| found.0.starts_with(self.prefix))
            else {
                break;
            };
            if count == self.page_size {
                page.resume = (count > 0).then_some(after);
                break;
            }
            after = match self.folder_of(&key) {
                Some(folder) => {
                    page.folders.push(CommonPrefix { prefix: Some(self.encode(folder)) });
                    (folder.to_owned(), String::new())
                }
                None => {
                    page.entries.push(entry);
                    (key, id)
                }
            };
        }
        page
    }
}

/// A string above every key in `folder`, and below every later key. Keys have at most 1024 bytes.
fn past(folder: &str) -> String {
    folder.to_owned() + &char::MAX.to_string().repeat(1024 / char::MAX.len_utf8())
}

impl Bucket {
    fn object_page(&self, query: &Query, after: String) -> Page<dto::Object> {
        query.page((after, String::new()), |after, _| {
            let from = if after < query.prefix { Included(query.prefix) } else { Excluded(after) };
            let (key, object) = self.objects.range::<str, _>((from, Unbounded)).next()?;
            let entry = dto::Object {
                key: Some(query.encode(key)),
                size: Some(object.size_bytes() as i64),
                e_tag: Some(object.etag.clone()),
                last_modified: Some(object.modified.into()),
                storage_class: Some(ObjectStorageClass::from_static(ObjectStorageClass::STANDARD)),
                ..Default::default()
            };
            Some((key.clone(), String::new(), entry))
        })
    }

    pub(super) fn list_v1(&self, input: dto::ListObjectsInput) -> S3Result<dto::ListObjectsOutput> {
        let query =
            Query::new(&input.prefix, &input.delimiter, input.max_keys, &input.encoding_type)?;
        let marker = input.marker.unwrap_or_default();
        let page = self.object_page(&query, marker.clone());
        Ok(dto::ListObjectsOutput {
            name: Some(input.bucket),
            prefix: Some(query.encode(query.prefix)),
            delimiter: query.delimiter.map(|delimiter| query.encode(delimiter)),
            marker: Some(query.encode(&marker)),
            max_keys: Some(query.page_size as i32),
            encoding_type: input.encoding_type,
            is_truncated: Some(page.resume.is_some()),
            next_marker: page.resume.map(|(key, _)| query.encode(&key)),
            contents: Some(page.entries),
            common_prefixes: Some(page.folders),
            ..Default::default()
        })
    }

    pub(super) fn list_v2(
        &self,
        input: dto::ListObjectsV2Input,
    ) -> S3Result<dto::ListObjectsV2Output> {
        let query =
            Query::new(&input.prefix, &input.delimiter, input.max_keys, &input.encoding_type)?;
        let after = match input.continuation_token.as_ref().filter(|token| !token.is_empty()) {
            Some(token) => (BASE64_URL_SAFE_NO_PAD.decode(token).ok())
                .and_then(|key| String::from_utf8(key).ok())
                .ok_or_else(|| s3_error!(InvalidArgument, "The continuation token is wrong."))?,
            None => input.start_after.clone().unwrap_or_default(),
        };
        let page = self.object_page(&query, after);
        Ok(dto::ListObjectsV2Output {
            name: Some(input.bucket),
            prefix: Some(query.encode(query.prefix)),
            delimiter: query.delimiter.map(|delimiter| query.encode(delimiter)),
            start_after: input.start_after.map(|key| query.encode(&key)),
            max_keys: Some(query.page_size as i32),
            key_count: Some((page.entries.len() + page.folders.len()) as i32),
            encoding_type: input.encoding_type,
            continuation_token: input.continuation_token,
            is_truncated: Some(page.resume.is_some()),
            next_continuation_token: page.resume.map(|(key, _)| BASE64_URL_SAFE_NO_PAD.encode(key)),
            contents: Some(page.entries),
            common_prefixes: Some(page.folders),
            ..Default::default()
        })
    }

    pub(super) fn list_uploads(
        &self,
        input: dto::ListMultipartUploadsInput,
    ) -> S3Result<dto::ListMultipartUploadsOutput> {
        let query =
            Query::new(&input.prefix, &input.delimiter, input.max_uploads, &input.encoding_type)?;
        let marker = input.key_marker.unwrap_or_default();
        let id_marker = input.upload_id_marker.unwrap_or_default();
        let page = query.page((marker.clone(), id_marker.clone()), |key, id| {
            // A key marker without an id has passed every upload of that key.
            let id = if id.is_empty() { char::MAX.to_string() } else { id.to_owned() };
            let from = (key.to_owned(), id).max((query.prefix.to_owned(), String::new()));
            let ((key, id), upload) = self.uploads.range((Excluded(from), Unbounded)).next()?;
            let entry = dto::MultipartUpload {
                key: Some(query.encode(key)),
                upload_id: Some(id.clone()),
                initiated: Some(upload.started.into()),
                ..Default::default()
            };
            Some((key.clone(), id.clone(), entry))
        });
        Ok(dto::ListMultipartUploadsOutput {
            bucket: Some(input.bucket),
            prefix: Some(query.encode(query.prefix)),
            delimiter: query.delimiter.map(|delimiter| query.encode(delimiter)),
            key_marker: Some(query.encode(&marker)),
            upload_id_marker: Some(id_marker),
            max_uploads: Some(query.page_size as i32),
            encoding_type: input.encoding_type,
            is_truncated: Some(page.resume.is_some()),
            next_key_marker: page.resume.as_ref().map(|(key, _)| query.encode(key)),
            next_upload_id_marker: page.resume.map(|(_, id)| id),
            uploads: Some(page.entries),
            common_prefixes: Some(page.folders),
            ..Default::default()
        })
    }
}
