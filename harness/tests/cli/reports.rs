//! `report.html`, `junit.xml` and the reports in Markdown.

use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{Desk, Ran, has_program};

const MARKUP: &str = "<img src=x onerror=alert(1)></td>]]>|[a](http://b.invalid)";

/// Opens the run's page with no network, and returns what Chromium prints.
fn browse(desk: &Desk, option: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args(shlex::split(option).unwrap()).current_dir(desk.path(""));
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-sync"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.args([
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium.args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    chromium.arg(format!("--user-data-dir={}", desk.path("profile").display()));
    Ran::of(chromium.arg(desk.path("run/report.html"))).exits(0).stdout
}

/// A failed run with markup in its scenario's name and claim, and in its client's error.
fn desk_with_markup() -> Desk {
    let desk = Desk::new();
    let script = "setup: [append]\nscript: [{do: append, at: commit, inject: error_after}]";
    desk.write(
        "case.yaml",
        format!("version: 1\nname: '{MARKUP}'\nclaim: '```{MARKUP}'\n{script}"),
    );
    let error = format!(r#"\"error\":\"\\u001b[31m\\uffff{MARKUP} "#);
    let after = format!(r#"mine="{error}"; reply=${{reply/\"error\":\"/"$mine"}}"#);
    let client = desk.relay("iceberg-reference refusal-after-commit", "", &after);
    desk.run(&format!("run case.yaml {client} --out run")).exits(1);
    assert!(desk.result("run")["findings"][0]["summary"].as_str().unwrap().contains(MARKUP));
    desk
}

#[test]
fn markup_stays_text_in_markdown_and_xml() {
    if !has_program("python3") {
        return;
    }
    let desk = desk_with_markup();
    let report = desk.read("run/findings/1/report.md");
    let [before, scenario, after] = report.split("````").collect::<Vec<_>>()[..] else { panic!() };
    for page in [before, after, &desk.read("run/summary.md")] {
        assert!(!page.contains(['<', '\x1b']) && !page.contains("[a]("), "{page}");
    }
    assert!(before.contains("&lt;img") && after.contains("lakequake run scenario.yaml --client"));
    desk.write("copied.yaml", scenario.strip_prefix("yaml").unwrap());
    desk.run("run copied.yaml --client iceberg-reference+refusal-after-commit").exits(1);

    let parse = "import json, xml.etree.ElementTree as tree
case = tree.parse('run/junit.xml').find('testsuite/testcase')
print(json.dumps([case.get('name'), case.find('failure').get('message')]))";
    let parsed = Ran::of(Command::new("python3").args(["-c", parse]).current_dir(desk.path("")));
    let parsed: Value = serde_json::from_str(&parsed.exits(0).stdout).unwrap();
    assert_eq!(parsed, json!([MARKUP, "false_failure"]));
}

#[test]
fn a_browser_shows_the_verdict_first_and_markup_as_text() {
    if !has_program("chromium") {
        return;
    }
    let desk = desk_with_markup();
    let page = browse(&desk, "--dump-dom");
    assert!(page.contains("&lt;img src=x") && !page.contains("<img") && !page.contains("<script"));
    let parts = [
        "<h1>FAIL</h1>",
        "class=\"timeline\"",
        "lakequake replay",
        "id=\"matrix\"",
        "id=\"plots\"",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    for label in [">append: refused<", ">error_after<", ">commit 200, told 500<", ">v2<"] {
        assert!(page.contains(label), "{label}");
    }

    browse(&desk, "--screenshot=light.png");
    browse(&desk, "--screenshot=dark.png --blink-settings=preferredColorScheme=0");
    browse(&desk, "--print-to-pdf=page.pdf");
    let bytes = |name| std::fs::read(desk.path(name)).unwrap();
    assert!(bytes("light.png") != bytes("dark.png") && bytes("page.pdf").starts_with(b"%PDF"));
}

#[test]
fn the_page_of_a_long_history_stays_small() {
    let desk = Desk::new();
    desk.run("run lost-commit-reply --client delta-rs --out run").exits(1);
    let attempt = &desk.result("run")["findings"][0]["evidence"]["attempts"][0];
    let history = desk.read("run/trials/000001/history.jsonl");
    let is_its_request = |line: &&str| {
        serde_json::from_str::<Value>(line).unwrap()["event"]["request"]["attempt"] == *attempt
    };
    let line = history.split_inclusive('\n').find(is_its_request).unwrap();
    desk.write("run/trials/000001/history.jsonl", history.replacen(line, &line.repeat(100_000), 1));
    desk.run("check run --out long").exits(1);
    let page = desk.read("long/report.html");
    assert!(page.contains("Only the events nearest") && page.len() < 100_000, "{}", page.len());
}

#[test]
fn junit_is_green_only_if_the_run_is() {
    let desk = Desk::with_case("script: [append]\nrequire: [compaction_committed]");
    let counts = |arguments: &str, out: &str| {
        desk.run(&format!("run {arguments} --out {out}"));
        let xml = desk.read(&format!("{out}/junit.xml"));
        ["<testcase", "<failure", "<error", "<skipped"].map(|tag| xml.matches(tag).count())
    };
    assert_eq!(counts("lost-commit-reply --client iceberg-reference", "pass"), [1, 0, 0, 0]);
    assert_eq!(counts("case.yaml", "inconclusive"), [1, 0, 1, 0]);
    assert_eq!(counts("conformance/delete --client iceberg-rust", "unsupported"), [2, 0, 1, 1]);
}
