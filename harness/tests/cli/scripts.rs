//! `findings/N/repro.py`.

use std::process::Command;

use crate::rig::{Desk, Ran, has_uv};

/// Runs a finding's script as its reader would, with one pin in place of another.
fn run_script(desk: &Desk, script: &str, (pin, other): (&str, &str)) -> Ran {
    assert!(script.contains(pin) && !script.contains("lakequake"), "{script}");
    desk.write("empty/repro.py", script.replace(pin, other));
    let mut uv = Command::new("uv");
    Ran::of(
        uv.args(["run", "--quiet", "--isolated", "repro.py"])
            .current_dir(desk.path("empty"))
            .env("TMPDIR", desk.path("")),
    )
}

#[test]
fn a_script_exits_1_on_its_release_and_0_on_the_fix() {
    if !has_uv() {
        return;
    }
    let desk = Desk::new();
    for (scenario, client, release, fix) in [
        ("stale-delete-after-compaction", "deltalake", "1.6.6", "1.7.0"),
        ("negated-delete-takes-equal-row", "pyiceberg", "0.11.1", "0.12.0"),
    ] {
        desk.run(&format!("run {scenario} --client {client}@{release} --out {client}"))
            .exits(1)
            .says("Script:");
        let script = desk.read(&format!("{client}/findings/1/repro.py"));
        assert!(script.lines().count() < 40, "{script}");
        assert!(
            desk.read(&format!("{client}/findings/1/report.md")).find("# /// script") < Some(300)
        );
        let [pin, fixed] = [release, fix].map(|it| format!("{client}=={it}"));
        run_script(&desk, &script, (&pin, &pin)).exits(1).says("expected:").says("got:");
        run_script(&desk, &script, (&pin, &fixed)).exits(0);
    }
    desk.run("run lost-commit-reply --client deltalake@1.7.0 --out fault").exits(1);
    assert!(desk.result("fault")["findings"][0]["script"].is_null());
}

#[test]
fn names_and_values_stay_text() {
    if !has_uv() {
        return;
    }
    let body = r#"table: {columns: {"it's \"x\" {y}": string, price: double}}
script:
  - append: {values: [{"it's \"x\" {y}": "a\n'''\"\"\"\\ {0}\nopen('pwned', 'w')", price: 1.5}, {price: NaN}]}
  - read: {where: price < 9}"#;
    let desk = Desk::with_case(body);
    desk.run("run case.yaml --client deltalake@1.7.0 --out run").exits(1);
    let script = desk.read("run/findings/1/repro.py");
    assert!(script.contains(r#"'it\'s "x" {y}'"#) && script.contains(r"{0}\nopen("), "{script}");
    run_script(&desk, &script, ("1.7.0", "1.7.0")).exits(1).says("expected: []");
    assert!(!desk.path("empty/pwned").exists());
}
