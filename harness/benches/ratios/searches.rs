//! How many trials a sweep makes, and how much of the machine the harness takes from the clients.

use anyhow::{Context, Result};

use crate::rig::{DELTALAKE, Rig, Run, exec, lakequake};

/// A search may find a client's bug, and `explore` may end before it has proved anything.
const SEARCHED: &[i32] = &[0, 1, 3];
const SCENARIO: &str = "setup: [append]\nscript: [append]";

pub(crate) fn sweep(rig: &Rig) -> Result<()> {
    let unshared = r#""$@" | sed -u 's/"reusable": true/"reusable": false/'"#;
    let plain = [["sh", "-c", unshared, "sh"].map(str::to_owned).into(), rig.plain_driver()?];
    let (scenario, plain) = (rig.scenario(SCENARIO)?, exec(&plain.concat())?);
    install(rig, DELTALAKE)?;
    let mut embedded = lakequake("sweep");
    embedded.arg(&scenario).args(["--seed", "1"]);
    let ways = [
        ("A fresh interpreter for each actor, MinIO", rig.on_minio("sweep", &scenario), &*plain),
        ("Warm processes, MinIO", rig.on_minio("sweep", &scenario), DELTALAKE),
        ("Warm processes, the embedded store", embedded, DELTALAKE),
    ];
    println!("| Sweep | Trials | A second | Ratio |\n|---|---|---|---|");
    let mut first = None;
    for (way, mut command, client) in ways {
        let run = rig.measure(command.args(["--client", client, "--shard", "1/4"]), SEARCHED)?;
        let (trials, rate) = (trials(&run)?, trials(&run)? / run.wall_s);
        println!("| {way} | {trials} | {rate:.2} | {:.1} |", rate / *first.get_or_insert(rate));
    }
    Ok(())
}

pub(crate) fn explore(rig: &Rig) -> Result<()> {
    println!("| Client | Trials | Harness, CPU s | Clients | Ratio |\n|---|---|---|---|---|");
    for client in [DELTALAKE, "pyiceberg@0.12.0"] {
        install(rig, client)?;
        let args = ["--seed", "1", "--budget", "20s", "--client", client];
        let run = rig.measure(lakequake("explore").args(args), SEARCHED)?;
        let (trials, ours, theirs) = (trials(&run)?, run.own_cpu_s, run.other_cpu_s);
        println!("| {client} | {trials} | {ours:.1} | {theirs:.1} | {:.2} |", ours / theirs);
    }
    Ok(())
}

/// So that no measured run has to.
pub(crate) fn install(rig: &Rig, client: &str) -> Result<()> {
    let scenario = rig.scenario(SCENARIO)?;
    rig.measure(lakequake("run").arg(scenario).args(["--client", client]), &[0]).map(drop)
}

fn trials(run: &Run) -> Result<f64> {
    run.result["trials"]["total"].as_f64().context("the result counts no trials")
}
