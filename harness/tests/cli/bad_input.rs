//! Bad input exits 2 and says what to change, before anything starts.

use crate::rig::{Desk, HEAD};

#[track_caller]
fn refused(desk: &Desk, arguments: &str, texts: &[&str]) {
    texts.iter().fold(desk.run(arguments).exits(2), |ran, text| ran.says(text));
    assert!(!desk.path("results").exists(), "`{arguments}` made a folder");
}

#[test]
fn a_mistake_in_a_scenario_is_named_with_its_line() {
    // Each follows the four lines of the head.
    let cases = [
        ("scirpt: [append]", 5, "nearest is `script`"),
        ("script:\n  - append\n  - apend", 7, "nearest is `append`"),
        ("script:\n  - append:\n      rowz: 3", 7, "nearest is `rows`"),
        ("script:\n  - append: {rows: -1}", 6, "`-1`"),
        ("script:\n  - append: {rows: 2.5}", 6, "`2.5`"),
        ("script:\n  - append: {rows: 99_000_000}", 6, "at most"),
        ("script:\n  - delete: {keys: 9..3}", 6, "names no keys"),
        ("script:\n  - delete:\n      keys: 1,000", 7, "ambiguous"),
        ("script:\n  - delete: {part: null}", 6, "`none`"),
        (
            "script:\n  - {actor: a, do: append, pause: commit}\n  - {resume: a, retry: blind}",
            7,
            "`retry` belongs",
        ),
        ("script:\n  - delete: {where: kye = 1}", 6, "nearest is `key`"),
        ("script:\n  - {do: {wait: 1s}, retry: blind}", 6, "takes no `retry`"),
        ("script:\n  - append: {rows: 0, malformed: true}", 6, "no row"),
        ("script:\n  - tag: {name: t, remove: true, at: {back: 1}}", 6, "no `at`"),
        ("script: append\ntable:\n  parts: []", 7, "`parts` is empty"),
        ("script: append\ntable:\n  partition_by: [day(key)]", 7, "cannot partition"),
        ("script: append\nsource: {records: 5}", 6, "reads the source"),
        ("script: append\nformats: []", 6, "`formats` is empty"),
        ("script:\n  - wait: 5", 6, "not a duration"),
        ("script:\n  - wait: 5M", 6, "ambiguous"),
        ("script:\n  - age: 1h", 6, "retention"),
        ("script:\n  - mark: before\n  - restore: {mark: befor}", 7, "nearest is `before`"),
        ("script:\n  - {actor: ann, do: append, pause: commit}\n  - resume: an", 7, "`ann`"),
        ("script:\n  - {do: append, inject: deny}", 6, "`inject` and `at`"),
        ("script: append\nfaults:\n  - {at: comit, inject: deny}", 7, "nearest is `commit`"),
        ("script: append\nfaults:\n  - {at: data, inject: kill_befor}", 7, "is `kill_before`"),
        ("script: append\nfaults:\n  - {at: data, inject: truncate_read}", 7, "cannot strike"),
        ("script: append\nfaults:\n  - {at: data, inject: deny, chance: 20}", 7, "`chance`"),
        ("script: append\nfaults:\n  - {at: data, inject: deny, actor: mian}", 7, "`main`"),
        ("script: append\nrequire: [comit_conflict]", 6, "nearest is `commit_conflict`"),
        ("script: append\nexpect: [lost_row]", 6, "nearest is `lost_rows`"),
        ("script: append\ntable:\n  partition_by: [prat]", 7, "nearest is `part`"),
        ("script: append\nscript: read", 6, "not valid YAML"),
        ("script: append\nScript: read", 6, "given twice"),
        ("params: {rows: 1}\nscript: [append: $row]", 6, "nearest is `rows`"),
        ("params: {a: $b, b: $a}\nscript: [append: $a]", 5, "refer to each other"),
        ("actors:\n  writer: {do: append, count: 0}", 6, "from 1 to"),
        ("actors:\n  writer: {do: append, every: 1s}", 5, "none would end"),
        ("actors:\n  writer: {do: append, client: delta}", 6, "nearest is `delta-rs`"),
        ("script:\n  - gate: {name: g, sql: select key from mian}", 6, "nearest is `main`"),
        ("script:\n  - gate: {name: g, sql: select kye from main}", 6, "kye"),
        ("script:\n  - gate: {name: g, sql: drop table main}", 6, "not supported"),
        ("script:\n  - gate: {name: g, sql: select 1; select 2}", 6, "exactly one query"),
        ("script:\n  - derive: {from: source, sql: select 1}", 6, "unknown table `source`"),
        ("script:\n  - derive: {from: main, sql: select part from input}", 6, "no `key`"),
        ("script:\n  - derive: {from: main, sql: select * from input}", 6, "`origin`"),
        ("script:\n  - {do: append, table: mian}", 6, "nearest is `main`"),
        ("script:\n  - erasure: random 5", 6, "a range or a list"),
        ("script:\n  - append\n  - restore_backup", 7, "needs a `backup`"),
        ("script: append\nsource:\n  late: 30", 7, "from 0 to 1"),
        ("script: append\nreport: [main.file]", 6, "nearest is `main.files`"),
        ("script: append\nreport: [cost]", 6, "under `rates`"),
        ("script: append\nrates:\n  per_gib_read: -1", 7, "zero or more"),
        ("script: append\nthresholds:\n  requests: {below: few}", 7, "number or figure"),
        ("script: append\nthresholds:\n  requests: {}", 7, "`at_most`"),
        ("script: append\nsetup: *nowhere", 6, "not valid YAML"),
        ("script:\n\t- append", 6, "not valid YAML"),
        ("script: [append", 5, "not valid YAML"),
    ];
    for (body, line, hint) in cases {
        refused(&Desk::with_case(body), "run case.yaml", &[&format!("case.yaml:{line}: "), hint]);
    }
}

#[test]
fn a_scenario_cannot_make_a_client_load_code_or_leave_the_gateway() {
    let cases = [
        ("py-io-impl", "load other code"),
        ("write.py-location-provider.impl", "load other code"),
        ("s3.retry-strategy-impl", "load other code"),
        ("delta.logStore.class", "load other code"),
        ("write.data.path", "around the gateway"),
        ("s3.proxy-uri", "around the gateway"),
        ("s3.resolve-region", "around the gateway"),
        ("AWS_ENDPOINT_URL", "around the gateway"),
    ];
    let places = [
        "script: append\ntable:\n  properties:\n    KEY: x",
        "script: append\nsettings:\n  pyiceberg:\n    KEY: x",
        "script:\n  - append\n  - set_properties:\n      KEY: x",
    ];
    for (key, hint) in cases {
        for place in places {
            let desk = Desk::with_case(&place.replace("KEY", key));
            refused(&desk, "validate case.yaml", &["case.yaml:8: ", key, hint]);
        }
    }
    let desk = Desk::with_case(&places[0].replace("KEY", "s3.region"));
    refused(&desk, "validate case.yaml", &["case.yaml:8: ", "storage"]);
    for client in ["'exec:true'", "'deltalake@1.7.0,six'"] {
        let desk = Desk::with_case(&format!("actors: {{a: {{do: append, client: {client}}}}}"));
        refused(&desk, "validate case.yaml", &["case.yaml:", "give it with --client"]);
    }
    for harmless in ["write.object-storage.partitioned-paths", "write.metadata.metrics.column.url"]
    {
        Desk::with_case(&places[0].replace("KEY", harmless)).run("validate case.yaml").exits(0);
    }
}

#[test]
fn a_file_that_is_no_scenario_is_refused() {
    let newer = format!("{HEAD}script: append").replace("version: 1", "version: 2");
    let cases: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (b"- a\n- list", "expected a map"),
        (b"PAR1\x15\x00\xff\xfe\x00", "not valid YAML"),
        (&[b'['; 100_000], "not valid YAML"),
        (&vec![b'#'; 2 << 20], "1 MiB"),
        (newer.as_bytes(), "version 1"),
    ];
    let desk = Desk::new();
    for (bytes, hint) in cases {
        desk.write("case.yaml", bytes);
        refused(&desk, "validate case.yaml", &["case.yaml:1: ", hint]);
    }
}

#[test]
fn a_mistake_on_the_command_line_is_named() {
    let cases = [
        ("run smok", "nearest is `smoke`"),
        ("run smoke --client delta", "nearest is `delta-rs`"),
        ("run smoke --client delta-rs+false-ak", "nearest is `false-ack`"),
        ("run smoke --client deltalake", "needs a release"),
        ("run smoke --client deltalake@0.15.3", "from 0.16 on"),
        ("run smoke --client pyiceberg@newest", "not a version"),
        ("run smoke --client pyiceberg@absent.whl", "no wheel at"),
        ("run smoke --client pyiceberg@0.12.0,--no-deps", "no requirement"),
        ("doctor --client exec:", "needs a command"),
        ("run smoke --store mino", "nearest is `minio`"),
        ("run smoke --format-version iceburg=2", "nearest is `iceberg`"),
        ("run smoke --format-version iceberg=9", "versions 1 to"),
        ("run smoke --seed 9007199254740992", "--seed"),
        ("run smoke --jobs 0", "--jobs"),
        ("run smoke --skip-oracle row", "nearest is `rows`"),
        ("run crash-before-commit --set writer=2", "nearest is `writers`"),
        ("run crash-before-commit --set writers=many", "`many`"),
        ("run stream-restarts --set mechanism=rowid", "nearest is `row_id`"),
        ("run .", "holds no .yaml"),
        ("check nowhere", "is no run"),
    ];
    let desk = Desk::new();
    for (arguments, hint) in cases {
        refused(&desk, arguments, &[hint]);
    }
}

#[test]
fn a_setting_that_the_client_does_not_know_is_named_with_its_line() {
    let settings = "settings:\n  delta-rs:\n    max_retries: 1\n    retry_timout: 1s";
    let desk = Desk::with_case(&format!("script: append\n{settings}"));
    desk.run("run case.yaml --client delta-rs --out run")
        .exits(2)
        .says("case.yaml:9: ")
        .says("retry_timout");
    assert_eq!(desk.path("run").read_dir().unwrap().count(), 0);
}

#[test]
fn a_choice_is_set_in_the_scenarios_that_have_it() {
    let (desk, both) = (Desk::new(), "validate crashed-table-change column-changes");
    let listed = desk.run(&format!("{both} --set change=rename")).exits(0);
    let listed = listed.says("column-changes[change=rename]").says("change=tag");
    assert!(!listed.stdout.contains("change=drop"), "{}", listed.stdout);
    refused(&desk, &format!("{both} --set change=renme"), &["nearest is `rename`"]);
}
