//! Input past a stated limit is refused before it can take much memory or time.

use std::fs::File;

use crate::rig::Desk;

/// 1 GiB of data, and a minute of the processor. Each input here would need far more of one.
const CAP: &str = "-d 1048576 -t 60";

/// Twelve levels, each of which repeats the one before it ten times.
fn tower(level: impl Fn(usize, String) -> String, mention: &str) -> String {
    let repeats = |below: usize| vec![format!("{mention}v{below}"); 10].join(", ");
    (1..=12).map(|at| level(at, repeats(at - 1))).collect()
}

#[test]
fn a_scenario_past_a_limit_is_refused() {
    let aliases = tower(|at, items| format!("  v{at}: &v{at} [{items}]\n"), "*");
    let parameters = tower(|at, items| format!("  v{at}: [{items}]\n"), "$");
    let choices: String =
        (0..12).map(|at| format!("  v{at}: [0, 1, 2, 3, 4, 5, 6, 7]\n")).collect();
    let tables: String = (0..17).map(|at| format!("  t{at}: {{}}\n")).collect();
    let cases = [
        (format!("params:\n  v0: &v0 append\n{aliases}script: *v12"), "200,000 values"),
        (format!("params:\n  v0: append\n{parameters}script: $v12"), "16 MiB"),
        (format!("script: {}append{}", "[".repeat(40), "]".repeat(40)), "32 levels"),
        (format!("for_each:\n{choices}script: append"), "1000"),
        (format!("tables:\n{tables}script: append"), "16"),
        ("actors: {writer: {do: append, count: 4_000_000_000}}".to_owned(), "256"),
        ("script: [append: {keys: 0..900_000_000}]".to_owned(), "at most"),
        ("table: {payload_bytes: 1_000_000}\nscript: [append: 1_000_000]".to_owned(), "at most"),
        ("source: {records: 4_000_000_000}\nscript: append".to_owned(), "1000000"),
        ("trials: 4_000_000_000\nscript: append".to_owned(), "100000"),
    ];
    for (body, limit) in cases {
        Desk::with_case(&body)
            .run_within(CAP, "run case.yaml")
            .exits(2)
            .says("case.yaml:")
            .says(limit);
    }
}

#[test]
fn many_actors_need_no_raised_limit_on_open_files() {
    Desk::with_case("setup: [append]\nactors: {reader: {do: read, count: 32}}")
        .run_within("-S -n 100", "run case.yaml --client iceberg-reference")
        .exits(0);
}

/// A file of 8 GiB that takes no room.
fn hollow(desk: &Desk, name: &str) {
    desk.write(name, "");
    File::create(desk.path(name)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn a_file_past_a_limit_is_not_read() {
    let desk = Desk::new();
    hollow(&desk, "case.yaml");
    desk.run_within(CAP, "run case.yaml").exits(2).says("1 MiB");

    hollow(&desk, "delta/_delta_log/00000000000000000000.json");
    hollow(&desk, "iceberg/metadata/v1.metadata.json");
    for table in ["delta", "iceberg"] {
        desk.run_within(CAP, &format!("audit {table}")).exits(3).says("metadata of 2 GiB or more");
    }
}

#[test]
fn a_drivers_line_that_never_ends_is_an_error() {
    let desk = Desk::with_case("script: append");
    desk.run_within(CAP, "run case.yaml --client 'exec:cat /dev/zero'").exits(4).says("16 MiB");
}

#[test]
fn the_most_trials_of_the_most_combinations_take_no_memory_and_keep_to_the_budget() {
    let numbers = Vec::from_iter(1..=1000);
    let desk = Desk::with_case(&format!(
        "trials: 100_000\nfor_each: {{n: {numbers:?}}}\nscript: [append: $n]"
    ));
    desk.run_within("-d 2000000", "run case.yaml --budget 1s --shard 2/3 --seed 1 --out run")
        .exits(3);
    let result = desk.result("run");
    let left =
        result["left_out"].as_array().unwrap().iter().map(|it| it["parts"].as_u64().unwrap());
    assert!((33_333_000..=33_333_333).contains(&left.sum::<u64>()));
}
