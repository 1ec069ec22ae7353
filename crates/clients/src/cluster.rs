//! The standalone cluster on which a Spark client runs its tasks.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::str::FromStr;
use std::time::Duration;

const DEFAULT_WORKERS: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Master {
    /// The run starts one, with its workers.
    #[default]
    Own,
    /// The user's.
    At(SocketAddrV4),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub(crate) master: Master,
    pub(crate) workers: u32,
    pub(crate) speculate_after_ms: Option<u128>,
}

impl Cluster {
    pub fn new(
        master: Option<Master>,
        workers: Option<u32>,
        speculate_after: Option<Duration>,
    ) -> Self {
        Self {
            master: master.unwrap_or_default(),
            workers: workers.unwrap_or(DEFAULT_WORKERS),
            speculate_after_ms: speculate_after.map(|it| it.as_millis()),
        }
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
