//! HTTP by hand, because a client library would hide how a connection ended.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// Turns a test that would hang into one that fails.
pub(crate) async fn soon<T>(event: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), event).await.expect("it never happened")
}

#[derive(Clone)]
pub(crate) struct Ask {
    line: String,
    headers: String,
    body: Vec<u8>,
}

pub(crate) fn ask(method: &str, target: &str) -> Ask {
    Ask { line: format!("{method} {target} HTTP/1.1"), headers: String::new(), body: Vec::new() }
}

impl Ask {
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub(crate) fn json(self, body: Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Sends the head alone, announcing a body of this length.
    pub(crate) async fn begin(&self, url: &str, len: u64) -> TcpStream {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let Self { line, headers, .. } = self;
        let head = format!(
            "{line}\r\nhost: gateway\r\nconnection: close\r\ncontent-length: {len}\r\n{headers}\r\n"
        );
        stream.write_all(head.as_bytes()).await.unwrap();
        stream
    }

    pub(crate) async fn send(&self, url: &str) -> TcpStream {
        let mut stream = self.begin(url, self.body.len() as u64).await;
        stream.write_all(&self.body).await.unwrap();
        stream
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum End {
    Status(u16),
    Closed,
    Reset,
}

/// A request or a reply.
#[derive(Debug)]
pub(crate) struct Heard {
    pub(crate) end: End,
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
}

pub(crate) async fn hear(mut stream: TcpStream) -> Heard {
    let mut bytes = Vec::new();
    let silent = |end| Heard { end, head: String::new(), body: Vec::new() };
    if let Err(error) = soon(stream.read_to_end(&mut bytes)).await {
        assert_eq!((error.kind(), bytes.len()), (ErrorKind::ConnectionReset, 0));
        return silent(End::Reset);
    }
    let Some(split) = bytes.windows(4).position(|four| four == b"\r\n\r\n") else {
        assert_eq!(bytes, b"");
        return silent(End::Closed);
    };
    let head = String::from_utf8(bytes[..split].to_vec()).unwrap();
    Heard { end: End::Status(head[9..12].parse().unwrap()), head, body: bytes.split_off(split + 4) }
}

impl Heard {
    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The text of each such XML element.
    pub(crate) fn elements(&self, name: &str) -> Vec<&str> {
        let open = format!("<{name}>");
        self.text().split(&open).skip(1).map(|rest| rest.split('<').next().unwrap()).collect()
    }
}
