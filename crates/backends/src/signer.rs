//! Signs and sends the harness's own requests to a store.

use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
};

use crate::{Error, StoreAccess, net};

#[derive(Clone, Debug)]
pub(crate) struct Signer {
    access: StoreAccess,
    http: HttpClient,
}

impl Signer {
    pub(crate) fn new(access: &StoreAccess) -> Result<Self, Error> {
        access.check()?;
        let http = net::client_for(&access.endpoint, access.ca_bundle.as_deref())?;
        Ok(Self { access: access.clone(), http: HttpClient::new(http) })
    }

    async fn send(
        &self,
        mut request: HttpRequest,
        keys: &AwsCredential,
    ) -> Result<HttpResponse, HttpError> {
        let authorizer = AwsAuthorizer::new(keys, "s3", &self.access.region);
        authorizer.with_sign_payload(false).authorize(&mut request, None);
        self.http.execute(request).await
    }
}

#[async_trait::async_trait]
impl HttpService for Signer {
    /// A request that is refused has changed nothing, and goes out again if there are newer keys.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let used = self.access.keys.current().await;
        let reply = self.send(request.clone(), &used).await?;
        if matches!(reply.status().as_u16(), 400 | 401 | 403) {
            let renewed = self.access.keys.renewed().await;
            if renewed != used {
                return self.send(request, &renewed).await;
            }
        }
        Ok(reply)
    }
}

impl HttpConnector for Signer {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
