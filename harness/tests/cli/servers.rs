//! Other people's servers, on loopback ports, for as long as a test needs them.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::rig::{Desk, Ran};

const START_DEADLINE: Duration = Duration::from_mins(3);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
pub(crate) const MINIO_ROOT: [(&str, &str); 2] =
    [("MINIO_ROOT_USER", "root"), ("MINIO_ROOT_PASSWORD", "root-of-this-minio")];

/// Dropping it kills it.
pub(crate) struct Server(Child);

impl Server {
    /// Starts the command, and waits until `probe` succeeds.
    pub(crate) fn start(desk: &Desk, mut command: Command, mut probe: Command) -> Self {
        let name = format!("{}.log", command.get_program().display());
        let log = std::fs::File::create(desk.path(&name)).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let (mut server, started) = (Self(command.spawn().unwrap()), Instant::now());
        while !probe.output().unwrap().status.success() {
            let is_starting = server.0.try_wait().unwrap().is_none();
            assert!(is_starting && started.elapsed() < START_DEADLINE, "{}", desk.read(&name));
            std::thread::sleep(POLL_INTERVAL);
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// They lie below those that the system hands out, so no other test's socket takes one meanwhile.
pub(crate) fn ports<const N: usize>() -> [u16; N] {
    let any = || TcpListener::bind(("127.0.0.1", rand::random_range(10_000..32_000))).ok();
    let held: [TcpListener; N] =
        std::array::from_fn(|_| std::iter::repeat_with(any).flatten().next().unwrap());
    held.map(|listener| listener.local_addr().unwrap().port())
}

/// A program at the desk, which is also its home. It knows no proxy and no setting of the user's.
pub(crate) fn program(desk: &Desk, line: &str) -> Command {
    let words = shlex::split(line).unwrap();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(desk.path("")).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", desk.path(""));
    command
}

/// Writes `ca.pem`, and in `certs/` a certificate for 127.0.0.1 that it has signed.
pub(crate) fn make_certificates(desk: &Desk) {
    std::fs::create_dir(desk.path("certs")).unwrap();
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for options in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=server -CA ca.pem -CAkey ca.key -keyout certs/private.key -out certs/public.crt \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        Ran::of(&mut program(desk, &format!("{new} {options}"))).exits(0);
    }
}

/// A signed request. `user` is `KEY:SECRET`, and a status of 400 or more makes it exit 22.
pub(crate) fn curl(desk: &Desk, service: &str, user: &str, arguments: &str) -> Command {
    let signed = format!("--aws-sigv4 aws:amz:us-east-1:{service} --user {user}");
    let mut curl = program(desk, &format!("curl -sS --fail --max-time 60 {signed} {arguments}"));
    if service == "s3" {
        curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
    }
    curl.env("CURL_CA_BUNDLE", desk.path("ca.pem"));
    curl
}

/// An empty MinIO and its URL. It serves HTTPS if the desk has certificates.
pub(crate) fn minio(desk: &Desk) -> (Server, String) {
    let [port, console] = ports();
    let scheme = if desk.path("certs").exists() { "https" } else { "http" };
    let url = format!("{scheme}://127.0.0.1:{port}");
    let addresses = format!("--address 127.0.0.1:{port} --console-address 127.0.0.1:{console}");
    let mut server = program(desk, &format!("minio server {addresses} --certs-dir certs data"));
    server.envs(MINIO_ROOT).envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
    let root = MINIO_ROOT.map(|(_, value)| value).join(":");
    (Server::start(desk, server, curl(desk, "s3", &root, &format!("{url}/"))), url)
}
