//! Two releases of one client in one run.

use crate::rig::{Desk, each, has_uv};

#[test]
#[ignore = "it takes two whole budgets; `.ci/long-runs` runs it"]
fn a_certificate_of_two_releases_names_the_regression_and_its_fix() {
    if !has_uv() {
        return;
    }
    let desk = Desk::new();
    for (releases, list) in [(["1.6.6", "1.6.3"], "regressions"), (["1.6.6", "1.7.0"], "fixes")] {
        let clients = releases.map(|it| format!("--client deltalake@{it}")).join(" ");
        desk.run(&format!(
            "certify {clients} --operation append,delete,compact --budget 3m --out {list}"
        ))
        .exits(1)
        .says("Upgrade:  The upgrade from");
        let result = desk.result(list);
        let known = |list: &str| {
            let (ids, findings) = (
                result["upgrades"][0][list].as_array().unwrap(),
                result["findings"].as_array().unwrap(),
            );
            let listed = findings.iter().filter(|it| ids.contains(&it["id"]));
            Vec::from_iter(listed.filter_map(|it| it["known"]["scenario"].as_str()))
        };
        assert!(known(list).contains(&"stale-delete-after-compaction"), "{:#}", result["upgrades"]);
        assert!(known("both").contains(&"lost-commit-reply"), "{:#}", result["upgrades"]);
    }
}

#[test]
fn a_finding_has_the_librarys_words_its_known_fault_and_its_tables_metadata() {
    let desk = Desk::new();
    let ran = desk.run("run lost-reply-then-compaction --client delta-rs --out run").exits(1);
    ran.says(
        "Rows are doubled: write() with SaveMode::Append when the reply to its commit is lost",
    )
    .says("It looks like `lost-commit-reply`")
    .says("Workaround: Set the storage option `max_retries` to 0")
    .says("Also:      2. double_commit");
    assert_eq!(each(&desk.result("run")["findings"], "group"), [1, 1]);
    let entry = "findings/1/tables/main/_delta_log/00000000000000000001.json";
    assert!(desk.read(&format!("run/{entry}")).contains("\"add\""));
    desk.run("check run --out again").exits(1);
    assert_eq!(desk.read(&format!("again/{entry}")), desk.read(&format!("run/{entry}")));

    desk.run("run lost-commit-reply --client iceberg-reference+refusal-after-commit --out ours")
        .exits(1);
    assert!(desk.result("ours")["findings"][0]["known"].is_null());
    assert!(
        desk.read("ours/findings/1/tables/main/metadata/current.metadata.json")
            .contains("snapshots")
    );
}

#[test]
fn a_certificate_can_be_limited_to_some_operations() {
    let desk = Desk::new();
    let certify = "certify --client iceberg-reference --operation append";
    desk.run(&format!("{certify} --require erasure")).exits(2).says("further operations");
    desk.run(&format!("{certify} --budget 3s --out run")).says("Any operation but append, read.");
    let result = desk.result("run");
    let scenarios =
        [each(&result["matrix"], "scenario"), each(&result["left_out"], "scenario")].concat();
    assert!(scenarios.contains(&"lost-commit-reply".into()), "{scenarios:?}");
    assert!(!scenarios.contains(&"stale-delete-after-compaction".into()));
    assert!(!each(&result["scorecard"]["capabilities"], "name").contains(&"erasure".into()));
}
