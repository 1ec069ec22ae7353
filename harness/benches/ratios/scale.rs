//! The harness's own time and memory at a size, and at ten times that. The store is another process.

use anyhow::Result;

use crate::rig::{DELTALAKE, Rig};
use crate::searches::install;

type Scenario = fn(usize) -> String;

const SIZES: [(&str, usize, Scenario); 5] = [
    ("commits of 10 rows", 50, |commits| overwrites(commits, 10)),
    ("overwrites of 100,000 rows", 20, |commits| overwrites(commits, 100_000)),
    ("rows, written and read", 200_000, |rows| format!("script: [append: {{rows: {rows}}}, read]")),
    ("files, written and read", 200, |files| {
        let parts: Vec<String> = (0..files).map(|at| format!("p{at}")).collect();
        let table = format!("table: {{partition_by: [part], parts: [{}]}}", parts.join(", "));
        format!("{table}\nscript: [append: {{rows: {files}}}, read]")
    }),
    ("trials", 20, |trials| format!("trials: {trials}\nscript: [append, read]")),
];

/// With frequent checkpoints, the client makes as many requests for a late commit as for an early one.
fn overwrites(commits: usize, rows: usize) -> String {
    format!(
        "table: {{properties: {{delta.checkpointInterval: '10'}}}}\n\
         actors: {{writer: {{do: [overwrite: {{rows: {rows}}}], repeat: {commits}}}}}"
    )
}

pub(crate) fn run(rig: &Rig) -> Result<()> {
    install(rig, DELTALAKE)?;
    println!("| Size | CPU s | At ten times | Ratio | Peak MiB | At ten times | Ratio |");
    println!("{}|", "|---".repeat(7));
    for (what, size, scenario) in SIZES {
        let measure = |size| {
            let mut run = rig.on_minio("run", rig.scenario(&scenario(size))?);
            rig.measure(run.args(["--client", DELTALAKE]), &[0])
        };
        let (usual, large) = (measure(size)?, measure(10 * size)?);
        let (from, to) = (usual.own_cpu_s, large.own_cpu_s);
        print!("| {size} {what} | {from:.2} | {to:.2} | {:.1} ", to / from);
        let (from, to) = (usual.peak_mib, large.peak_mib);
        println!("| {from:.0} | {to:.0} | {:.1} |", to / from);
    }
    Ok(())
}
