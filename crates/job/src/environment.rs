//! The variables that a job keeps, loses and is given.

use std::ffi::OsString;
use std::path::Path;

use lakequake_backends::OWN_BUCKET;
use lakequake_clients::connection;

/// The folder of `LAKEQUAKE_ROOT`, in our own bucket.
pub(crate) const ROOT: &str = "lake";
const CLOUDS: [&str; 14] = [
    "ADLS_",
    "ARM_",
    "AWS_",
    "AZURE_",
    "CLOUDSDK_",
    "DATABRICKS_",
    "FSSPEC_",
    "GCLOUD_",
    "GCP_",
    "GCS_",
    "GOOGLE_",
    "MINIO_",
    "PYICEBERG_",
    "S3_",
];
/// A cloud's variables that end so say where a job's data is, or how it writes, and open nothing.
const HARMLESS_ENDINGS: [&str; 6] =
    ["_BUCKET", "_FOLDER", "_PREFIX", "_LOCATION", "_WORKERS", "_UNSAFE_RENAME"];
const KEYS: [&str; 5] =
    ["ACCESS_KEY", "SECRET_KEY", "SESSION_TOKEN", "ACCOUNT_KEY", "LAKEQUAKE_CATALOG_"];
const SECRETS: [&str; 5] = ["KEY", "SECRET", "TOKEN", "PASSWORD", "CREDENTIAL"];
/// A shorter value, such as `true`, would be found everywhere.
const SHORTEST_SECRET: usize = 8;

/// The names of the user's variables that hold a cloud's key, profile or endpoint.
pub(crate) fn withheld() -> impl Iterator<Item = OsString> {
    std::env::vars_os().map(|(name, _)| name).filter(|name| is_withheld(&name.to_string_lossy()))
}

fn is_withheld(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_clouds = CLOUDS.iter().any(|start| name.starts_with(start));
    (is_clouds && !HARMLESS_ENDINGS.iter().any(|end| name.ends_with(end)))
        || KEYS.iter().any(|part| name.contains(part))
}

/// Keeps libraries from the user's own files of keys, and from a cloud's metadata service.
pub(crate) fn without_keys(scratch: &Path) -> std::io::Result<Vec<(&'static str, OsString)>> {
    // pyiceberg reads only the first such file that it finds.
    std::fs::write(scratch.join(".pyiceberg.yaml"), "made-by: lakequake\n")?;
    let direct = std::env::var("NO_PROXY").or(std::env::var("no_proxy"));
    let direct = direct.map_or("127.0.0.1".to_owned(), |hosts| format!("127.0.0.1,{hosts}"));
    Ok(vec![
        ("AWS_CONFIG_FILE", "/dev/null".into()),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null".into()),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ("PYICEBERG_HOME", scratch.into()),
        ("SPARK_LOCAL_IP", "127.0.0.1".into()),
        ("NO_PROXY", direct.clone().into()),
        ("no_proxy", direct.into()),
    ])
}

pub(crate) fn for_gateway(url: &str) -> Vec<(&'static str, String)> {
    let given = connection(url, Default::default());
    vec![
        ("AWS_ENDPOINT_URL", given.endpoint.clone()),
        ("AWS_REGION", given.region.clone()),
        ("AWS_DEFAULT_REGION", given.region.clone()),
        ("AWS_ACCESS_KEY_ID", given.access_key.clone()),
        ("AWS_SECRET_ACCESS_KEY", given.secret_key.clone()),
        ("AWS_ALLOW_HTTP", "true".to_owned()),
        ("LAKEQUAKE_ROOT", format!("s3://{OWN_BUCKET}/{ROOT}")),
        ("LAKEQUAKE_CATALOG_URI", given.catalog.clone()),
        ("PYICEBERG_CATALOG__DEFAULT__TYPE", "rest".to_owned()),
        ("PYICEBERG_CATALOG__DEFAULT__URI", given.catalog),
        ("PYICEBERG_CATALOG__DEFAULT__S3__ENDPOINT", given.endpoint),
        ("PYICEBERG_CATALOG__DEFAULT__S3__REGION", given.region),
        ("PYICEBERG_CATALOG__DEFAULT__S3__ACCESS_KEY_ID", given.access_key),
        ("PYICEBERG_CATALOG__DEFAULT__S3__SECRET_ACCESS_KEY", given.secret_key),
    ]
}

/// A job keeps the user's other secrets, such as a database's password, and may print them.
pub(crate) fn without_secrets(text: &str) -> String {
    let is_secret = |name: &str| SECRETS.iter().any(|part| name.to_uppercase().contains(part));
    let secrets = std::env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy()));
    let secrets = secrets.map(|(_, value)| value.to_string_lossy().into_owned());
    let secrets = secrets.filter(|value| value.len() >= SHORTEST_SECRET);
    secrets.fold(text.to_owned(), |text, secret| text.replace(&secret, "<secret>"))
}

#[cfg(test)]
mod tests {
    use super::is_withheld;

    #[test]
    fn keys_profiles_and_endpoints_go_and_the_jobs_own_settings_stay() {
        let gone = [
            "AWS_PROFILE",
            "aws_endpoint_url_s3",
            "PYICEBERG_CATALOG__PROD__TOKEN",
            "PROD_AWS_SECRET_ACCESS_KEY",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "LAKEQUAKE_CATALOG_TOKEN",
        ];
        assert_eq!(gone.map(is_withheld), [true; 6]);
        assert_eq!(
            ["PATH", "S3_BUCKET", "AWS_S3_ALLOW_UNSAFE_RENAME", "RUN_DATE"].map(is_withheld),
            [false; 4]
        );
    }
}
