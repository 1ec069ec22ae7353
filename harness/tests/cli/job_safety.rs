//! A job reaches no key, no other server and no later time, and one that cannot be tested says why.

use std::net::TcpListener;

use crate::rig::{Desk, Ran};

const KILL: &str = "--only kill_after:commit.write.1";

#[test]
fn a_job_reaches_no_other_server_unless_that_is_allowed() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let job = format!(
        "import socket\nsocket.create_connection(('127.0.0.1', {port}))\nmerge(read(BATCH))"
    );
    let Some(desk) = Desk::with_job(&job) else { return };
    desk.job("closed", KILL, "job.py")
        .exits(4)
        .says("ConnectionRefusedError")
        .says("--allow-network");
    assert!(server.accept().is_err());
    desk.job("open", &format!("{KILL} --allow-network"), "job.py").exits(0);
    assert!(server.accept().is_ok());
}

#[test]
fn a_system_that_cannot_cut_the_network_off_is_refused() {
    let desk = Desk::new();
    let mut job = desk.command("job --out run -- /bin/sh -c ': >started'");
    Ran::of(job.env("PATH", desk.path("nothing"))).exits(2).says("--allow-network");
    assert!(!desk.path("started").exists() && !desk.path("run").exists());
}

#[test]
fn a_job_gets_no_real_key_and_its_own_secrets_reach_no_result() {
    let job = "seen = str(os.environ) + open(os.environ['AWS_SHARED_CREDENTIALS_FILE']).read()
from pyiceberg.utils.config import Config
assert 'real-' not in seen + str(Config().config), seen
print(os.environ['DB_PASSWORD'], os.environ['RUN_DATE'])
merge(read(BATCH))";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.write("credentials", "[default]\naws_secret_access_key = real-file\n");
    desk.write(".pyiceberg.yaml", "catalog:\n  prod:\n    token: real-token\n");
    let mut job = desk
        .with_python(&format!("job --setup 'python seed.py' --out run {KILL} -- python job.py"));
    job.envs(
        ["AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "AWS_ENDPOINT_URL_S3", "AZURE_CLIENT_SECRET"]
            .map(|it| (it, "real-value")),
    );
    job.envs([("DB_PASSWORD", "correct-horse"), ("RUN_DATE", "2026-03-01")]);
    Ran::of(&mut job).exits(0).hides(&desk, &["real-", "correct-horse"]);
    assert!(desk.read("run/trials/000001/history.jsonl").contains("<secret> 2026-03-01"));
}

#[test]
fn not_even_a_daemon_outlives_a_run() {
    let job = "import subprocess
daemon = subprocess.Popen(['sleep', '600'], start_new_session=True)
print(daemon.pid, file=open('daemons', 'a'), flush=True)
merge(read(BATCH))";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("run", KILL, "job.py").exits(0);
    let daemons = desk.read("daemons");
    assert_eq!(daemons.lines().count(), 4);
    assert!(daemons.lines().all(|id| !std::path::Path::new(&format!("/proc/{id}")).exists()));
}

#[test]
fn a_killed_harness_leaves_no_job() {
    let desk = Desk::new();
    let pipe = desk.path("alive");
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    let mut harness = desk
        .command("job --out run -- sh -c 'setsid sleep 600 >alive & sleep 600'")
        .spawn()
        .unwrap();
    // Opening waits for the daemon, and reading ends with it.
    let alive = std::fs::File::open(&pipe).unwrap();
    harness.kill().unwrap();
    harness.wait().unwrap();
    assert_eq!(std::io::read_to_string(alive).unwrap(), "");
}

#[test]
fn a_job_that_cannot_be_tested_stops_the_run_with_its_output_and_the_likely_cause() {
    let job = "if sys.argv[1] == 'local': merge(read(BATCH).slice(0, 10 + runs_so_far()))
if sys.argv[1] == 'elsewhere': print('wrote to the disk')
if sys.argv[1] == 'reads': read(BATCH)
if sys.argv[1] == 'absent': read(f'{ROOT}/absent')";
    let Some(desk) = Desk::with_job(job) else { return };
    for (name, output, cause) in [
        ("local", "orders had 1 row more", "such as in a local file"),
        ("elsewhere", "| wrote to the disk", "never reached"),
        ("reads", "changed no Delta", "nothing to do"),
        ("absent", "TableNotFoundError", "--setup must make"),
    ] {
        desk.job(name, "", &format!("job.py {name}")).exits(4).says(output).says(cause);
        assert_eq!(desk.result(name)["trials"]["total"], 0);
    }
    desk.run("job --out missing -- no-such-program").exits(4).says("was not found");
}
