//! An audit as a run's result: one cell, and one finding for each kind of defect.

use std::collections::BTreeMap;
use std::io;

use lakequake_formats::audit::{Amount, Audit, Defect, DefectKind};
use lakequake_oracles::{Evidence, Finding, Kind, Severity, TableFacts, Verdict};
use lakequake_record::Service;
use lakequake_report::{Cell, Environment, Reported, RunResult, direct_finding};
use serde_json::json;

/// Stands where a run names its scenario and its client.
const AUDIT: &str = "audit";
const CLAIM: &str = "The table's metadata is whole, and agrees with the files that exist.";
const SAMPLE: usize = 100;
/// Small files warn once compaction could do away with this many.
const SURPLUS_FILES: u64 = 100;

pub fn result(table: &str, store: &str, outcome: &io::Result<Audit>) -> RunResult {
    let environment = Environment {
        harness: format!("lakequake {}", env!("CARGO_PKG_VERSION")),
        store: Service::new(store, None),
        catalog: Service::new("none", None),
        ..Environment::default()
    };
    let mut result = RunResult::new(0, environment);
    let findings = outcome.as_ref().map(|audit| findings(table, audit)).unwrap_or_default();
    let failing = findings.iter().filter(|finding| finding.severity == Severity::Fail);
    let failing: Vec<_> = failing.map(|finding| finding.kind.to_string()).collect();
    let (verdict, reason) = match outcome {
        Err(error) => (Verdict::Error, error.to_string()),
        Ok(_) if !failing.is_empty() => (Verdict::Fail, failing.join(", ")),
        Ok(audit) if audit.unchecked.is_empty() => {
            (Verdict::Pass, "no damage was found".to_owned())
        }
        Ok(audit) => (Verdict::Inconclusive, audit.unchecked.join("; ")),
    };
    result.verdict = verdict;
    result.reason =
        matches!(verdict, Verdict::Error | Verdict::Inconclusive).then(|| reason.clone());
    result.trials.count(verdict);
    result.peak_rss_bytes = lakequake_record::measurements::peak_rss_bytes();
    result.audit = outcome.as_ref().ok().map(|audit| {
        let mut facts = json!(audit.facts);
        (facts["location"], facts["unchecked"]) = (json!(table), json!(audit.unchecked));
        facts
    });
    let ids = |severity| {
        findings.iter().filter(|it| it.severity == severity).map(|it| it.id.clone()).collect()
    };
    result.matrix.push(Cell {
        table: outcome.as_ref().ok().map(|audit| TableFacts {
            format: audit.format,
            version: audit.format_version.clone(),
            features_written: audit.features.clone(),
        }),
        findings: findings.iter().map(|finding| finding.id.clone()).collect(),
        failing: ids(Severity::Fail),
        warnings: ids(Severity::Warn),
        ..Cell::new(AUDIT, AUDIT.into(), CLAIM, (verdict, reason))
    });
    result.findings.extend(findings.into_iter().map(|finding| Reported::new(finding, AUDIT, "")));
    result
}

/// Those that fail come first.
fn findings(table: &str, audit: &Audit) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<&Defect>>::new();
    for defect in &audit.defects {
        groups.entry((!defect.fails, kind(defect.kind))).or_default().push(defect);
    }
    let mut findings = Vec::new();
    for ((warns, kind), defects) in groups {
        let summary = format!("{}: {}", defects[0].path, defects[0].detail);
        let files = defects.iter().take(SAMPLE).map(|defect| defect.path.clone()).collect();
        let severity = if warns { Severity::Warn } else { Severity::Fail };
        findings.push(finding(table, kind, severity, defects.len() as u64, summary, files));
    }
    if let Some(orphans) = audit.facts.orphans.as_ref().filter(|it| it.amount.files > 0) {
        let summary = format!("No metadata names {}.", amount(orphans.amount));
        let (count, files) = (orphans.amount.files, orphans.largest.clone());
        findings.push(finding(table, Kind::OrphanFiles, Severity::Warn, count, summary, files));
    }
    if let Some(small) = audit.facts.small_files.as_ref().filter(|it| it.surplus >= SURPLUS_FILES) {
        let summary = format!("Compaction could do away with {} small files.", small.surplus);
        let count = small.amount.files;
        findings.push(finding(table, Kind::SmallFiles, Severity::Warn, count, summary, Vec::new()));
    }
    findings
}

fn kind(defect: DefectKind) -> Kind {
    match defect {
        DefectKind::Missing => Kind::MissingFile,
        DefectKind::Truncated => Kind::TruncatedFile,
        DefectKind::ListedTwice => Kind::DuplicateFile,
        DefectKind::Gap => Kind::LostVersion,
        DefectKind::Unreadable => Kind::UnreadableVersion,
        DefectKind::BadCheckpoint => Kind::BadCheckpoint,
        DefectKind::BadMetadata => Kind::BadMetadata,
    }
}

fn finding(
    table: &str,
    kind: Kind,
    severity: Severity,
    count: u64,
    summary: String,
    files: Vec<String>,
) -> Finding {
    // The files do not tell who harmed them, so the blame stays undetermined.
    let evidence = Evidence { table: table.into(), files, ..Evidence::default() };
    Finding { count, summary, evidence, ..direct_finding(AUDIT, kind, severity) }
}

pub(crate) fn amount(Amount { files, bytes }: Amount) -> String {
    format!("{files} file{} ({})", if files == 1 { "" } else { "s" }, indicatif::HumanBytes(bytes))
}
