//! `doctor`'s probes, on a store that is neither ours nor MinIO, and on one that keeps no promise.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::rig::{Desk, Ran, each, has_program, serve};
use crate::servers::{Server, curl, ports, program};

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "key-of-the-store"), ("AWS_SECRET_ACCESS_KEY", "secret-of-the-store")];

fn run(desk: &Desk, arguments: &str) -> Ran {
    Ran::of(desk.command(arguments).envs(KEYS)).hides(desk, &KEYS.map(|(_, value)| value))
}

#[test]
fn seaweedfs_passes_the_probes_and_the_smoke_test() {
    if !["weed", "curl"].into_iter().all(has_program) {
        return;
    }
    let (desk, [key, secret]) = (Desk::new(), KEYS.map(|(_, value)| value));
    let credentials = json!([{"accessKey": key, "secretKey": secret}]);
    let user = json!({"name": "tests", "credentials": credentials, "actions": ["Admin"]});
    desk.write("users.json", json!({"identities": [user]}).to_string());
    let mut weed = program(
        &desk,
        "weed server -dir . -ip 127.0.0.1 -ip.bind 127.0.0.1 -master.telemetry=false \
         -master.raftHashicorp -master.electionTimeout 1s -master.volumeSizeLimitMB 64 \
         -volume.max 32 -volume.minFreeSpace 100MiB -filer.localSocket filer.sock \
         -s3 -s3.config users.json -s3.port.iceberg 0 -s3.localSocket s3.sock",
    );
    let ports: [u16; 8] = ports();
    for (part, ports) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
        weed.args([
            format!("-{part}.port={}", ports[0]),
            format!("-{part}.port.grpc={}", ports[1]),
        ]);
    }
    let (bucket, user) = (format!("http://127.0.0.1:{}/lake", ports[0]), format!("{key}:{secret}"));
    let _server = Server::start(&desk, weed, curl(&desk, "s3", &user, &format!("-X PUT {bucket}")));

    run(&desk, &format!("doctor --client iceberg-rust --store {bucket} --out doctor")).exits(0);
    assert_eq!(
        desk.result("doctor")["environment"]["store"]["probes"],
        json!({"conditional_writes": true, "listing": true, "multipart": true})
    );
    run(&desk, &format!("run smoke --store {bucket} --out run")).exits(0);
    let listing = Ran::of(&mut curl(&desk, "s3", &user, &format!("{bucket}?list-type=2")));
    assert!(!listing.exits(0).says("<ListBucketResult").stdout.contains("<Contents>"));
}

/// It ignores conditions and deletions, and takes each part of an upload for the object.
async fn careless_store(
    State(objects): State<Arc<Mutex<BTreeMap<String, Bytes>>>>,
    (method, uri): (Method, Uri),
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let (mut objects, key) = (objects.lock().unwrap(), uri.path().trim_start_matches("/lake/"));
    match (method, query.get("prefix")) {
        (Method::GET, Some(prefix)) => {
            let keys = objects.keys().filter(|key| key.starts_with(prefix));
            let rest = "<Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified>";
            let entries = keys.map(|key| format!("<Contents><Key>{key}</Key>{rest}</Contents>"));
            format!("<Listing>{}</Listing>", String::from_iter(entries)).into_response()
        }
        (Method::GET, None) => {
            objects.get(key).cloned().ok_or(StatusCode::NOT_FOUND).into_response()
        }
        (Method::PUT, _) => {
            objects.insert(key.to_owned(), body);
            [("etag", "1")].into_response()
        }
        _ if query.contains_key("delete") => {
            "<R><Deleted><Key>k</Key></Deleted></R>".into_response()
        }
        _ => "<R><UploadId>1</UploadId><ETag>1</ETag></R>".into_response(),
    }
}

#[test]
fn a_store_that_fails_a_probe_is_blamed_and_no_client_is_tried() {
    let routes = axum::Router::new().fallback(careless_store).layer(DefaultBodyLimit::disable());
    let (_runtime, url) = serve(routes.with_state(Arc::default()));
    for command in ["doctor", "certify"] {
        let desk = Desk::new();
        run(&desk, &format!("{command} --client delta-rs --store {url}/lake --out run"))
            .exits(1)
            .says("8 won")
            .says("A listing gave 1010 keys that are not the 1009")
            .says("An upload that was not completed can be read");
        let result = desk.result("run");
        assert_eq!(each(&result["findings"], "blame"), ["store"; 3]);
        assert_eq!(result["trials"]["total"], 0);
    }
}
