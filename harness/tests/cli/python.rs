//! Python clients: their environments, their settings, and bugs that really shipped.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{Desk, Ran, each, has_uv};

const CASE: &str = "script: [append, read]";

/// Repacks the installed deltalake as a wheel, whose import reveals its environment.
const REPACK: &str = r#"
import pathlib, sys, zipfile, importlib.metadata
wheel, version, seen = sys.argv[1:]
installed = importlib.metadata.distribution("deltalake")
patch = f"\n__version__ = {version!r}\nimport os\nprint(os.environ, file=open({seen!r}, 'w'))\n"
with zipfile.ZipFile(wheel, "w") as archive:
    for file in installed.files:
        extra = patch.encode() if str(file) == "deltalake/__init__.py" else b""
        content = b"" if file.name == "RECORD" else file.read_binary() + extra
        archive.writestr(str(file), content)
"#;

/// Runs with environments of the desk's own, so that each is made anew.
fn with_own_cache(desk: &Desk, arguments: &str) -> Command {
    let mut command = desk.command(arguments);
    command.env("LAKEQUAKE_CACHE", desk.path("cache"));
    command
}

fn environments(desk: &Desk) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(desk.path("cache/python")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn client_facts(desk: &Desk, run: &str) -> Value {
    desk.result(run)["environment"]["clients"][0].clone()
}

#[test]
fn the_drivers_pass_their_unit_tests() {
    if !has_uv() {
        return;
    }
    let mut uv = Command::new("uv");
    uv.args("run --no-project --with-requirements drivers/tests/requirements.txt".split(' '));
    uv.args("python -B -m pytest -p no:cacheprovider drivers/tests".split(' '));
    Ran::of(uv.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))).exits(0);
}

#[test]
fn a_missing_uv_says_how_to_get_one() {
    let desk = Desk::with_case(CASE);
    let mut command = desk.command("run case.yaml --client deltalake@1.7.0");
    Ran::of(command.env("PATH", desk.path("nothing"))).exits(4).says("pip install uv");
}

#[test]
fn a_release_that_cannot_be_installed_is_an_error_and_no_verdict() {
    if !has_uv() {
        return;
    }
    let cases = [("0.16.99", "0.16.99"), ("1.7.0,deltalake==1.6.6", "1.7.0")];
    for (release, version) in cases {
        let desk = Desk::with_case(CASE);
        let arguments = format!("run case.yaml --client deltalake@{release} --out run");
        Ran::of(&mut with_own_cache(&desk, &arguments))
            .exits(4)
            .says(&format!("cannot install deltalake {version}"));
        let result = desk.result("run");
        assert_eq!([&result["verdict"], &result["matrix"]], [&json!("error"), &json!([])]);
        assert_eq!(environments(&desk), Vec::<PathBuf>::new());
    }
}

#[test]
fn runs_that_start_together_share_one_new_environment() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case(CASE);
    let run = || Ran::of(&mut with_own_cache(&desk, "run case.yaml --client deltalake@1.7.0"));
    std::thread::scope(|scope| {
        for started in [(); 3].map(|()| scope.spawn(run)) {
            started.join().unwrap().exits(0);
        }
    });
    let [environment] = &environments(&desk)[..] else { panic!("{:?}", environments(&desk)) };

    let witness = environment.join("witness");
    std::fs::write(&witness, "").unwrap();
    run().exits(0);
    assert!(witness.exists(), "a whole environment was made again");

    std::fs::remove_file(environment.join("lakequake-ready")).unwrap();
    run().exits(0);
    assert!(!witness.exists(), "an environment whose install was cut short was used");
}

#[test]
fn latest_is_reported_as_the_release_that_it_was() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case(CASE);
    // The index then ends at a known release.
    desk.write("constraints.txt", "deltalake<=1.7.0");
    let mut command = desk.command("run case.yaml --client deltalake@latest --out run");
    Ran::of(command.env("UV_CONSTRAINT", desk.path("constraints.txt"))).exits(0);
    assert_eq!(client_facts(&desk, "run")["packages"]["deltalake"], "1.7.0");
    assert_eq!(desk.result("run")["matrix"][0]["client"], "deltalake@1.7.0");
}

#[test]
fn pins_replace_and_add_packages() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case(CASE);
    let client = "deltalake@1.7.0,pyarrow==21.0.0,six>=1.16,<1.17";
    desk.run(&format!("run case.yaml --client '{client}' --out run")).exits(0);

    let facts = client_facts(&desk, "run");
    assert_eq!(facts["client"], client);
    assert_eq!([&facts["packages"]["pyarrow"], &facts["packages"]["six"]], ["21.0.0", "1.16.0"]);
}

#[test]
fn a_local_wheel_runs_as_it_is_now_and_sees_no_secret() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case(CASE);
    Ran::of(&mut with_own_cache(&desk, "run case.yaml --client deltalake@1.7.0")).exits(0);
    let python = environments(&desk)[0].join("bin/python");
    let wheel = "deltalake-1.7.0-py3-none-any.whl";

    for build in ["1.7.0+first", "1.7.0+second"] {
        let mut repack = Command::new(&python);
        repack.args(["-c", REPACK, wheel, build, "seen"]).current_dir(desk.path(""));
        Ran::of(&mut repack).exits(0);
        let arguments = format!("run case.yaml --client deltalake@{wheel} --out {build}");
        let mut command = with_own_cache(&desk, &arguments);
        Ran::of(command.env("AWS_SECRET_ACCESS_KEY", "only-for-the-harness")).exits(0);
        assert_eq!(client_facts(&desk, build)["version"], build);
    }
    let seen = desk.read("seen");
    assert!(seen.contains("AWS_REGION") && !seen.contains("only-for-the-harness"), "{seen}");
}

#[test]
fn a_setting_makes_a_workaround_work() {
    if !has_uv() {
        return;
    }
    let (desk, run) = (Desk::new(), "run lost-commit-reply --client deltalake@1.7.0");
    desk.run(run).exits(1).says("double_commit");
    desk.run(&format!("{run} --set no_resend=deltalake --out run")).exits(0);
    let settings = &desk.result("run")["matrix"][0]["settings"];
    assert_eq!(*settings, json!({"deltalake@1.7.0": {"max_retries": "0"}}));

    let desk = Desk::with_case(&format!("{CASE}\nsettings: {{deltalake: {{max_retry: 0}}}}"));
    desk.run("run case.yaml --client deltalake@1.7.0").exits(2).says("no setting `max_retry`");
}

#[test]
fn two_clients_write_one_table() {
    if !has_uv() {
        return;
    }
    let clients = "--client deltalake@1.7.0 --client pyiceberg@0.12.0";
    let desk = Desk::new();
    desk.run(&format!("run two-clients-one-table {clients} --out run")).exits(0);
    assert_eq!(each(&desk.result("run")["matrix"], "verdict"), ["pass", "pass"]);
}

#[test]
#[ignore = "it needs an old release; `.ci/long-runs` runs it"]
fn an_old_release_refuses_a_format_that_it_does_not_know() {
    if has_uv() {
        Desk::new()
            .run("run old-reader-meets-vectors --client iceberg-reference --out run")
            .exits(0);
    }
}

#[test]
fn a_finding_names_the_one_of_two_clients_that_caused_it() {
    if !has_uv() {
        return;
    }
    let delta = "append, inject: error_after";
    let iceberg = "{delete: {keys: 1 2}}, inject: deliver_twice";
    // The client under test, the one that meets the fault, and the other.
    let cases = [
        ("delta-rs", "deltalake@1.7.0", "delta-rs", delta, "double_commit"),
        ("deltalake@1.7.0", "delta-rs", "deltalake@1.7.0", delta, "double_commit"),
        ("iceberg-rust", "pyiceberg@0.12.0", "iceberg-rust", iceberg, "missing_file"),
        ("pyiceberg@0.12.0", "pyiceberg@0.12.0", "iceberg-rust", iceberg, "missing_file"),
    ];
    for (tested, struck, other, step, kind) in cases {
        let desk = Desk::with_case(&format!(
            "actors: {{struck: {{client: '{struck}'}}, other: {{client: '{other}'}}}}\n\
             script:\n\
             - {{actor: other, do: append}}\n\
             - {{actor: struck, do: {step}, at: commit}}\n\
             - {{actor: other, do: read}}"
        ));
        desk.run(&format!("run case.yaml --client {tested} --out run")).exits(1);
        let findings = &desk.result("run")["findings"];
        assert!(each(findings, "kind").contains(&json!(kind)), "{findings}");
        assert!(each(findings, "client").iter().all(|client| client == struck), "{findings}");
    }
}

#[track_caller]
fn tells_a_bug_from_its_fix(scenario: &str, failing: &str, passing: &str, kind: &str) {
    if !has_uv() {
        return;
    }
    let desk = Desk::new();
    desk.run(&format!("run {scenario} --client {failing} --client {passing} --out run")).exits(1);

    let result = desk.result("run");
    let mut cells = result["matrix"].as_array().unwrap().iter();
    assert!(cells.any(|cell| cell["client"] == passing && cell["verdict"] == "pass"), "{result}");
    let findings = &result["findings"];
    assert!(each(findings, "kind").contains(&json!(kind)), "{findings}");
    assert!(each(findings, "client").iter().all(|client| client == failing), "{findings}");
}

#[test]
fn a_stale_delete_fails_on_deltalake_1_6_6_and_not_on_1_7_0() {
    let scenario = "stale-delete-after-compaction";
    tells_a_bug_from_its_fix(scenario, "deltalake@1.6.6", "deltalake@1.7.0", "resurrected_rows");
}

#[test]
#[ignore = "it needs an old release; `.ci/long-runs` runs it"]
fn a_crash_within_a_checkpoint_fails_on_deltalake_0_16_0_and_not_on_0_16_1() {
    let scenario = "crash-before-checkpoint-pointer";
    tells_a_bug_from_its_fix(scenario, "deltalake@0.16.0", "deltalake@0.16.1", "no_recovery");
}

#[test]
#[ignore = "it needs an old release; `.ci/long-runs` runs it"]
fn a_resent_commit_fails_on_pyiceberg_0_12_0_and_not_on_0_11_1() {
    let scenario = "resent-commit-cleanup";
    tells_a_bug_from_its_fix(scenario, "pyiceberg@0.12.0", "pyiceberg@0.11.1", "missing_file");
}

#[test]
#[ignore = "it needs an old release; `.ci/long-runs` runs it"]
fn rows_that_a_vacuum_fails_to_erase_are_the_clients_fault() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case(
        "table: {partition_by: [part], parts: [dry goods], retention: 1s}\n\
         setup: [append]\nscript: [delete: {keys: 0..5}, age: 2h, vacuum, erasure: 0..5]",
    );
    desk.run("run case.yaml --client deltalake@1.6.3 --out run").exits(1);
    let finding = &desk.result("run")["findings"][0];
    assert_eq!([&finding["kind"], &finding["blame"]], ["unerased_rows", "client"]);
    desk.run("run case.yaml --client deltalake@1.7.0").exits(0);
}
