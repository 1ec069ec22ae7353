//! The closing summary of an audit.

use std::path::Path;

use chrono::{DateTime, SecondsFormat};
use indicatif::HumanBytes;
use lakequake_formats::audit::{Audit, Orphans, TimeTravel};
use lakequake_history::text::{printable, shortened};
use lakequake_oracles::{Severity, Verdict};
use lakequake_report::RunResult;

use crate::result::amount;

const FILES_SHOWN: usize = 5;

pub fn summary(
    table: &str,
    audit: Option<&Audit>,
    result: &RunResult,
    out: Option<&Path>,
) -> String {
    let mut text = String::new();
    let mut line = |label: &str, words: &str| {
        let words = shortened(&printable(words), 600);
        text.push_str(format!("{label:<13}{words}").trim_end());
        text.push('\n');
    };
    line("Table:", table);
    if let Some(Audit { format, format_version, facts, unchecked, .. }) = audit {
        line("Format:", &format!("{format} {}", format_version.as_deref().unwrap_or_default()));
        let small = facts.small_files.as_ref().map(|small| {
            let (below, surplus) = (HumanBytes(small.below_bytes), small.surplus);
            format!(
                "{} below {below}; compaction could do away with {surplus}",
                amount(small.amount)
            )
        });
        let parts = [
            ("Metadata:", facts.metadata.clone()),
            ("Stored:", Some(amount(facts.stored))),
            ("Live data:", facts.live.map(amount)),
            ("Small files:", small),
            ("Orphans:", facts.orphans.as_ref().map(orphans)),
            ("Time travel:", facts.time_travel.as_ref().map(reach)),
            ("Limit:", facts.time_travel.as_ref().and_then(|it| it.limit.clone())),
        ];
        parts.iter().for_each(|(label, words)| words.iter().for_each(|words| line(label, words)));
        facts.notes.iter().for_each(|note| line("Note:", note));
        unchecked.iter().for_each(|reason| line("Not judged:", reason));
    }
    for (number, finding) in (1..).zip(result.findings.iter().map(|reported| &reported.finding)) {
        let weight = if finding.severity == Severity::Fail { "FAIL" } else { "warning" };
        let times =
            if finding.count > 1 { format!(", {} files", finding.count) } else { "".into() };
        line("", "");
        line(&format!("Finding {number}:"), &format!("{} ({weight}{times})", finding.kind));
        line("  Found:", &finding.summary);
        let others = finding.evidence.files.iter().filter(|it| !finding.summary.starts_with(*it));
        for (at, file) in others.take(FILES_SHOWN).enumerate() {
            line(if at == 0 { "  Files:" } else { "" }, file);
        }
    }
    let meaning = match result.verdict {
        Verdict::Pass => "The current version has all its files, and its metadata is whole.",
        Verdict::Fail => "The table is damaged.",
        Verdict::Inconclusive | Verdict::Unsupported => "Not all of the table could be judged.",
        Verdict::Error => result.reason.as_deref().unwrap_or_default(),
    };
    line("", "");
    out.iter().for_each(|out| line("Evidence:", &out.join("result.json").display().to_string()));
    line("Verdict:", &format!("{}. {meaning}", result.verdict.to_string().to_uppercase()));
    text
}

fn orphans(orphans: &Orphans) -> String {
    let ages = [
        (orphans.under_an_hour, "under an hour old"),
        (orphans.under_a_day, "an hour to a day old"),
        (orphans.under_a_week, "a day to a week old"),
        (orphans.older, "over a week old"),
    ];
    let ages = ages.iter().filter(|(some, _)| some.files > 0);
    let ages: Vec<_> = ages.map(|(some, age)| format!("{} {age}", amount(*some))).collect();
    if ages.is_empty() { "none".to_owned() } else { ages.join(", ") }
}

fn reach(TimeTravel { listed, readable, current, oldest, .. }: &TimeTravel) -> String {
    let reach = match (oldest, current) {
        (Some(oldest), Some(current)) => {
            let time = oldest.timestamp_ms.and_then(DateTime::from_timestamp_millis);
            let time =
                time.map(|it| format!(" of {}", it.to_rfc3339_opts(SecondsFormat::Secs, true)));
            let time = time.unwrap_or_default();
            format!("from version {} back to {}{time}", current.version, oldest.version)
        }
        (_, Some(_)) => "the current version cannot be read".to_owned(),
        (_, None) => "there is no current version".to_owned(),
    };
    format!("{reach}; {readable} of {listed} listed versions can be read")
}
