//! `lakequake certify`: its arguments.

use std::path::PathBuf;

use lakequake_history::OperationKind;
use lakequake_oracles::Verdict;
use lakequake_run::{CapabilityName, Certification, Failure};

use crate::cli::{RunOptions, assignment, named};

#[derive(clap::Args)]
pub(crate) struct CertifyArgs {
    /// Exit 3 only if this capability is unknown or unsupported (repeatable) [default: if any is unknown]
    #[arg(long = "require", value_name = "CAPABILITY", value_delimiter = ',')]
    required: Vec<CapabilityName>,
    /// Test only the operations that your team uses (repeatable) [default: all]
    #[arg(long = "operation", value_name = "NAME", value_delimiter = ',', value_parser = named::<OperationKind>)]
    operations: Vec<OperationKind>,
    /// A YAML file that gives capabilities an `owner` and a `cadence`
    #[arg(long, value_name = "FILE")]
    claims: Option<PathBuf>,
    /// Give the scenarios' parameter a value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) async fn certify(arguments: CertifyArgs) -> Result<Verdict, Failure> {
    let CertifyArgs { required, operations, claims, set, options } = arguments;
    let asked = Certification { required, operations, claims, set, command: command() };
    super::finish(lakequake_run::certify(asked, super::wired(options)?).await?)
}

/// As it was typed, without the options that say only where and in which parts it ran.
fn command() -> String {
    let mut typed = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec!["lakequake".to_owned()];
    while let Some(word) = typed.next() {
        match word.split('=').next() {
            Some("--out" | "--shard") if word.contains('=') => {}
            Some("--out" | "--shard") => drop(typed.next()),
            _ => words.push(word),
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
