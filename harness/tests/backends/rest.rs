//! REST requests, spelled out, against one table of any catalog that has no prefix.

use serde_json::{Value, json};
use url::Url;

pub(crate) struct Table {
    pub(crate) url: String,
    pub(crate) tables_url: String,
    name: String,
    http: reqwest::Client,
}

impl Table {
    pub(crate) fn new(catalog: &Url, namespace: &str, name: &str) -> Self {
        let tables_url = format!("{catalog}v1/namespaces/{namespace}/tables");
        let url = format!("{tables_url}/{name}");
        Self { url, tables_url, name: name.to_owned(), http: crate::s3::http_client() }
    }

    pub(crate) async fn post(&self, url: &str, body: Value) -> (u16, Value) {
        let reply = self.http.post(url).json(&body).send().await.unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap_or_default())
    }

    pub(crate) async fn create(&self, format_version: u8, staged: bool) -> (u16, Value) {
        let list =
            json!({"type": "list", "element-id": 9, "element": "int", "element-required": true});
        let request = json!({
            "name": self.name,
            "stage-create": staged,
            "schema": {"type": "struct", "fields": [
                {"id": 8, "name": "items", "required": false, "type": list},
                {"id": 7, "name": "key", "required": true, "type": "long"},
            ]},
            "partition-spec": {"spec-id": 0, "fields": [
                {"name": "key", "transform": "identity", "source-id": 7},
            ]},
            "properties": {"format-version": format_version.to_string()},
        });
        self.post(&self.tables_url, request).await
    }

    pub(crate) async fn load(&self) -> Value {
        self.http.get(&self.url).send().await.unwrap().json().await.unwrap()
    }

    pub(crate) async fn commit(&self, request: Value) -> (u16, Value) {
        self.post(&self.url, request).await
    }

    /// Commits without requirements, and returns the new metadata.
    pub(crate) async fn update(&self, updates: &[Value]) -> Value {
        let (status, reply) = self.commit(json!({"requirements": [], "updates": updates})).await;
        assert_eq!(status, 200, "{reply}");
        reply["metadata"].clone()
    }
}

pub(crate) fn add_snapshot(id: i64, parent: Option<i64>, sequence_number: i64) -> Value {
    let mut update = json!({"action": "add-snapshot", "snapshot": {
        "snapshot-id": id,
        "sequence-number": sequence_number,
        "timestamp-ms": chrono::Utc::now().timestamp_millis(),
        "manifest-list": format!("s3://lakequake/snap-{id}.avro"),
        "summary": {"operation": "append"},
    }});
    // Java takes no null here.
    if let Some(parent) = parent {
        update["snapshot"]["parent-snapshot-id"] = parent.into();
    }
    update
}

pub(crate) fn set_ref(name: &str, kind: &str, id: i64) -> Value {
    json!({"action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": id})
}

pub(crate) fn append(id: i64, parent: Option<i64>, sequence_number: i64) -> Value {
    json!({
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}],
        "updates": [add_snapshot(id, parent, sequence_number), set_ref("main", "branch", id)],
    })
}

pub(crate) fn snapshot_ids(list: &Value) -> Vec<i64> {
    list.as_array().unwrap().iter().map(|entry| entry["snapshot-id"].as_i64().unwrap()).collect()
}
