//! The bucket's contents. One lock guards them, so each method is atomic.

use std::collections::BTreeMap;

use http::StatusCode;
use s3s::dto::ETagCondition;
use s3s::{S3Error, S3ErrorCode, S3Result, s3_error};

use super::multipart::{Completed, Upload, UploadKey};
use super::object::{Conditions, Object};

pub(super) struct Bucket {
    pub(super) objects: BTreeMap<String, Object>,
    pub(super) uploads: BTreeMap<UploadKey, Upload>,
    /// The upload that made each object, kept while that object stands.
    pub(super) completed: BTreeMap<String, Completed>,
    pub(super) uploads_started: u64,
    pub(super) space: Space,
}

/// Counts the bytes of objects and of uploaded parts.
pub(super) struct Space {
    used_bytes: u64,
    limit_bytes: u64,
}

impl Space {
    pub(super) fn exchange(&mut self, freed_bytes: u64, added_bytes: u64) -> S3Result<()> {
        let used_bytes = self.used_bytes - freed_bytes + added_bytes;
        if used_bytes > self.limit_bytes {
            return Err(full(self.limit_bytes));
        }
        self.used_bytes = used_bytes;
        Ok(())
    }

    pub(super) fn free(&mut self, freed_bytes: u64) {
        self.used_bytes -= freed_bytes;
    }
}

pub(super) fn full(limit_bytes: u64) -> S3Error {
    let mut error = S3Error::with_message(
        S3ErrorCode::Custom("InsufficientStorage".into()),
        format!(
            "The embedded store is full: it keeps at most {limit_bytes} bytes in memory. \
             Write less, or use MinIO or another S3 store."
        ),
    );
    error.set_status_code(StatusCode::INSUFFICIENT_STORAGE);
    error
}

impl Bucket {
    pub(super) fn new(limit_bytes: u64) -> Self {
        Self {
            objects: BTreeMap::new(),
            uploads: BTreeMap::new(),
            completed: BTreeMap::new(),
            uploads_started: 0,
            space: Space { used_bytes: 0, limit_bytes },
        }
    }

    pub(super) fn get(&self, key: &str, conditions: &Conditions) -> S3Result<Object> {
        let missing = || s3_error!(NoSuchKey, "The key does not exist.");
        let object = self.objects.get(key).ok_or_else(missing)?;
        conditions.check_read(object)?;
        Ok(object.clone())
    }

    pub(super) fn put(&mut self, key: String, object: Object, when: &Conditions) -> S3Result<()> {
        self.put_freeing(key, object, when, 0)
    }

    /// Stores an object that takes the place of `parts_bytes` of uploaded parts.
    pub(super) fn put_freeing(
        &mut self,
        key: String,
        object: Object,
        when: &Conditions,
        parts_bytes: u64,
    ) -> S3Result<()> {
        let current = self.objects.get(&key);
        when.check_write(current)?;
        let freed_bytes = parts_bytes + current.map_or(0, Object::size_bytes);
        self.space.exchange(freed_bytes, object.size_bytes())?;
        self.completed.remove(&key);
        self.objects.insert(key, object);
        Ok(())
    }

    pub(super) fn delete_if(&mut self, key: &str, etag: Option<ETagCondition>) -> S3Result<()> {
        Conditions::on_etag(etag, None).check_write(self.objects.get(key))?;
        self.delete(key);
        Ok(())
    }

    fn delete(&mut self, key: &str) {
        self.completed.remove(key);
        if let Some(object) = self.objects.remove(key) {
            self.space.free(object.size_bytes());
        }
    }

    /// The copies share the originals' bytes, and keep their times.
    pub(super) fn copy_folder(&mut self, from: &str, to: &str) -> S3Result<()> {
        let later = self.objects.range(from.to_owned()..);
        let copy = |(key, it): (&String, &Object)| {
            Some((to.to_owned() + key.strip_prefix(from)?, it.clone()))
        };
        let copies = Vec::from_iter(later.map_while(copy));
        copies.into_iter().try_for_each(|(key, it)| self.put(key, it, &Conditions::default()))
    }

    pub(super) fn remove_folder(&mut self, folder: &str) {
        let keys = self.objects.range(folder.to_owned()..).map(|(key, _)| key);
        let keys: Vec<_> = keys.take_while(|key| key.starts_with(folder)).cloned().collect();
        for key in keys {
            self.delete(&key);
        }
        let ids = self.uploads.range((folder.to_owned(), String::new())..).map(|(id, _)| id);
        let ids: Vec<_> = ids.take_while(|(key, _)| key.starts_with(folder)).cloned().collect();
        for id in ids {
            self.discard_upload(&id);
        }
    }
}
