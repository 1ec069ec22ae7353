//! The parts of unfinished multipart uploads.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::Blob;

#[derive(Default)]
pub(crate) struct Uploads(Mutex<HashMap<String, Upload>>);

enum Upload {
    Open(HashMap<u32, Blob>),
    /// S3 answers a resent completion with success again, and writes nothing.
    Closed,
}

impl Uploads {
    pub(super) fn add_part(&self, upload: &str, number: u32, content: Blob) {
        let mut uploads = self.0.lock();
        let upload = uploads.entry(upload.to_owned()).or_insert(Upload::Open(HashMap::new()));
        if let Upload::Open(parts) = upload {
            parts.insert(number, content);
        }
    }

    /// The upload's parts by number. `None` if it was closed before.
    pub(super) fn close(&self, upload: &str) -> Option<HashMap<u32, Blob>> {
        match self.0.lock().insert(upload.to_owned(), Upload::Closed) {
            Some(Upload::Open(parts)) => Some(parts),
            Some(Upload::Closed) => None,
            None => Some(HashMap::new()),
        }
    }
}
