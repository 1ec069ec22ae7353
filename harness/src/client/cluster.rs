//! The standalone cluster on which a Spark client runs its tasks.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::str::FromStr;

use crate::scenario::ClusterSpec;

const DEFAULT_WORKERS: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Master {
    /// The run starts one, with its workers.
    #[default]
    Own,
    /// The user's.
    At(SocketAddrV4),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cluster {
    pub(super) master: Master,
    pub(super) workers: u32,
    pub(super) speculate_after_ms: Option<u128>,
}

impl Cluster {
    /// There is one if the command line or the scenario asks for it.
    pub(crate) fn new(master: Option<Master>, spec: Option<ClusterSpec>) -> Option<Self> {
        let spec = spec.or(master.map(|_| ClusterSpec::default()))?;
        Some(Self {
            master: master.unwrap_or_default(),
            workers: spec.workers.unwrap_or(DEFAULT_WORKERS),
            speculate_after_ms: spec.speculate_after.map(|span| span.0.as_millis()),
        })
    }
}

impl FromStr for Master {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/').to_lowercase();
        if text == "standalone" {
            return Ok(Self::Own);
        }
        let address = text.strip_prefix("spark://").and_then(|rest| rest.rsplit_once(':'));
        match address.and_then(|(host, port)| Some((host, port.parse().ok()?))) {
            Some(("localhost" | "127.0.0.1", port)) => {
                Ok(Self::At(SocketAddrV4::new(Ipv4Addr::LOCALHOST, port)))
            }
            Some(_) => Err("the master and its workers must run on 127.0.0.1, since executors \
                            reach the store through the gateway, which listens only there"
                .to_owned()),
            None => Err("write `standalone`, or spark://127.0.0.1:PORT".to_owned()),
        }
    }
}
