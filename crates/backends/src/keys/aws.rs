//! AWS's chain of credential sources, and the access to this machine that it needs.

use std::collections::HashMap;
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use object_store::aws::AwsCredential;
use reqsign_aws_core::DefaultCredentialProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, FileRead, HttpSend, ProvideCredential, StaticEnv,
};

use crate::{Error, net};

/// A helper may wait for its user.
const DEADLINE: Duration = Duration::from_secs(120);
/// Off EC2, nothing answers at the metadata service's address.
const REQUEST_DEADLINE: Duration = Duration::from_secs(5);

pub(super) struct Source {
    chain: DefaultCredentialProvider,
    context: Context,
}

#[derive(Clone, Debug)]
struct Machine {
    ca_bundle: Option<Vec<u8>>,
}

impl Source {
    pub(super) fn new(is_aws: bool, ca_bundle: Option<&[u8]>) -> Self {
        // CI systems set a variable that has no value to the empty text.
        let envs: HashMap<String, String> = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let mut chain = DefaultCredentialProvider::builder();
        if !is_aws && !envs.contains_key("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            chain = chain.no_imds();
        }
        let machine = Machine { ca_bundle: ca_bundle.map(<[u8]>::to_vec) };
        let context = Context::new()
            .with_env(StaticEnv { home_dir: std::env::home_dir(), envs })
            .with_file_read(machine.clone())
            .with_http_send(machine.clone())
            .with_command_execute(machine);
        Self { chain: chain.build(), context }
    }

    /// The keys, and when they expire.
    pub(super) async fn ask(&self) -> Result<Option<(AwsCredential, Option<SystemTime>)>, Error> {
        let asking = tokio::time::timeout(DEADLINE, self.chain.provide_credential(&self.context));
        let answer = asking.await.map_err(|_| Error::NoKeys("no answer came in time".into()))?;
        // What follows a colon may quote a file or a reply.
        let reason = |error: reqsign_core::Error| {
            Error::NoKeys(error.to_string().split([':', '\n']).next().unwrap_or_default().into())
        };
        Ok(answer.map_err(reason)?.map(|it| {
            let (key_id, secret_key) = (it.access_key_id, it.secret_access_key);
            let credential = AwsCredential { key_id, secret_key, token: it.session_token };
            (credential, it.expires_in.map(|at| at.as_system_time()))
        }))
    }
}

fn failed(error: impl std::fmt::Display) -> reqsign_core::Error {
    reqsign_core::Error::unexpected(error.to_string())
}

impl FileRead for Machine {
    /// As AWS's own tools do, this takes the names of a profile's keys in any letter case.
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let (bytes, mut text) = (tokio::fs::read(path).await.map_err(failed)?, String::new());
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        decoder.strip_bom(true).build(&bytes[..]).read_to_string(&mut text).map_err(failed)?;
        let lowered = |line: &str| match line.split_once('=') {
            Some((name, value)) if name.to_lowercase().starts_with("aws_") => {
                format!("{}={value}", name.to_lowercase())
            }
            _ => line.to_owned(),
        };
        Ok(text.split_inclusive('\n').map(lowered).collect::<String>().into_bytes())
    }
}

impl HttpSend for Machine {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let mut request = reqwest::Request::try_from(request).map_err(failed)?;
        *request.timeout_mut() = Some(REQUEST_DEADLINE);
        let client = net::client_for(request.url(), self.ca_bundle.as_deref()).map_err(failed)?;
        let reply = client.execute(request).await.map_err(|error| failed(error.without_url()))?;
        let mut head = http::Response::new(());
        (*head.status_mut(), *head.headers_mut()) = (reply.status(), reply.headers().clone());
        let body = reply.bytes().await.map_err(failed)?;
        Ok(head.map(|()| body))
    }
}

impl CommandExecute for Machine {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let mut command = tokio::process::Command::new(program);
        let running = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        let std::process::Output { status, stdout, stderr } = running.await.map_err(failed)?;
        Ok(CommandOutput { status: status.code().unwrap_or(-1), stdout, stderr })
    }
}
