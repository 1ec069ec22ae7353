//! The user's own queries, which must return no row from the tables at a trial's end.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use arrow::array::RecordBatch;
use lakequake_history::text::{nearest, shortened};
use lakequake_history::{Body, Checked, Consequence, Labels, Name, TableState};
use lakequake_oracles::Judge;
use lakequake_scenario::Sql;
use parking_lot::Mutex;

use crate::History;

/// How many distinct ends are remembered with their answers. Most trials end alike.
const MOST_ANSWERS: usize = 4;

type States = Vec<(Name, TableState)>;
type Answers = Vec<(Option<Name>, Body)>;

pub struct Checks {
    sql: &'static dyn Sql,
    /// Each query, with the names of the tables that it reads.
    queries: Vec<(String, Vec<String>)>,
    answered: Mutex<Vec<(States, Answers)>>,
}

impl Checks {
    pub fn new(queries: &[String], sql: &'static dyn Sql) -> anyhow::Result<Self> {
        let parsed = |query: &String| {
            let tables = sql
                .tables_in(query)
                .with_context(|| format!("--check `{}`", shortened(query, 200)))?;
            anyhow::ensure!(
                !tables.is_empty(),
                "--check `{}` reads no table",
                shortened(query, 200)
            );
            Ok((query.clone(), tables))
        };
        Ok(Self {
            sql,
            queries: queries.iter().map(parsed).collect::<Result<_, _>>()?,
            answered: Mutex::default(),
        })
    }

    /// `history` has all its rows and expects nothing.
    pub async fn answer(&self, history: &History) -> anyhow::Result<Answers> {
        let passages =
            tokio::task::block_in_place(|| history.clone().without_setup_rows().judge().passages());
        let ends = Vec::from_iter(passages.into_iter().map(|(name, passage)| (name, passage.end)));
        if let Some((_, answers)) = self.answered.lock().iter().find(|it| it.0 == ends) {
            return Ok(answers.clone());
        }
        let (judge, mut answers) = (tokio::task::block_in_place(|| history.judge()), Vec::new());
        let names =
            BTreeSet::from_iter(ends.iter().filter(|it| !it.1.columns.is_empty()).map(|it| &it.0));
        for (query, tables) in &self.queries {
            let answer = self.run(query, tables, &names, &judge).await;
            answers.push(answer.with_context(|| format!("--check `{}`", shortened(query, 200)))?);
        }
        let mut answered = self.answered.lock();
        answered.truncate(MOST_ANSWERS - 1);
        answered.push((ends, answers.clone()));
        Ok(answers)
    }

    async fn run(
        &self,
        query: &str,
        aliases: &[String],
        names: &BTreeSet<&Name>,
        judge: &Judge,
    ) -> anyhow::Result<(Option<Name>, Body)> {
        let (mut first, mut tables) = (None, Vec::new());
        for alias in aliases {
            let (table, rows, schema) =
                judge.job_table(resolve(alias, names)?).context("the table is gone")?;
            first.get_or_insert(table.clone());
            let columns = schema.0.iter().filter_map(|column| {
                Some(column.array(&rows, Labels::Ids)?.map(|it| (&column.name, it, true)))
            });
            let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
            tables.push((alias.clone(), RecordBatch::try_from_iter_with_nullable(columns)?));
        }
        let offending = self.sql.run(tables, query).await?;
        let consequence =
            if offending.num_rows() == 0 { Consequence::Passed } else { Consequence::Failed };
        Ok((first, Body::Checked(Checked::of_query(query, consequence, &offending)?)))
    }
}

/// SQL names a table by the last part of its name, or by all parts with `_` between them.
fn resolve<'a>(alias: &str, names: &BTreeSet<&'a Name>) -> anyhow::Result<&'a Name> {
    let spelled = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_").to_lowercase();
    let last = |name: &str| spelled(name.rsplit(['/', '.']).next().unwrap_or_default());
    let whole = names.iter().find(|name| spelled(name) == spelled(alias));
    let alike = Vec::from_iter(names.iter().filter(|name| last(name) == spelled(alias)));
    match (whole, &alike[..]) {
        (Some(name), _) | (None, &[name]) => Ok(name),
        (None, []) => bail!(
            "the job has no table `{alias}`; {}",
            nearest(alias, names.iter().map(|it| last(it)))
        ),
        (None, all) => {
            bail!(
                "several tables are called `{alias}`; write one of: {}",
                Vec::from_iter(all.iter().map(|it| spelled(it))).join(", ")
            )
        }
    }
}
