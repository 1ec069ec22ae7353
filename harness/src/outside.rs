//! A store or a catalog that the user runs: where it is, and its credentials from the environment.

use anyhow::{Context, bail, ensure};
use lakequake_backends::StoreAccess;
use url::Url;

/// A folder of a bucket, in which each trial gets a fresh one.
#[derive(Clone, Debug)]
pub(crate) struct StoreUrl {
    /// Absent if the environment is to say.
    endpoint: Option<Url>,
    bucket: String,
    /// Empty, or with a slash at its end.
    pub prefix: String,
}

/// The first of these variables that has a value.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// The error does not quote the text, which may hold a secret.
pub(crate) fn http_url(text: &str) -> anyhow::Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    url.context("write an http:// or https:// URL with no keys, query or fragment")
}

pub(crate) fn catalog_token() -> Option<String> {
    variable(&["LAKEQUAKE_CATALOG_TOKEN"])
}

impl StoreUrl {
    /// Takes `s3://BUCKET/FOLDER` or `http://HOST/BUCKET/FOLDER`. The folder is optional.
    pub(crate) fn parse(text: &str) -> anyhow::Result<Self> {
        let (endpoint, path) = match text.strip_prefix("s3://") {
            Some(path) => (None, path.to_owned()),
            None => {
                let url = http_url(text)?;
                (Some(url.join("/")?), url.path()[1..].to_owned())
            }
        };
        let names: Vec<&str> = path.trim_end_matches('/').split('/').collect();
        // Clients differ in how they escape other characters, and Hadoop hides some names.
        let is_plain = |name: &&str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            names.iter().all(is_plain),
            "give a bucket and perhaps a folder, each of which begins with a letter or a digit and \
             has only those, `-`, `_` and `.`"
        );
        let prefix = names[1..].iter().flat_map(|name| [name, "/"]).collect();
        Ok(Self { endpoint, bucket: names[0].to_owned(), prefix })
    }

    pub(crate) fn access(&self) -> anyhow::Result<StoreAccess> {
        access(&self.bucket, self.endpoint.clone())
    }
}

/// Keys come from the environment or not at all: no metadata service is ever asked.
pub(crate) fn access(bucket: &str, endpoint: Option<Url>) -> anyhow::Result<StoreAccess> {
    ensure!(!bucket.contains(['@', ':']), "an s3:// URL holds a bucket, and no keys or port");
    let keys = (variable(&["AWS_ACCESS_KEY_ID"]), variable(&["AWS_SECRET_ACCESS_KEY"]));
    let (Some(access_key), Some(secret_key)) = keys else {
        bail!(
            "an S3 bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a profile or \
             a role, `aws configure export-credentials --format env` prints them"
        );
    };
    let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
    let from_environment = || {
        let endpoint = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"])
            .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        http_url(&endpoint).ok().context(
            "AWS_ENDPOINT_URL must be an http:// or https:// URL with no keys in it, and \
             AWS_REGION a region",
        )
    };
    Ok(StoreAccess {
        endpoint: endpoint.map_or_else(from_environment, Ok)?,
        region,
        bucket: bucket.to_owned(),
        access_key,
        secret_key,
        session_token: variable(&["AWS_SESSION_TOKEN"]),
    })
}
