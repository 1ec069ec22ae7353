//! The `lakequake` binary.

mod archive;
mod audit;
mod budget;
mod cli;
mod client;
mod commands;
mod infrastructure;
mod ipc;
mod query;
mod reaper;
mod report;
mod scenario;
mod search;
mod session;
mod shard;
mod shelf;
mod sql;
mod trial;

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use cli::{Cli, Command};
use commands::Failure;

fn main() -> ExitCode {
    let command = match Cli::parse().command {
        Command::Driver { name, defect } => return client::run_builtin(&name, defect.as_deref()),
        Command::Reaper => return reaper::serve(),
        Command::User(command) => command,
    };
    let filter = tracing_subscriber::EnvFilter::try_from_env("LAKEQUAKE_LOG")
        .unwrap_or_else(|_| "off".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();

    allow_more_descriptors();
    let outcome = tokio::runtime::Runtime::new().map_err(Failure::broke).and_then(|runtime| {
        let outcome = runtime.block_on(commands::execute(command));
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|failure| {
        eprintln!("error: {}", report::printable(&format!("{:#}", failure.error)));
        failure.exit_code
    }))
}

/// An actor takes about 20, and the usual allowance is 1,024. If this fails, that may yet do.
fn allow_more_descriptors() {
    const WANTED: u64 = 1 << 16;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED, |most| most.min(WANTED));
    let current = limit.current.map(|current| current.max(wanted));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

/// Locks plain bookkeeping, which stays usable even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A file of the user's as text, whichever byte-order mark their editor gave it.
fn read_text(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    std::fs::File::open(path)
        .and_then(|file| decoder.strip_bom(true).build(file).read_to_string(&mut text))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text)
}
