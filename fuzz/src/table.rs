//! The formats' readers, their classifiers of paths, and the audit.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use bytes::Bytes;
use lakequake_formats::audit::{Object, Options, Source, audit};
use lakequake_formats::{Files, Sender, classify, follower};

use crate::{parts, split};

const ROOT: &str = "trial/table";

#[derive(Default)]
struct Bucket(BTreeMap<String, Bytes>);

impl Files for Bucket {
    fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        Ok(self.0.get(&format!("{ROOT}/{path}")).cloned())
    }
}

impl Source for Bucket {
    fn bucket(&self) -> Option<&str> {
        Some("bucket")
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let inside = self.0.iter().filter(|(key, _)| key.starts_with(folder));
        let object = |(key, content): (&String, &Bytes)| Object {
            key: key.clone(),
            size: content.len() as u64,
            modified_ms: 0,
        };
        Ok(inside.map(object).collect())
    }

    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        Ok(self.0.get(key).map(|content| content.len() as u64))
    }

    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>> {
        Ok(self.0.get(key).map(|content| content.slice(range.start as usize..range.end as usize)))
    }
}

/// A format's name, and then calls. Each is a line and its content: `put PATH`, `delete PATH`, and a
/// catalog's `request` and `reply`.
pub fn table(input: &[u8]) {
    let mut parts = parts(input);
    let Some(Ok(format)) = parts.next().map(|name| String::from_utf8_lossy(name).parse()) else {
        return;
    };
    let mut table = follower(format, &format!("s3://bucket/{ROOT}"));
    let (mut bucket, mut request, sender) = (Bucket::default(), &b""[..], Sender::default());
    for (number, (call, content)) in parts.map(|part| split(part, b"\n")).enumerate() {
        let call = String::from_utf8_lossy(call);
        let (verb, path) = call.split_once(' ').unwrap_or((&call, ""));
        classify(format, path);
        match verb {
            "put" => {
                bucket.0.insert(format!("{ROOT}/{path}"), Bytes::copy_from_slice(content));
                table.stored(path, &sender, &bucket).expect("the bucket never fails");
            }
            "delete" => {
                bucket.0.remove(&format!("{ROOT}/{path}"));
                table.deleted(path, &sender);
            }
            "request" => request = content,
            _ => {
                table
                    .committed(request, content, &sender, &bucket)
                    .expect("the bucket never fails");
                // The file that the catalog would have written, for the audit.
                let reply =
                    serde_json::from_slice::<serde_json::Value>(content).unwrap_or_default();
                let key = format!("{ROOT}/metadata/v{number}.metadata.json");
                bucket.0.insert(key, reply["metadata"].to_string().into());
            }
        }
    }
    table.finish();
    let options = Options { now_ms: 0, small_bytes: 100, footers: true };
    audit(&bucket, ROOT, options).expect("the bucket never fails");
}
