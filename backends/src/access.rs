use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use object_store::aws::{AmazonS3Builder, S3ConditionalPut};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use url::Url;
use uuid::Uuid;

use crate::s3_client::S3Client;
use crate::{Error, net};

/// The region of the stores that we start ourselves.
pub(crate) const REGION: &str = "us-east-1";

/// Where a bucket is, and the keys that open it.
#[derive(Clone)]
pub struct StoreAccess {
    pub endpoint: Url,
    pub region: String,
    pub bucket: String,
    pub access_key: String,
    pub secret_key: String,
    pub session_token: Option<String>,
    /// Further certificates to trust, as PEM.
    pub ca_bundle: Option<Bytes>,
}

impl StoreAccess {
    /// Fresh keys for a store that we start ourselves.
    pub(crate) fn random(endpoint: Url) -> Self {
        let mut access_key = Uuid::new_v4().simple().to_string();
        access_key.truncate(20);
        Self {
            endpoint,
            region: REGION.to_owned(),
            bucket: "lakequake".to_owned(),
            access_key,
            secret_key: Uuid::new_v4().simple().to_string(),
            session_token: None,
            ca_bundle: None,
        }
    }

    /// A client for the bucket. It reads no `AWS_*` variable, and because it always has keys it
    /// never asks the instance metadata service.
    pub fn client(&self) -> Result<Arc<dyn ObjectStore>, Error> {
        self.check()?;
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(30),
            ..RetryConfig::default()
        };
        let mut builder = AmazonS3Builder::new()
            .with_endpoint(self.endpoint.as_str().trim_end_matches('/'))
            .with_region(&self.region)
            .with_bucket_name(&self.bucket)
            .with_access_key_id(&self.access_key)
            .with_secret_access_key(&self.secret_key)
            .with_virtual_hosted_style_request(false)
            .with_conditional_put(S3ConditionalPut::ETagMatch)
            .with_allow_http(true)
            .with_retry(retry)
            .with_http_connector(Connector(net::client_for(
                &self.endpoint,
                self.ca_bundle.as_deref(),
            )?));
        if let Some(token) = &self.session_token {
            builder = builder.with_token(token);
        }
        Ok(Arc::new(builder.build()?))
    }

    /// Deletes every object and aborts every unfinished upload in the folder `prefix`.
    ///
    /// An old MinIO lists uploads only by exact key, so there an upload whose key holds no object
    /// stays until MinIO expires it.
    pub async fn remove_prefix(&self, prefix: &str) -> Result<(), Error> {
        let folder = folder(prefix).ok_or_else(|| Error::BadPrefix(prefix.to_owned()))?;
        S3Client::new(self)?.remove_folder(&folder).await
    }

    /// The signer panics on text that cannot go into a header or a URL.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let token = self.session_token.as_deref().unwrap_or_default();
        let in_headers = [self.access_key.as_str(), &self.region, token];
        if !in_headers.iter().all(|text| text.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::BadSetting(
                "the store's access key, session token and region must be ASCII without spaces",
            ));
        }
        if self.bucket.trim_matches('.').is_empty() || net::escape(&self.bucket) != self.bucket {
            return Err(Error::BadSetting("the store's bucket name is not valid"));
        }
        Ok(())
    }
}

impl fmt::Debug for StoreAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreAccess")
            .field("endpoint", &self.endpoint.origin().ascii_serialization())
            .field("region", &self.region)
            .field("bucket", &self.bucket)
            .finish_non_exhaustive()
    }
}

/// `prefix` with one closing slash, so that `a/1` cannot match `a/10`.
pub(crate) fn folder(prefix: &str) -> Option<String> {
    let name = prefix.trim_matches('/');
    let plain = name.split('/').all(|segment| !matches!(segment, "" | "." | ".."));
    plain.then(|| format!("{name}/"))
}

/// `object_store` has no option that turns the environment's proxy off.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}
