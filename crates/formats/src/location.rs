//! From the absolute paths in metadata to paths relative to the table.

use crate::report::Stop;

#[derive(Clone)]
pub(crate) struct Location {
    /// Has no scheme, since clients spell one store as `s3`, `s3a` or `s3n`.
    root: String,
}

impl Location {
    pub(crate) fn new(location: &str) -> Self {
        Self { root: format!("{}/", rooted(location).unwrap_or(location).trim_end_matches('/')) }
    }

    pub(crate) fn relative(&self, path: &str) -> Result<String, Stop> {
        let Some(absolute) = rooted(path) else { return Ok(path.to_owned()) };
        match absolute.strip_prefix(&self.root) {
            Some(relative) => Ok(relative.to_owned()),
            None => Err(Stop::unknown(format!("a file outside the table ({path})"))),
        }
    }
}

/// An absolute path without its scheme and leading slashes. `None` for a relative one.
fn rooted(path: &str) -> Option<&str> {
    let rest = match path.split_once(':') {
        Some((scheme, rest)) if scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => rest,
        _ => path,
    };
    rest.starts_with('/').then(|| rest.trim_start_matches('/'))
}
