//! Multipart uploads.

use std::collections::BTreeMap;
use std::time::SystemTime;

use md5::{Digest, Md5};
use s3s::dto::{self, CompletedPart, ETag};
use s3s::{S3Error, S3Result, s3_error};

use super::bucket::Bucket;
use super::listing::page_size;
use super::object::{Attributes, Conditions, Content, Object, hex};

const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PART_NUMBER: i32 = 10_000;

/// An object key and an upload id. Ids sort by age, which is the order that S3 lists them in.
pub(super) type UploadKey = (String, String);

pub(super) struct Upload {
    pub(super) started: SystemTime,
    attributes: Attributes,
    parts: BTreeMap<i32, (Content, SystemTime)>,
}

pub(super) struct Completed {
    upload_id: String,
    parts: Vec<CompletedPart>,
    etag: ETag,
}

impl Upload {
    fn size_bytes(&self) -> u64 {
        self.parts.values().map(|(content, _)| content.size_bytes()).sum()
    }

    fn assemble(&self, wanted: &[CompletedPart]) -> S3Result<Object> {
        if wanted.is_empty() {
            return Err(s3_error!(MalformedXML, "An upload needs at least one part."));
        }
        if !wanted.is_sorted_by(|a, b| a.part_number < b.part_number) {
            return Err(s3_error!(InvalidPartOrder, "Parts must be in ascending order."));
        }
        let find = |part: &CompletedPart| {
            let (content, _) = self.parts.get(&part.part_number?)?;
            (part.e_tag.as_ref()?.value() == content.etag().value()).then_some(content)
        };
        let parts: Option<Vec<_>> = wanted.iter().map(find).collect();
        let parts = parts.ok_or_else(|| s3_error!(InvalidPart, "No such part was uploaded."))?;
        if parts.iter().rev().skip(1).any(|part| part.size_bytes() < MIN_PART_BYTES) {
            return Err(s3_error!(EntityTooSmall, "Only the last part may be under 5 MiB."));
        }
        let digests: Vec<u8> = parts.iter().flat_map(|part| part.md5).collect();
        let etag = format!("{}-{}", hex(Md5::digest(digests).into()), parts.len());
        let bytes = match parts.as_slice() {
            [only] => only.bytes.clone(),
            _ => parts.iter().map(|part| &part.bytes[..]).collect::<Vec<_>>().concat().into(),
        };
        Ok(Object::new(bytes, ETag::Strong(etag), self.attributes.clone()))
    }
}

fn no_such_upload() -> S3Error {
    s3_error!(NoSuchUpload, "The upload does not exist. It may have been aborted or completed.")
}

impl Bucket {
    pub(super) fn start_upload(&mut self, key: String, attributes: Attributes) -> String {
        self.uploads_started += 1;
        let upload_id = format!("{:016x}", self.uploads_started);
        let upload = Upload { started: SystemTime::now(), attributes, parts: BTreeMap::new() };
        self.uploads.insert((key, upload_id.clone()), upload);
        upload_id
    }

    pub(super) fn put_part(&mut self, id: &UploadKey, number: i32, part: Content) -> S3Result<()> {
        if !(1..=MAX_PART_NUMBER).contains(&number) {
            return Err(s3_error!(InvalidArgument, "A part number is between 1 and 10000."));
        }
        let upload = self.uploads.get_mut(id).ok_or_else(no_such_upload)?;
        let freed_bytes = upload.parts.get(&number).map_or(0, |(old, _)| old.size_bytes());
        self.space.exchange(freed_bytes, part.size_bytes())?;
        upload.parts.insert(number, (part, SystemTime::now()));
        Ok(())
    }

    /// A refused request leaves the upload open. A repeat of a successful one, which a client
    /// sends when it lost the reply, succeeds again and writes nothing.
    pub(super) fn complete_upload(
        &mut self,
        id: UploadKey,
        parts: Vec<CompletedPart>,
        when: &Conditions,
    ) -> S3Result<ETag> {
        let Some(upload) = self.uploads.get(&id) else {
            let done = self.completed.get(&id.0);
            let same = done.filter(|done| done.upload_id == id.1 && done.parts == parts);
            return same.map(|done| done.etag.clone()).ok_or_else(no_such_upload);
        };
        let object = upload.assemble(&parts)?;
        let etag = object.etag.clone();
        self.put_freeing(id.0.clone(), object, when, upload.size_bytes())?;
        self.uploads.remove(&id);
        self.completed.insert(id.0, Completed { upload_id: id.1, parts, etag: etag.clone() });
        Ok(etag)
    }

    pub(super) fn abort_upload(&mut self, id: &UploadKey) -> S3Result<()> {
        self.discard_upload(id).then_some(()).ok_or_else(no_such_upload)
    }

    pub(super) fn discard_upload(&mut self, id: &UploadKey) -> bool {
        self.uploads.remove(id).inspect(|upload| self.space.free(upload.size_bytes())).is_some()
    }

    pub(super) fn list_parts(&self, input: dto::ListPartsInput) -> S3Result<dto::ListPartsOutput> {
        let id = (input.key, input.upload_id);
        let upload = self.uploads.get(&id).ok_or_else(no_such_upload)?;
        let max_parts = page_size(input.max_parts)?;
        let first = input.part_number_marker.unwrap_or(0).saturating_add(1);
        let mut rest = upload.parts.range(first..).map(|(number, (content, modified))| dto::Part {
            part_number: Some(*number),
            e_tag: Some(content.etag()),
            size: Some(content.size_bytes() as i64),
            last_modified: Some((*modified).into()),
            ..Default::default()
        });
        let parts: Vec<_> = rest.by_ref().take(max_parts).collect();
        Ok(dto::ListPartsOutput {
            bucket: Some(input.bucket),
            key: Some(id.0),
            upload_id: Some(id.1),
            max_parts: Some(max_parts as i32),
            part_number_marker: input.part_number_marker,
            next_part_number_marker: parts.last().and_then(|part| part.part_number),
            is_truncated: Some(rest.next().is_some()),
            parts: Some(parts),
            ..Default::default()
        })
    }
}
