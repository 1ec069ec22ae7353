//! What `validate` says of a scenario's mistakes, and of what a client cannot run.

use crate::rig::Desk;

#[test]
fn all_mistakes_come_at_once_and_nothing_that_only_follows_from_one() {
    let body = "table: {colums: {price: double}, features: [chang_feed]}
script:
  - merge
  - {actor: a, do: optimize, pause: {before: comit}}
  - append: {rows: many, prt: p0}
  - read: {where: price < 9}
  - resume: a
  - optimize
  - restore: {mark: nowhere}";
    let desk = Desk::with_case(body);
    desk.write("other.yaml", "version: 1\nname: other\nscript: [select]");
    let ran = desk.run("validate case.yaml other.yaml").exits(2);
    let expected = [
        ("case.yaml:5:", "unknown feature `chang_feed`; the nearest is `change_feed`"),
        ("case.yaml:5:", "the nearest is `columns`"),
        ("case.yaml:7:", "`merge`; the nearest is `upsert` (of create, load, append"),
        ("case.yaml:8:", "`comit`; the nearest is `commit`"),
        ("case.yaml:8:", "`optimize`; the nearest is `compact`"),
        ("case.yaml:9:", "found `many`"),
        ("case.yaml:9:", "`prt`; the nearest is `part`"),
        ("case.yaml:12:", "`optimize`; the nearest is `compact`"),
        ("case.yaml:13:", "unknown mark `nowhere`"),
        ("other.yaml:1:", "`claim` is missing"),
        ("other.yaml:3:", "`select`; the nearest is `read`"),
    ];
    assert_eq!(ran.stderr.lines().count(), expected.len(), "{}", ran.stderr);
    for (line, (place, words)) in ran.stderr.lines().zip(expected) {
        assert!(
            line.starts_with(&format!("error: {place}")) && line.contains(words),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_client_is_told_what_it_cannot_run_in_the_scenarios_words() {
    let body = "setup: [append]\nscript: [tag: t, append: {branch: b}, {do: rewrite_manifests, optional: true}]";
    let desk = Desk::with_case(body);
    let ran = desk.run("validate case.yaml --client delta-rs --client iceberg-reference").exits(3);
    let lacks = Vec::from_iter(ran.stdout.lines().skip(1).map(str::trim));
    assert_eq!(
        lacks,
        [
            "unsupported by delta-rs: it has no `tag`, in step 1 of `script`",
            "unsupported by delta-rs: it cannot `append` with `branch`, in step 2 of `script`",
        ]
    );
    desk.run("validate case.yaml --client iceberg-reference").exits(0);
}

#[test]
fn a_crashed_drivers_message_ends_with_its_exception() {
    let desk = Desk::with_case("script: [append]");
    let crash = r#"for n in {1..60}; do echo "  File driver.py, line $n, in perform" >&2; done; echo "KeyError: 'endpoint'" >&2; exit 1"#;
    let client = desk.relay("iceberg-reference", crash, "");
    let ran = desk.run(&format!("run case.yaml {client}")).exits(4);
    assert!(ran.stdout.trim_end().ends_with("KeyError: 'endpoint'."), "{}", ran.stdout);
}
