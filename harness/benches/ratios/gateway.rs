//! The gateway of a real trial, which records its history, beside two proxies and direct access.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;

use anyhow::{Context, Result, bail};
use lakequake_backends::StoreAccess;
use lakequake_history::protocol::ToDriver;

use crate::load::Case;
use crate::rig::{Rig, Server, exec, until};

/// A driver that hands on its connection and its first task, and never finishes that.
const LENDER: &str = r#"
read -r hello
echo '{"type":"hello","protocol":1,"name":"lender","version":"1","format":"delta","operations":{"create":[],"append":[],"read":[]}}'
read -r connect
echo '{"type":"ready"}'
read -r task
printf '[%s,%s]' "$connect" "$task" >"$0.part" && mv "$0.part" "$0"
read -r nothing
"#;

/// Both stream their bodies, and keep their connections to MinIO open.
const NGINX: &str = "
daemon off; pid nginx.pid; worker_processes auto; events {}
http {
  access_log off; client_max_body_size 0; keepalive_requests 1000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream minio { server STORE; keepalive 64; keepalive_requests 1000000; }
  server {
    listen PROXY;
    location / {
      proxy_pass http://minio; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
      proxy_set_header Host $http_host; proxy_set_header Connection '';
    }
  }
}
";
const HAPROXY: &str = "
listen minio
  mode http
  timeout connect 10s
  timeout client 2m
  timeout server 2m
  http-reuse always
  bind PROXY
  server minio STORE
";

pub(crate) fn run(rig: &Rig) -> Result<()> {
    let (_nginx, nginx) = proxy(rig, NGINX, "nginx", &["-e", "stderr", "-p", ".", "-c", "conf"])?;
    let (_haproxy, haproxy) = proxy(rig, HAPROXY, "haproxy", &["-db", "-f", "conf"])?;
    let (_harness, gateway, folder) = lend(rig)?;
    let servers = [rig.minio.access().clone(), nginx, haproxy, gateway];
    println!(
        "| Requests | Direct, a second | nginx | HAProxy | Gateway | Ratio \
         | Direct, median ms | The better proxy adds | Gateway adds | Ratio |\n{}|",
        "|---".repeat(10)
    );
    for case in Case::all(&[1 << 10, 16 << 20]) {
        let speeds = case.compare(&servers, &folder)?;
        let [direct, nginx, haproxy, ours] = speeds.map(|speed| speed.per_s);
        let ratio = ours / nginx.max(haproxy);
        print!("| {case} | {direct:.0} | {nginx:.0} | {haproxy:.0} | {ours:.0} | {ratio:.2} ");
        let [direct, nginx, haproxy, ours] = speeds.map(|speed| speed.median_ms);
        let (theirs, ours) = (nginx.min(haproxy) - direct, ours - direct);
        let ratio = if theirs > 0.0 { format!("{:.1}", ours / theirs) } else { "-".to_owned() };
        println!("| {direct:.2} | {theirs:.2} | {ours:.2} | {ratio} |");
    }
    Ok(())
}

fn proxy(rig: &Rig, config: &str, program: &str, args: &[&str]) -> Result<(Server, StoreAccess)> {
    let (folder, minio) = (rig.new_folder()?, rig.minio.access());
    let address: SocketAddr = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let config = config.replace("STORE", minio.endpoint.authority());
    fs::write(folder.join("conf"), config.replace("PROXY", &address.to_string()))?;
    let child = Command::new(program).args(args).current_dir(folder).spawn();
    let server = Server(child.with_context(|| format!("cannot start {program}"))?);
    until(|| TcpStream::connect(address))?;
    Ok((server, StoreAccess { endpoint: format!("http://{address}").parse()?, ..minio.clone() }))
}

/// A running harness, an actor's endpoint, and the folder of the trial's table.
fn lend(rig: &Rig) -> Result<(Server, StoreAccess, String)> {
    let (folder, minio) = (rig.new_folder()?, rig.minio.access());
    let lent = folder.join("lent.json");
    let driver = ["sh", "-c", LENDER, &lent.to_string_lossy()].map(str::to_owned);
    let mut run = rig.on_minio("run", rig.scenario("deadline: 1h\nscript: [append]")?);
    run.args(["--client", &exec(&driver)?, "--out"]).arg(folder.join("run"));
    let harness = Server(run.spawn()?);
    let [ToDriver::Connect(connection), ToDriver::Perform(task)] =
        serde_json::from_slice::<[_; 2]>(&until(|| fs::read(&lent))?)?
    else {
        bail!("the driver was told something else");
    };
    let table = task.table.location.replace(&format!("s3://{}/", minio.bucket), "");
    Ok((harness, StoreAccess { endpoint: connection.endpoint.parse()?, ..minio.clone() }, table))
}
