//! An in-memory S3 with one bucket. `s3s` does the routing, the XML and the signatures.

mod api;
mod bucket;
mod listing;
mod multipart;
mod object;

use std::sync::Arc;

use s3s::auth::SimpleAuth;
use s3s::service::S3ServiceBuilder;

use self::api::Api;
use crate::access::folder;
use crate::net::{self, Server};
use crate::{Error, StoreAccess};

/// An S3 server on a loopback port. It stops, and forgets everything, when dropped.
pub struct EmbeddedStore {
    access: StoreAccess,
    api: Api,
    _server: Server,
}

impl EmbeddedStore {
    /// Starts a store that answers 507 to a write that would take it past `limit_bytes`.
    pub async fn start(limit_bytes: u64) -> Result<Self, Error> {
        let (listener, address) = net::listen().await?;
        let access = StoreAccess::random(net::url_of(address));
        let api = Api::new(Arc::from(access.bucket.as_str()), limit_bytes);
        let mut service = S3ServiceBuilder::new(api.clone());
        let keys = access.keys.latest();
        service.set_auth(SimpleAuth::from_single(&*keys.key_id, &*keys.secret_key));
        Ok(Self { access, api, _server: Server::start(listener, service.build()) })
    }

    pub fn access(&self) -> &StoreAccess {
        &self.access
    }

    /// As [`S3Client::copy_folder`](crate::S3Client::copy_folder), without HTTP.
    pub fn copy_folder(&self, from: &str, to: &str) -> Result<(), Error> {
        self.api.lock().copy_folder(from, to).map_err(|error| Error::Refused {
            request: format!("the copy of {from}"),
            status: 507,
            body: error.message().unwrap_or_default().to_owned(),
        })
    }

    /// As [`StoreAccess::remove_prefix`], without HTTP.
    pub fn remove_prefix(&self, prefix: &str) -> Result<(), Error> {
        let folder = folder(prefix).ok_or_else(|| Error::BadPrefix(prefix.to_owned()))?;
        self.api.lock().remove_folder(&folder);
        Ok(())
    }
}
