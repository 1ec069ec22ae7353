//! `junit.xml`: a suite for each client, and a case for each cell.

use std::collections::BTreeMap;
use std::time::Duration;

use lakequake_history::text::printable;
use lakequake_oracles::Verdict;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Cell, RunResult, words};

const NAME: &str = "lakequake";

pub(crate) fn report(result: &RunResult) -> anyhow::Result<String> {
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for cell in &result.matrix {
        // The run as a whole answers for the capabilities that are unknown.
        let is_excused = result.scorecard.is_some() && cell.verdict == Verdict::Inconclusive;
        let mut status =
            status(if is_excused { Verdict::Unsupported } else { cell.verdict }, &cell.reason);
        let account = account(cell, result);
        status.set_description(&account);
        let mut case = TestCase::new(clean(&cell.scenario), status);
        case.set_system_out(account);
        suites.entry(&cell.client).or_default().push(case);
    }
    for work in &result.left_out {
        if !result.matrix.iter().any(|cell| cell.is(&work.scenario, &work.client)) {
            let status = status(Verdict::Unsupported, "the run ended before it");
            suites
                .entry(&work.client)
                .or_default()
                .push(TestCase::new(clean(&work.scenario), status));
        }
    }
    if let Some(reason) = &result.reason {
        let case = TestCase::new("the run as a whole", status(result.verdict, reason));
        suites.entry(NAME).or_default().push(case);
    }

    let mut report = Report::new(NAME);
    report.set_time(Duration::try_from_secs_f64(result.elapsed_s)?);
    for (client, cases) in suites {
        let mut suite = TestSuite::new(clean(client));
        suite.add_property(("seed".to_owned(), result.seed.to_string()));
        for mut case in cases {
            case.set_classname(clean(client));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

/// XML has no way to write these two characters.
fn clean(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}

fn status(verdict: Verdict, reason: &str) -> TestCaseStatus {
    let mut status = match verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Unsupported => TestCaseStatus::skipped(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Inconclusive | Verdict::Error => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    status.set_type(verdict.to_string()).set_message(clean(reason));
    status
}

fn account(cell: &Cell, result: &RunResult) -> String {
    let mut lines = vec![cell.claim.clone(), cell.reason.clone()];
    for (number, reported) in result.findings_of(cell) {
        let (finding, standing) = (&reported.finding, words::standing(reported));
        lines
            .push(format!("Finding {number} ({standing}), id {}: {}", finding.id, finding.summary));
    }
    lines.iter().map(|line| clean(line) + "\n").collect()
}
