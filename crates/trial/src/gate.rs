//! Quality gates: SQL over the rows that the oracles hold, which no client has a say in.

use anyhow::Context;
use lakequake_history::{Body, Checked, Consequence, Labels, MAIN};
use lakequake_scenario::{Gate, Level, SOURCE};

use crate::state::Trial;
use crate::values;
use crate::workload::Workload;

/// Records the gate's result, and returns whether the steps that it guards may go on.
pub(crate) async fn is_open(trial: &Trial, own: &Workload, gate: &Gate) -> anyhow::Result<bool> {
    let named = trial.sql.tables_in(&gate.sql)?;
    let delivered = trial.pipeline.lock().delivered;
    let mut tables = vec![(SOURCE.to_owned(), trial.source.slice(0, delivered))];
    let branch = |table: &Workload| {
        gate.branch.clone().filter(|_| table.name == own.name).unwrap_or_else(|| MAIN.to_owned())
    };
    let wanted = trial.tables.iter().filter(|table| named.iter().any(|name| *name == *table.name));
    let wanted: Vec<_> = wanted.map(|table| (table.name.clone(), branch(table))).collect();
    // One look at all of them, so that the query sees one moment.
    let found = trial.journal.with_recorder(|recorder| {
        wanted
            .into_iter()
            .map(|(name, branch)| (recorder.rows(&name, &branch), name))
            .collect::<Vec<_>>()
    });
    for (found, name) in found.await? {
        let (rows, schema) = found.unwrap_or_default();
        tables.push((name.to_string(), values::batch(&rows, &schema, Labels::Ids)?));
    }
    let offending = trial
        .sql
        .run(tables, &gate.sql)
        .await
        .with_context(|| format!("the query of gate `{}`", gate.name))?;

    let consequence = match gate.level {
        _ if offending.num_rows() == 0 => Consequence::Passed,
        Level::Warn => Consequence::Warned,
        Level::Block if gate.then.is_empty() => Consequence::Failed,
        Level::Block => Consequence::Blocked,
    };
    let checked = Checked::of_query(&gate.name, consequence, &offending)?;
    trial.journal.write(Some(&own.name), Body::Checked(checked));
    Ok(matches!(consequence, Consequence::Passed | Consequence::Warned))
}
