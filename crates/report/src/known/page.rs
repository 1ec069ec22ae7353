//! Makes `docs/observed-faults.md` from `faults.toml`. With `LAKEQUAKE_WRITE` set, the test writes it.

use std::fmt::Write;

use serde::Deserialize;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Deserialize)]
struct File {
    opening: String,
    before_tables: String,
    closing: String,
    fault: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    subject: String,
    title: String,
    scenarios: Vec<String>,
    seen_on: String,
    absent_in: Option<String>,
    fixed_in: Option<String>,
    workaround: Option<String>,
    /// An entry without these is one row of a table.
    #[serde(flatten)]
    details: Option<Details>,
}

#[derive(Deserialize)]
struct Details {
    needs: String,
    finding: String,
    consequence: String,
    command: String,
    notes: Option<String>,
}

fn page(File { opening, before_tables, closing, fault }: File) -> Result<String, std::fmt::Error> {
    let mut page = opening;
    for (entry, details) in fault.iter().filter_map(|it| Some((it, it.details.as_ref()?))) {
        let Details { needs, finding, consequence, command, notes } = details;
        writeln!(page, "\n## {}: {}\n\n| | |\n|---|---|", entry.subject, entry.title)?;
        writeln!(page, "| Seen on | {} |", entry.seen_on)?;
        entry.absent_in.iter().try_for_each(|it| writeln!(page, "| Not yet in | {it} |"))?;
        entry.fixed_in.iter().try_for_each(|it| writeln!(page, "| Gone in | {it} |"))?;
        writeln!(
            page,
            "| Needs | {needs} |\n| Finding | {finding} |\n| Consequence | {consequence} |"
        )?;
        writeln!(page, "\n```sh\n{command}\n```")?;
        notes.iter().try_for_each(|it| writeln!(page, "\n{it}"))?;
        entry.workaround.iter().try_for_each(|it| writeln!(page, "\n**Workaround.** {it}"))?;
    }
    write!(page, "\n{before_tables}")?;
    let rows = Vec::from_iter(fault.iter().filter(|it| it.details.is_none()));
    for rows in rows.chunk_by(|a, b| a.subject == b.subject) {
        writeln!(
            page,
            "\n| {} | What happens | Seen on | Not yet in | Gone in |",
            rows[0].subject
        )?;
        page += "|---|---|---|---|---|\n";
        for Entry { scenarios, title, seen_on, absent_in, fixed_in, .. } in rows {
            let [absent, fixed] = [absent_in, fixed_in].map(|it| it.as_deref().unwrap_or_default());
            writeln!(page, "| `{}` | {title} | {seen_on} | {absent} | {fixed} |", scenarios[0])?;
        }
    }
    Ok(format!("{page}\n{closing}"))
}

#[test]
fn the_page_says_what_the_file_does() {
    let file = std::fs::read_to_string(format!("{ROOT}/scenarios/known-bugs/faults.toml")).unwrap();
    let (made, path) =
        (page(toml::from_str(&file).unwrap()).unwrap(), format!("{ROOT}/docs/observed-faults.md"));
    if std::env::var_os("LAKEQUAKE_WRITE").is_some() {
        std::fs::write(&path, &made).unwrap();
    }
    assert!(made == std::fs::read_to_string(path).unwrap(), "run this test with LAKEQUAKE_WRITE=1");
}
