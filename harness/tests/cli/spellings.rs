//! A scenario means the same however it is saved, and the copy in a run's folder means that too.

use std::path::{Path, PathBuf};

use crate::rig::{Desk, HEAD};

const PLAIN: &str = r#"version: 1
name: case
claim: "Crème brûlée."
clients: [iceberg-reference]
seed: 10000
setup: [checkpoint]
script:
  - {append: {rows: 3}}
  - {append: {rows: 3}}
  - remove_orphans
deadline: "1m 30s"
"#;

/// Runs a file or folder, and returns the scenario that its one trial stored. Each scenario here
/// needs something that its client lacks, which ends the trial at once.
#[track_caller]
fn stored(name: &str, argument: &str, bytes: impl AsRef<[u8]>) -> String {
    let desk = Desk::new();
    desk.write(name, bytes);
    desk.run(&format!("run {argument} --out run")).exits(3);
    assert_eq!(desk.result("run")["matrix"][0]["verdict"], "unsupported");
    desk.read("run/trials/000001/scenario.yaml")
}

fn stored_case(bytes: impl AsRef<[u8]>) -> String {
    stored("case.yaml", "case.yaml", bytes)
}

#[test]
fn encodings_and_file_names_change_nothing() {
    let windows = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    let forms: [Vec<u8>; 4] =
        [PLAIN.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in forms {
        assert_eq!(stored_case(bytes), PLAIN);
    }
    assert_eq!(stored("mes scénarios/Case.YML", "'mes scénarios'", PLAIN), PLAIN);
}

#[test]
fn what_a_paste_brings_along_is_named() {
    let desk = Desk::new();
    for (text, cause) in [
        (format!("```yaml\n{PLAIN}```\n"), "Markdown fence"),
        (PLAIN.replace("version: 1", "version:\u{a0}1"), "no-break space"),
    ] {
        desk.write("case.yaml", text);
        desk.run("validate case.yaml").exits(2).says(cause);
    }
}

#[test]
fn spellings_and_shorthands_change_nothing() {
    let appends = "  - {append: {rows: 3}}\n  - {append: {rows: 3}}\n";
    let changes = [
        ("10000", "10_000"),
        ("\"1m 30s\"", "90S"),
        ("setup: [checkpoint]", "Setup: CHECKPOINT # a comment"),
        ("[iceberg-reference]", "Iceberg_Reference"),
        ("remove_orphans", "do: Remove-Orphans"),
        ("version: 1", "---\nversion: '1'\nparams: {unused: 1}"),
        (appends, "  - append: 3\n  - do:\n      append:\n        rows: 3\n"),
        (appends, "  - append: &three {rows: 3}\n  - append: {<<: *three}\n"),
        (appends, "  - &step {append: 3}\n  - *step\n"),
        ("seed: 10000", "params: {ten: 10000, all: $ten}\nseed: $all"),
    ];
    for (from, to) in changes {
        let text = PLAIN.replace(from, to);
        assert_ne!(text, PLAIN);
        assert_eq!(stored_case(&text), PLAIN, "from:\n{text}");
    }
}

#[test]
fn every_key_of_the_grammar_is_stored_as_it_was_given() {
    let text = include_str!("every-key.yaml");
    assert_eq!(stored_case(text), text);

    // A dynamic overwrite and a change of partitioning cannot share a scenario.
    let evolve = r#"{evolve_partitioning: ["bucket(4, key)", "truncate(2, part)", "day(seen)"]}"#;
    let text = text.replace(", dynamic: true", "").replace("rewrite_manifests", evolve);
    assert_eq!(stored_case(&text), text);

    // Nor can `table` and `tables`, or a backup and a running actor.
    let text = include_str!("every-key-of-pipelines.yaml");
    assert_eq!(stored_case(text), text);
    let start = text.find("source: {").unwrap();
    let source = text[start..].lines().next().unwrap();
    let text = text.replace(source, "source: {}");
    assert_eq!(stored_case(&text), text);
}

#[test]
fn a_text_stays_the_text_that_was_written() {
    let cases = [
        ("'false'", "false"),
        ("'null'", r#""null""#),
        ("007", r#""007""#),
        ("1.10", r#""1.10""#),
        ("1e3", r#""1e3""#),
        ("True", r#""True""#),
        ("'a: [b], #c'", r#""a: [b], #c""#),
        ("$$5 and $$x", r#""$$5 and $$x""#),
        (r#""a\nb\u007f\u0085c""#, r#""a\nb\u007f\u0085c""#),
    ];
    let head = format!("{HEAD}seed: 1\nsetup: [checkpoint]\nscript:\n");
    let text = |parts: [&str; 9]| {
        let steps = parts.map(|part| format!("  - {{append: {{part: {part}}}}}\n"));
        head.replace("It holds.", r#""It holds.""#) + &steps.concat()
    };
    let (given, expected) = (text(cases.map(|case| case.0)), text(cases.map(|case| case.1)));
    assert_eq!(stored_case(given), expected);
    assert_eq!(stored_case(&expected), expected);
}

#[test]
fn for_each_gives_every_combination_and_set_picks_one() {
    let desk =
        Desk::with_case("for_each: {n: [1, 2], op: [append, upsert]}\nscript: [$op: {rows: $n}]");
    let names = |arguments| {
        let listed = desk.run(arguments).exits(0).stdout;
        listed.lines().map(|line| line.split(": ").nth(1).unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("validate case.yaml").len(), 4);
    assert_eq!(
        names("validate case.yaml --set n=5"),
        ["case[n=5,op=append]", "case[n=5,op=upsert]"]
    );
}

#[test]
fn a_choice_is_labelled_by_its_name_or_by_its_filled_in_value() {
    let desk = Desk::with_case(
        "params: {n: 3}
for_each: {first: [append: $n], second: {few: {append: 1}, look: read}}
script: [$first, $second]",
    );
    let ran = desk.run("validate case.yaml").exits(0);
    ran.says("case[first=append:3,second=few]").says("case[first=append:3,second=look]");
    desk.run("run case.yaml --set second=few --set n=4 --out run").exits(0);
    let script = "script:\n  - {append: {rows: 4}}\n  - {append: {rows: 1}}\n";
    assert!(desk.read("run/trials/000001/scenario.yaml").ends_with(script));
}

fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { yaml_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|ending| ending == "yaml")).collect()
}

#[test]
fn every_shipped_scenario_is_valid_and_named_after_its_file() {
    let desk = Desk::new();
    let files = yaml_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios"));
    assert!(!files.is_empty());
    for file in files {
        let stem = file.file_stem().unwrap().to_str().unwrap();
        let listed = desk.run(&format!("validate {stem}")).exits(0).stdout;
        let is_named = |line: &str| line.split([' ', ':', '[']).nth(2) == Some(stem);
        assert!(listed.lines().any(is_named), "{}: {listed}", file.display());
    }
}
