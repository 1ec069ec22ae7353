//! Fuzz targets: each takes any bytes, and must neither panic nor hang.

mod requests;
mod table;

use std::collections::BTreeSet;

use lakequake_history::protocol::{FromDriver, ToDriver};
use lakequake_record::{Assessor, archive};
use lakequake_scenario::{Loader, load, to_yaml};
use lakequake_trial::{read_changes, read_rows};

pub use crate::requests::requests;
pub use crate::table::table;

/// Stands between the parts of an input. Unlike a length, it stays true when a part is changed.
const CUT: &[u8] = b"\n--8<--\n";

fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(input, CUT).chain([input.len()]);
    ends.scan(0, |start, end| Some(&input[std::mem::replace(start, end + CUT.len())..end]))
}

/// What stands before the first `mark`, and what after it.
fn split<'a>(part: &'a [u8], mark: &[u8]) -> (&'a [u8], &'a [u8]) {
    let found = memchr::memmem::find(part, mark);
    found.map_or((part, &[]), |at| (&part[..at], &part[at + mark.len()..]))
}

/// A scenario file. One that is valid must also be written as a reproducer, and read back.
pub fn scenario(input: &[u8]) {
    let loaded = load(input, &mut Loader::default());
    for valid in loaded.iter().flatten().take(3) {
        let text = to_yaml(valid).expect("a scenario can be written");
        let again = load(text.as_bytes(), &mut Loader::default());
        assert!(again.is_ok(), "{:?} in\n{text}", again.err());
    }
}

/// A line of the driver protocol, and then a driver's output file.
pub fn protocol(input: &[u8]) {
    let (line, rows) = split(input, CUT);
    let _ = (serde_json::from_slice::<FromDriver>(line), serde_json::from_slice::<ToDriver>(line));
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, rows).expect("room for the file");
    let _ = (read_rows(file.path()), read_changes(file.path()));
}

/// A trial's `history.jsonl`, and then its `rows.arrows`.
pub fn history(input: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, content) in ["history.jsonl", "rows.arrows"].into_iter().zip(parts(input)) {
        std::fs::write(folder.path().join(name), content).expect("room for the file");
    }
    let mut assessor = Assessor::new(&BTreeSet::new());
    let _ = archive::read(folder.path(), |event| assessor.step(event));
    assessor.finish();
}

/// Makes a panic in our own code a crash, even in a task or behind a guard. A library's panic is one
/// only if it escapes.
pub fn crash_on_own_panics() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        if panic.location().is_some_and(|at| std::path::Path::new(at.file()).is_relative()) {
            std::process::abort();
        }
    }));
}

/// Under `cargo fuzz`, the fuzzer. Otherwise a program that tries each file that it is given.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(init: $crate::crash_on_own_panics(), |input: &[u8]| {
            $crate::$name(input)
        });

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            let mut files = std::env::args_os().skip(1);
            files.try_for_each(|file| std::fs::read(file).map(|input| $crate::$name(&input)))
        }
    };
}
