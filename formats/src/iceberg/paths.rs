//! What the objects in an Iceberg table are. The specification fixes no names, so this goes by
//! those that the clients choose.

use lakequake_history::Class;

pub(crate) fn classify(path: &str) -> Class {
    let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    match path.starts_with("metadata/") {
        true if ends(&[".metadata.json", ".metadata.json.gz"]) => Class::Commit,
        true if ends(&[".avro"]) => Class::Manifest,
        true if ends(&["/version-hint.text"]) => Class::Pointer,
        false if ends(&["-deletes.parquet", "-deletes.orc", "-deletes.avro", ".puffin"]) => {
            Class::DeleteFile
        }
        false if ends(&[".parquet", ".orc", ".avro"]) => Class::Data,
        _ => Class::Other,
    }
}
