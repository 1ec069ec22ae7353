//! What the objects in an Iceberg table are. The specification fixes no names, so this goes by
//! those that the clients choose.

use lakequake_history::Class;

pub(super) const ENDINGS: [&str; 3] = [".gz.metadata.json", ".metadata.json.gz", ".metadata.json"];

pub(crate) fn classify(path: &str) -> Class {
    let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    match path.starts_with("metadata/") {
        true if ends(&ENDINGS) => Class::Commit,
        true if ends(&[".avro"]) => Class::Manifest,
        true if ends(&["/version-hint.text"]) => Class::Pointer,
        false if ends(&["-deletes.parquet", "-deletes.orc", "-deletes.avro", ".puffin"]) => {
            Class::DeleteFile
        }
        false if ends(&[".parquet", ".orc", ".avro"]) => Class::Data,
        _ => Class::Other,
    }
}

/// A metadata file's own name, without its ending.
pub(super) fn stem(name: &str) -> Option<&str> {
    let name = name.rsplit('/').next().filter(|name| !name.starts_with('.'))?;
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

pub(crate) fn is_metadata(name: &str) -> bool {
    stem(name).is_some()
}

/// The number in `v7` or `00007-UUID`. A bare UUID, the draft of a commit, has none.
pub(super) fn number(stem: &str) -> Option<u64> {
    if uuid::Uuid::try_parse(stem).is_ok() {
        return None;
    }
    stem.trim_start_matches('v').split('-').next()?.parse().ok()
}

/// Among the paths of an Iceberg table's objects, the metadata file of the highest number.
pub fn newest_metadata<'a>(paths: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    paths.filter_map(|path| Some((number(stem(path)?)?, path))).max().map(|(_, path)| path)
}
