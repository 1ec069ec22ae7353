//! The recorded history of each known bug and of its sound twin, judged with no client and no store.
//! `.ci/record-known-bugs` records them.

use std::collections::BTreeSet;
use std::fs::File;

use lakequake_oracles::{Judgement, Severity, Verdict};
use lakequake_record::{Assessor, archive};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each scenario, with the kind of finding that it shows.
fn cases() -> Vec<(String, String)> {
    let mut file = csv::Reader::from_path(format!("{ROOT}/tests/known-bugs/cases.csv")).unwrap();
    file.records().map(Result::unwrap).map(|line| (line[0].into(), line[1].into())).collect()
}

fn judged(scenario: &str, twin: &str) -> Judgement {
    let path = format!("{ROOT}/tests/known-bugs/{scenario}.{twin}.tar.gz");
    let (packed, folder) = (File::open(&path).expect(&path), tempfile::tempdir().unwrap());
    tar::Archive::new(flate2::read::GzDecoder::new(packed)).unpack(&folder).unwrap();
    let mut assessor = Assessor::new(&BTreeSet::new());
    archive::read(folder.path(), |event| assessor.step(event)).unwrap();
    assessor.finish().judgement
}

#[test]
fn each_bug_fails_with_its_kind() {
    for (scenario, kind) in cases() {
        let findings = judged(&scenario, "bug").findings;
        let mut failing = findings.iter().filter(|it| it.severity == Severity::Fail);
        assert!(failing.any(|it| it.kind.to_string() == kind), "{scenario}: {findings:#?}");
    }
}

#[test]
fn each_sound_twin_passes() {
    for (scenario, _) in cases() {
        let (verdict, reason) = judged(&scenario, "sound").verdict();
        assert_eq!(verdict, Verdict::Pass, "{scenario}: {reason}");
    }
}

#[test]
fn every_known_bug_is_recorded() {
    let files = std::fs::read_dir(format!("{ROOT}/../../scenarios/known-bugs")).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = files.filter_map(|name| Some(name.strip_suffix(".yaml")?.to_owned()));
    assert_eq!(BTreeSet::from_iter(names), cases().into_iter().map(|(name, _)| name).collect());
}
