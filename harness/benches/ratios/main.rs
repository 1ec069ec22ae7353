//! lakequake's speed and memory, each beside a peer that is measured in the same run.
//!
//! `cargo bench --bench ratios -- NAME...` runs only those. `docs/performance.md` has the methods.

mod check;
mod gateway;
mod job;
mod load;
mod rig;
mod rows;
mod scale;
mod searches;
mod store;
mod table;
mod workload;

use anyhow::{Result, bail};

use rig::Rig;

type Benchmark = fn(&Rig) -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 9] = [
    ("gateway", gateway::run),
    ("store", store::run),
    ("workload", workload::run),
    ("sweep", searches::sweep),
    ("explore", searches::explore),
    ("job", job::run),
    ("rows", rows::run),
    ("check", check::run),
    ("scale", scale::run),
];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let names = BENCHMARKS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no benchmark `{unknown}`; there are: {}", names.join(", "));
    }
    let rig = Rig::start()?;
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n## {name}\n");
            run(&rig)?;
        }
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
