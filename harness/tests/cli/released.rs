//! What a release has stored opens in every later one. The files under `released/` are never edited:
//! a new `result_version` gets a folder of its own.

use serde_json::Value;

use crate::rig::{Desk, each};

fn desk_with_release() -> Desk {
    let (desk, stored) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/1"));
    let files = walkdir::WalkDir::new(stored).into_iter().map(Result::unwrap);
    for file in files.filter(|file| file.file_type().is_file()) {
        let name = file.path().strip_prefix(stored).unwrap().to_str().unwrap();
        desk.write(name, std::fs::read(file.path()).unwrap());
    }
    desk
}

/// The fields that `old` has and `new` lacks, or has with another type.
fn lost_fields(old: &Value, new: &Value, path: &str) -> Vec<String> {
    let within = |name: String, old, new: Option<&Value>| match new {
        Some(new) => lost_fields(old, new, &format!("{path}/{name}")),
        None => vec![format!("{path}/{name}")],
    };
    match old {
        _ if std::mem::discriminant(old) != std::mem::discriminant(new) => vec![path.to_owned()],
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, old)| within(name.clone(), old, new.get(name))).collect()
        }
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items.flat_map(|(at, old)| within(at.to_string(), old, new.get(at))).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn a_released_run_is_judged_as_it_was() {
    let desk = desk_with_release();
    desk.run("check run --out again").exits(1);
    let (old, new) = (desk.result("run"), desk.result("again"));
    assert_eq!(lost_fields(&old, &new, ""), [""; 0]);
    for (list, field) in [("findings", "id"), ("matrix", "verdict"), ("matrix", "table")] {
        assert_eq!(each(&new[list], field), each(&old[list], field));
    }
    desk.run("diff run again").exits(0).says("unchanged");
    let counted = desk.run("sql run 'select count(*) as n from operations' --format csv").exits(0);
    assert_eq!(counted.stdout, "n\n15\n");
}

#[test]
fn released_scenarios_run_and_a_released_baseline_knows_its_finding() {
    let desk = desk_with_release();
    desk.run("run run/trials/000001/scenario.yaml --out sound").exits(0);
    desk.run("replay run/trials/000003 --baseline run/result.json --out replayed").exits(0);
    desk.run("run run/findings/1/scenario.yaml --baseline baseline.json --out new").exits(1);
    let findings = &desk.result("new")["findings"];
    assert_eq!(each(findings, "kind"), ["duplicate_rows", "double_commit"]);
    assert_eq!(each(findings, "in_baseline"), [false, true]);
}

#[test]
fn a_released_baseline_excuses_its_own_wrong_read_and_not_another_that_had_its_id() {
    let desk = desk_with_release();
    let run = |defect: &str, out: &str| {
        let client = desk.relay(&format!("iceberg-reference {defect}"), "", "");
        desk.run(&format!("run reads.yaml {client} --baseline reads-baseline.json --out {out}"))
    };
    run("partial-read", "same").exits(0).says("in the baseline");
    run("read-ignores-deletes", "other").exits(1);
    let [same, other] = ["same", "other"].map(|run| desk.result(run)["findings"][0].clone());
    assert_eq!(same["former_ids"], other["former_ids"]);
    assert_ne!(same["id"], other["id"]);
    desk.run("diff reads-baseline.json same").exits(0).says("0 new, 0 fixed, 1 unchanged");
    desk.run("diff reads-baseline.json other").exits(1).says("1 new");
}
