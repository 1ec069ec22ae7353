//! What the journal learns of writes.

use lakequake_gateway::{Blob, Effect};
use lakequake_history::Class;
use object_store::ObjectStoreExt;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::rig::{PREFIX, Rig, TABLES};
use crate::wire::{Ask, End, ask, hear, soon};

async fn start_upload(rig: &Rig, path: &str) -> String {
    rig.ok(rig.object("POST", &format!("{path}?uploads"))).await.elements("UploadId")[0].into()
}

fn part(rig: &Rig, upload: &str, number: u32) -> Ask {
    rig.object("PUT", &format!("f?partNumber={number}&uploadId={upload}"))
}

fn completion(rig: &Rig, upload: &str, parts: &[(u32, &str)]) -> Ask {
    let part =
        |(n, tag): &_| format!("<Part><ETag>{tag}</ETag><PartNumber>{n}</PartNumber></Part>");
    let parts: String = parts.iter().map(part).collect();
    let body = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>");
    rig.object("POST", &format!("f?uploadId={upload}")).body(body)
}

fn contents(rig: &Rig) -> Vec<Blob> {
    let content = |e| if let Effect::Stored { content, .. } = e { Some(content) } else { None };
    rig.effects().into_iter().filter_map(content).collect()
}

#[tokio::test]
async fn a_multipart_upload_is_captured_as_the_parts_that_it_names() {
    let rig = Rig::new().await;
    let first = "a".repeat(5 << 20);
    let upload = start_upload(&rig, "f").await;
    let last = rig.ok(part(&rig, &upload, 3).body("end")).await;
    rig.ok(part(&rig, &upload, 2).body("left out")).await;
    let start = rig.ok(part(&rig, &upload, 1).body(&*first)).await;
    assert_eq!(rig.changes(), [format!("opened f {upload}")]);
    let parts = [(1, start.header("etag").unwrap()), (3, last.header("etag").unwrap())];
    rig.ok(completion(&rig, &upload, &parts)).await;
    let whole = first + "end";
    rig.ok(rig.put("same", &whole)).await;

    let blobs = contents(&rig);
    assert!(blobs[0].read().unwrap() == whole.as_bytes());
    assert_eq!((blobs[0].len(), blobs[0].digest()), (blobs[1].len(), blobs[1].digest()));
    assert!(rig.ok(rig.object("GET", "f")).await.text() == whole);

    let spooled = || std::fs::read_dir(rig.spool.path()).unwrap().count();
    assert_eq!(spooled(), 2);
    drop(blobs);
    assert_eq!(spooled(), 0);
}

#[tokio::test]
async fn an_upload_closes_by_completion_or_abort() {
    let rig = Rig::new().await;
    let (kept, aborted) = (start_upload(&rig, "f").await, start_upload(&rig, "f").await);
    let only = rig.ok(part(&rig, &kept, 1).body("x")).await;
    rig.forget();
    let complete = completion(&rig, &kept, &[(1, only.header("etag").unwrap())]);
    rig.ok(complete.clone().header("if-none-match", "*")).await;
    rig.send(complete).await;
    rig.ok(rig.object("DELETE", &format!("f?uploadId={aborted}"))).await;
    let expected = ["created f x".into(), format!("closed {kept}"), format!("closed {aborted}")];
    assert_eq!(rig.changes(), expected);
}

#[tokio::test]
async fn an_aws_chunked_body_is_decoded_after_a_continue() {
    let rig = Rig::new().await;
    let framed = "6;chunk-signature=ab\r\nhello \r\n5\r\nworld\r\n0\r\n\
                  x-amz-checksum-crc32:DUoRhQ==\r\nx-amz-trailer-signature:cd\r\n\r\n";
    let put = rig
        .object("PUT", "f")
        .header("content-encoding", "aws-chunked")
        .header("x-amz-content-sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER")
        .header("x-amz-decoded-content-length", "11")
        .header("x-amz-trailer", "x-amz-checksum-crc32");
    let expecting = put.clone().header("expect", "100-continue");
    let mut stream = expecting.begin(rig.endpoint.url(), framed.len() as u64).await;
    let mut go_on = [0; 25];
    soon(stream.read_exact(&mut go_on)).await.unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    for byte in framed.bytes() {
        stream.write_u8(byte).await.unwrap();
        tokio::task::yield_now().await;
    }
    assert_eq!(hear(stream).await.end, End::Status(200));
    assert_eq!(rig.stored("f").await.as_deref(), Some("hello world"));

    for bad in ["b\r\nhello world\r\n", "zz\r\n", "2\r\nhello\r\n0\r\n\r\n", "1\r\nh\r\n0\r\n\r\n"]
    {
        assert_eq!(rig.send(put.clone().body(bad)).await.end, End::Status(400), "{bad:?}");
    }
    assert_eq!(rig.changes(), ["stored f hello world"]);
}

#[tokio::test]
async fn a_body_that_is_too_large_is_refused_unread() {
    let rig = Rig::new().await;
    let stream = rig.object("PUT", "f").begin(rig.endpoint.url(), 1 << 40).await;
    assert_eq!(hear(stream).await.elements("Code"), ["EntityTooLarge"]);
    assert_eq!(rig.requests()[0].status, Some(413));
}

#[tokio::test]
async fn a_copy_is_captured_whether_or_not_its_source_was() {
    let rig = Rig::new().await;
    rig.ok(rig.put("seen", "old")).await;
    rig.ok(rig.put("seen", "one")).await;
    rig.store.put(&format!("{PREFIX}t/unseen").into(), "two".into()).await.unwrap();
    for (source, status) in [("seen", 200), ("unseen", 200), ("absent", 404)] {
        let source = format!("/{}/{PREFIX}t/{source}", rig.bucket);
        let copy = rig.object("PUT", "copy").header("x-amz-copy-source", &source);
        assert_eq!(rig.send(copy).await.end, End::Status(status));
    }
    assert_eq!(rig.changes()[2..], ["stored copy one", "stored copy two"]);
}

#[tokio::test]
async fn odd_keys_stay_what_they_are() {
    let rig = Rig::new().await;
    let (key, encoded) = ("p=a b+c%2F&é?#/f ", "p=a%20b%2Bc%252F&%C3%A9%3F%23/f%20");
    rig.ok(rig.put(encoded, "0123")).await;
    assert_eq!(rig.stored(key).await.as_deref(), Some("0123"));
    let range = rig.send(rig.object("GET", encoded).header("range", "bytes=1-2")).await;
    assert_eq!((&range.end, range.text()), (&End::Status(206), "12"));
    assert_eq!(rig.ok(rig.object("HEAD", encoded)).await.header("content-length"), Some("4"));
    rig.ok(rig.delete_many(&[&format!("{PREFIX}t/{}", key.replace('&', "&amp;"))])).await;
    assert_eq!(rig.stored(key).await, None);
    assert_eq!(rig.changes(), [format!("stored {key} 0123"), format!("deleted {key}")]);
}

#[tokio::test]
async fn a_staged_create_commits_nothing() {
    let rig = Rig::with_table().await;
    let mut staged = rig.definition("u");
    staged["stage-create"] = json!(true);
    rig.ok(ask("POST", TABLES).json(staged)).await;
    let created = rig.ok(ask("POST", TABLES).json(rig.definition("v"))).await;
    let [Effect::Committed { table, reply, .. }] = &rig.effects()[..] else {
        panic!("not one commit")
    };
    assert_eq!((&**table, &reply[..]), ("v", &created.body[..]));
    let classes = Vec::from_iter(rig.requests().iter().map(|request| request.point.class));
    assert_eq!(classes, [Class::Other, Class::Commit]);
}
