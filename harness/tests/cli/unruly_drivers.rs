//! A driver that misbehaves gives an error that says how. Only within a call is it the client.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, NullArray, RecordBatch, StringArray};
use arrow::ipc::writer::StreamWriter;
use serde_json::json;

use crate::rig::{Desk, Ran, each, has_minio};

const CASE: &str = "setup: append\nscript: [delete, read, history]";

#[track_caller]
fn is_an_error(desk: &Desk, client: &str, hint: &str) {
    let ran = desk.run(&format!("run case.yaml {client} --out run")).exits(4).says(hint);
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    let result = desk.result("run");
    assert_eq!(result["verdict"], "error");
    assert_eq!(result["findings"], json!([]));
}

/// Runs `mischief` once the real driver has answered a request that holds `trigger`.
fn after(desk: &Desk, trigger: &str, mischief: &str) -> &'static str {
    desk.relay(
        "iceberg-reference",
        "",
        &format!("if [[ $request == *'\"{trigger}\"'* ]]; then {mischief}; fi"),
    )
}

#[test]
fn a_relay_that_changes_nothing_passes() {
    let desk = Desk::with_case(CASE);
    desk.run(&format!("run case.yaml {}", after(&desk, "delete", ":"))).exits(0);
}

#[test]
fn the_command_that_reruns_a_finding_names_its_driver() {
    let desk = Desk::with_case("script: [append, append, read]");
    let client = desk.relay("iceberg-reference partial-read", "", "");
    let ran = desk.run(&format!("run case.yaml {client}")).exits(1);
    let rerun = ran.stdout.lines().find_map(|line| line.split_once("Rerun:     lakequake "));
    desk.run(rerun.unwrap().1).exits(1).says("wrong_read on exec:bash relay.sh");
}

#[test]
fn noise_and_nonsense_are_errors() {
    // The delete has committed by then, so a harness that guessed its outcome would find fault.
    let cases = [
        ("hello", "echo Welcome", "\"Welcome\", which is no reply"),
        ("hello", r#"reply=${reply/'"protocol":1'/'"protocol":2'}"#, "speaks protocol 2"),
        ("hello", r#"reply='{"type":"ready"}'"#, "did not answer `hello`"),
        ("hello", "echo no such module >&2; exit 3", "no such module"),
        ("connect", r#"reply='{"type":"rejected","error":"no way"}'"#, "no way"),
        ("delete", "echo INFO committed", "logs belong on standard error"),
        ("delete", r"printf '\xff\xfe\n'", "cannot read the driver's output"),
        ("delete", "head -c 17000000 /dev/zero", "longer than the limit"),
        ("delete", r#"reply=${reply/'"ok"'/'"fine"'}"#, "unknown variant `fine`"),
        ("delete", r#"reply=${reply/'"id":'/'"id":9'}"#, "and that id"),
        ("delete", r#"printf '%s\n' "$reply""#, "and that id"),
        ("delete", r#"reply=${reply/'"ok"'/'"broken","error":"my bug"'}"#, "failed: my bug"),
        ("history", "reply=${reply/versions/releases}", "no `versions`"),
    ];
    for (trigger, mischief, hint) in cases {
        let desk = Desk::with_case(CASE);
        is_an_error(&desk, after(&desk, trigger, mischief), hint);
    }
    is_an_error(&Desk::with_case(CASE), "--client exec:./absent", "cannot start ./absent");
}

#[test]
fn a_death_or_a_hang_within_a_call_is_a_finding_that_a_baseline_can_hold() {
    for (mischief, hint) in [
        ("echo last words >&2; exit 7", "last words"),
        ("sleep 600 >/dev/null & exit 7", "exit status: 7"),
        ("kill -KILL $$", "SIGKILL"),
        ("sleep 600", "did not answer within 5s"),
    ] {
        let desk = Desk::with_case(&format!("{CASE}\ndeadline: 5s"));
        let client = after(&desk, "delete", mischief);
        desk.run(&format!("run case.yaml {client} --out run")).exits(1).says(hint);
        assert_eq!(each(&desk.result("run")["findings"], "kind"), ["unprovoked_failure"]);
        desk.run("check run --baseline run --out again").says("in the baseline");
    }
}

fn stream(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// The stream with the first 64-bit number `old` in its metadata changed.
fn with_number(stream: &[u8], old: i64, new: i64) -> Vec<u8> {
    let at = stream.windows(8).position(|number| number == old.to_le_bytes()).unwrap();
    [&stream[..at], &new.to_le_bytes(), &stream[at + 8..]].concat()
}

#[test]
fn malformed_rows_are_an_error() {
    let keys = || -> (_, ArrayRef) { ("key", Arc::new(Int64Array::new_null(1000))) };
    let one_column = stream([keys()]);
    // The body is 128 bytes of validity and 8,000 of keys.
    let (values_bytes, body_bytes) = (8000, 8128);
    let nulls = |name| -> (_, ArrayRef) { (name, Arc::new(NullArray::new(1234))) };
    let mut endless = stream(["key", "part", "origin", "ordinal", "payload", "trail"].map(nulls));
    while endless.windows(8).any(|number| number == 1234_i64.to_le_bytes()) {
        endless = with_number(&endless, 1234, 1 << 50);
    }
    let no_trail = stream([
        keys(),
        ("origin", Arc::new(Int32Array::from_value(1, 1000))),
        ("ordinal", Arc::new(Int32Array::from_value(1, 1000))),
        ("part", Arc::new(StringArray::new_null(1000))),
    ]);
    let cases = [
        (Vec::new(), "end-of-stream"),
        (b"key,part\n1,p0\n".to_vec(), "end-of-stream"),
        (one_column[..one_column.len() - 8].to_vec(), "end-of-stream"),
        (with_number(&one_column, values_bytes, 1 << 30), "no valid Arrow"),
        (with_number(&one_column, body_bytes, 1 << 50), "no valid Arrow"),
        (endless, "bytes claim"),
        (no_trail, "no column `trail`"),
    ];
    let output = r#"output=${request#*'"output":"'}; output=${output%%'"'*}"#;
    for (bytes, hint) in cases {
        let desk = Desk::with_case(CASE);
        desk.write("rows", bytes);
        is_an_error(&desk, after(&desk, "read", &format!(r#"{output}; cp rows "$output""#)), hint);
    }
    let desk = Desk::with_case(CASE);
    let client = after(&desk, "read", &format!(r#"{output}; rm "$output""#));
    is_an_error(&desk, client, "wrote no output file");
}

#[test]
fn no_secret_reaches_a_driver() {
    const SECRET: &str = "only-for-the-harness";
    let desk = Desk::with_case(CASE);
    let client =
        desk.relay("iceberg-reference", r#"{ env; printf '%s\n' "$request"; } >>seen"#, "");
    let store = if has_minio() { "minio" } else { "embedded" };
    let mut command = desk.command(&format!("run case.yaml {client} --store {store} --out run"));
    let names = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "ANY_TOKEN"];
    Ran::of(command.envs(names.map(|name| (name, SECRET))).env("HOME", desk.path(SECRET))).exits(0);

    let seen = desk.read("seen");
    assert!(seen.contains("AWS_EC2_METADATA_DISABLED=true"), "{seen}");
    assert!(!seen.contains(SECRET) && !desk.read("run/result.json").contains(SECRET), "{seen}");
    let connections = seen.matches(r#""type":"connect""#).count();
    assert!(connections > 0);
    assert_eq!(seen.matches(r#""secret_key":"lakequake-throwaway""#).count(), connections);
}
