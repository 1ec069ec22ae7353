//! What a trial of `lakequake job` costs beside the job itself, with a million rows of setup.

use std::fs;

use anyhow::{Result, ensure};

use crate::rig::{Rig, lakequake};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/jobs/append");
/// Half of the batch is new, and half changes rows.
const SEED: &str = "\
import os, sys, pyarrow as pa
from deltalake import write_deltalake
def write(name, ids, price, **options):
    rows = {'order_id': ids, 'cents': [price * it for it in ids], 'day': [it // 50_000 for it in ids]}
    rows['customer'] = [f'customer {it % 8191}' for it in ids]
    write_deltalake(os.environ['LAKEQUAKE_ROOT'] + name, pa.table(rows), **options)
write('/orders', range(1_000_000), 7, partition_by=sys.argv[1:] or None)
write('/batch', range(999_500, 1_000_500), 9)
";
/// Notes when each run of the job begins and ends.
const TIMED: &str = r#"date +%s.%N >>times; "$@"; code=$?; date +%s.%N >>times; exit $code"#;

pub(crate) fn run(rig: &Rig) -> Result<()> {
    let python = rig.python()?;
    println!("| Job | Runs | The job's own, s | With all else | Ratio |\n|---|---|---|---|---|");
    for (name, script, partitioning) in [
        ("An append", "unsafe.py", ""),
        ("A merge into one of 20 partitions", "safe.py", "day"),
        ("A merge that rewrites every row", "safe.py", ""),
    ] {
        let folder = rig.new_folder()?;
        fs::write(folder.join("seed.py"), SEED)?;
        let (out, setup) =
            (folder.join("run"), shlex::try_join([&python, "seed.py"])? + " " + partitioning);
        let mut job = lakequake("job");
        job.args(["--setup", &setup, "--fault", "deny", "--jobs", "1", "--seed", "1", "--out"])
            .arg(out);
        job.args(["--", "sh", "-c", TIMED, "sh", &python, &format!("{EXAMPLE}/{script}")]);
        ensure!(
            matches!(job.current_dir(&folder).status()?.code(), Some(0 | 1)),
            "{name} was not judged"
        );
        let times = fs::read_to_string(folder.join("times"))?;
        let times: Vec<f64> = times.lines().map(str::parse).collect::<Result<_, _>>()?;
        // From the first trial's start to the last one's.
        let times = &times[4..times.len() - 1];
        let own: f64 = times.chunks_exact(2).map(|run| run[1] - run[0]).sum();
        let (runs, all) = (times.len() / 2, times[times.len() - 1] - times[0]);
        println!("| {name} | {runs} | {own:.1} | {all:.1} | {:.2} |", all / own);
    }
    Ok(())
}
