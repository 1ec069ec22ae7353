//! Whether a table can take an operation, so that a client has no reason to refuse it.

use lakequake_history::{
    At, Column, ColumnType, Logic, MAIN, Operation, Outcome, PartitionField, RefKind, Schema,
    SchemaChange,
};

use crate::constraints::breaches;
use crate::effect::Effect;
use crate::model::{Attempt, Head, Table, Version, World};
use crate::selector::Selector;

/// An attempt that has just ended, on its table.
struct Call<'a> {
    world: &'a World,
    table: &'a Table,
    attempt: &'a Attempt,
    /// The oldest version that it may have been shown.
    first: usize,
}

/// True only if it is valid on every version that the application or the client may have seen.
pub(crate) fn is_valid(world: &World, table: &Table, attempt: &Attempt) -> bool {
    let call = Call { world, table, attempt, first: world.oldest_seen(attempt) };
    // A library is free to refuse a write of nothing.
    let is_declined = attempt.outcome == Some(Outcome::Refused)
        && matches!(&attempt.operation, Operation::Append { rows, .. } if rows.is_empty());
    if attempt.is_malformed || is_declined || call.blames_a_choice() {
        return false;
    }
    if let Some(definition) = attempt.operation.definition() {
        let kind_of = |name: &str| {
            definition
                .columns
                .iter()
                .find(|column| column.name == name)
                .map(|column| column.kind.clone())
        };
        return table.versions.iter().all(|version| version.attempt == Some(attempt.id))
            && definition
                .format_version
                .is_none_or(|it| table.rules.versions().known.contains(&it))
            && can_partition(&definition.partition_by, kind_of);
    }
    let end = attempt.published.first().copied().unwrap_or(table.versions.len());
    let seen = table.versions.get(call.first.min(attempt.composed_at)..end).unwrap_or_default();
    table.versions.first().is_some_and(|created| created.answered_us < attempt.loaded_us)
        && seen.iter().all(|version| call.fits(version))
        // Its rows have the columns that the application saw.
        && (attempt.operation.rows().is_none()
            || seen.windows(2).all(|pair| pair[0].schema == pair[1].schema))
        && call.finds_its_versions()
}

impl Call<'_> {
    /// Whether its error names a property or a setting that the scenario chose, perhaps wrongly.
    fn blames_a_choice(&self) -> bool {
        let client = self.world.terms.clients.get(&self.attempt.client);
        let settings = client.into_iter().flat_map(|client| &client.settings);
        let own = self.attempt.operation.properties().into_iter().flatten();
        let is_named = |text: &String| {
            text.len() > 3
                && !["true", "false"].contains(&text.as_str())
                && text.contains(char::is_alphabetic)
                && self.attempt.error().contains(text.as_str())
        };
        let mut choices = settings.chain(own).chain(&self.table.asked);
        choices.any(|(name, value)| is_named(name) || is_named(value))
    }

    fn fits(&self, version: &Version) -> bool {
        let (operation, kind) = (&self.attempt.operation, self.attempt.kind());
        let kind_of = |name: &str| version.schema.column(name)?.kind.parse().ok();
        let ref_kind = |name: &str| version.refs.get(name).map(|found| found.kind);
        let can_point =
            |name, kind, removes: bool| ref_kind(name).map_or(!removes, |it| it == kind);
        let has_branch =
            operation.branch() == MAIN || ref_kind(operation.branch()) == Some(RefKind::Branch);
        let is_forbidden =
            |rows| self.attempt.is_refusable && !breaches(self.table, version, rows).is_empty();
        has_branch
            && !operation.rows().is_some_and(is_forbidden)
            && !(kind.writes_rows() && self.table.rules.may_forbid(kind, &version.properties))
            && match operation {
                Operation::Upsert { merge: Some(merge), .. } => {
                    let effects =
                        Effect::readings(self.world, self.table, self.attempt, Logic::SQL);
                    let rows = self
                        .table
                        .ledger
                        .select(version.head(operation.branch()), &Selector::Everything);
                    !merge.repeats || effects.iter().all(|it| !it.right_changes(&rows).is_empty())
                }
                Operation::Upsert { rows, .. } => {
                    let head = version.head(operation.branch());
                    let matched = self.table.ledger.select(head, &Selector::Keys(rows));
                    matched.windows(2).all(|pair| pair[0].key != pair[1].key)
                }
                Operation::Compact { filter, z_order, .. } => {
                    let is_by = |column| version.partition_by.contains(&PartitionField::by(column));
                    // Within a partition, its own column has nothing to be clustered by.
                    (filter.is_empty() || is_by("part"))
                        && !(*z_order && (is_by("key") || is_by("origin")))
                }
                Operation::Tag { name, version } => {
                    can_point(name, RefKind::Tag, version.is_none())
                }
                Operation::Branch { name, version } => {
                    can_point(name, RefKind::Branch, version.is_none())
                }
                Operation::EvolveSchema { change, within } => {
                    version.schema.within(within).is_some_and(|it| self.can_change(change, it))
                }
                Operation::EvolvePartitioning { partition_by } => {
                    can_partition(partition_by, kind_of)
                }
                Operation::Upgrade { format_version } => {
                    *format_version > version.protocol.writer
                        && self.table.rules.versions().known.contains(format_version)
                }
                Operation::Create(_)
                | Operation::Load
                | Operation::Append { .. }
                | Operation::Overwrite { .. }
                | Operation::Delete { .. }
                | Operation::Update { .. }
                | Operation::Read { .. }
                | Operation::ReadChanges { .. }
                | Operation::Transaction { .. }
                | Operation::History
                | Operation::Checkpoint
                | Operation::RewriteManifests
                | Operation::Expire(_)
                | Operation::Vacuum(_)
                | Operation::RemoveOrphans(_)
                | Operation::Restore { .. }
                | Operation::SetProperties { .. } => true,
            }
    }

    fn can_change(&self, change: &SchemaChange, schema: &Schema) -> bool {
        // Iceberg keeps its earlier partition specs, with the names and the sources of their fields.
        let sources = || {
            self.table.versions.iter().flat_map(|earlier| {
                earlier.partition_by.iter().filter_map(|field| earlier.schema.column(&field.column))
            })
        };
        let is_free = |name: &str| {
            schema.column(name).is_none() && sources().all(|source| source.name != name)
        };
        match change {
            SchemaChange::Add { column, .. } => is_free(column),
            SchemaChange::Rename { column, to } => schema.column(column).is_some() && is_free(to),
            SchemaChange::Drop { column } => {
                let column = schema.column(column);
                column.is_some_and(|column| sources().all(|source| source.id != column.id))
            }
            SchemaChange::Widen { column, to } => schema
                .column(column)
                .and_then(Column::column_type)
                .is_some_and(|from| from.widens_to(to)),
            SchemaChange::Constrain { .. } => true,
        }
    }

    fn finds_its_versions(&self) -> bool {
        match &self.attempt.operation {
            Operation::Read { at: Some(at), .. } => self.can_travel(at),
            Operation::Restore { to, .. } => {
                let targets = self.table.resolve(self.world, to, self.first);
                let is_current = |version: &Version| {
                    version.attempt != Some(self.attempt.id)
                        && targets.contains(&version.head(MAIN))
                };
                self.can_travel(to)
                    && !Effect::readings(self.world, self.table, self.attempt, Logic::SQL)
                        .is_empty()
                    && !self.table.since(self.first).iter().any(is_current)
            }
            Operation::Tag { version: Some(version), .. }
            | Operation::Branch { version: Some(version), .. } => {
                self.can_travel(&At::Version(*version))
            }
            &Operation::ReadChanges { after, through, appends_only, .. } => {
                self.has_feed(after, through, appends_only)
            }
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::Overwrite { .. }
            | Operation::Delete { .. }
            | Operation::Update { .. }
            | Operation::Upsert { .. }
            | Operation::Read { .. }
            | Operation::Transaction { .. }
            | Operation::History
            | Operation::Compact { .. }
            | Operation::Checkpoint
            | Operation::RewriteManifests
            | Operation::Expire(_)
            | Operation::Vacuum(_)
            | Operation::RemoveOrphans(_)
            | Operation::Tag { .. }
            | Operation::Branch { .. }
            | Operation::SetProperties { .. }
            | Operation::EvolveSchema { .. }
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => true,
        }
    }

    fn can_travel(&self, at: &At) -> bool {
        let (table, first) = (self.table, self.first);
        let targets = table.resolve(self.world, at, first);
        let is_known = match at {
            At::Version(_) => targets
                .iter()
                .filter_map(|head| table.ledger.node((*head)?))
                .all(|it| it.born <= first),
            At::Ref(name) => table.since(first).iter().all(|version| version.head(name).is_some()),
            // Expiry takes the earlier part of Iceberg's snapshot log with it.
            At::Timestamp(_) => table.ledger.nodes().iter().all(|node| node.dropped.is_none()),
        };
        is_known && !targets.is_empty() && targets.iter().all(|target| self.can_reach(*target))
    }

    fn can_reach(&self, target: Head) -> bool {
        let table = self.table;
        target.and_then(|id| table.ledger.node(id)).is_some_and(|node| {
            node.dropped.is_none()
                && node.born >= table.intact_from
                && (node.born == table.newest() || !self.is_past_retention(node.born))
                && !self.follows_a_pending_commit(node.born)
        })
    }

    /// A store may round the time of a version's file down to the second.
    fn is_past_retention(&self, at: usize) -> bool {
        let (world, table) = (self.world, self.table);
        let cutoff_ms = world.lenient_cutoff_ms(table, world.now_us + 1_000_000);
        table.rules.travel().goes_by_file_time
            && world.wall_ms(table.versions[at].answered_us) < cutoff_ms
    }

    /// Whether a change that began before this version was published had not succeeded when the
    /// attempt began.
    fn follows_a_pending_commit(&self, at: usize) -> bool {
        let (table, attempt) = (self.table, self.attempt);
        table.rules.travel().goes_by_commit_start
            && self.world.attempts.values().any(|other| {
                other.table == table.name
                    && !other.kind().is_read_only()
                    && other.started_us < table.versions[at].answered_us
                    && other.published.iter().all(|&at| at > attempt.floor)
                    && (other.outcome != Some(Outcome::Ok) || other.returned_us > attempt.loaded_us)
            })
    }

    fn has_feed(&self, after: i64, through: i64, appends_only: bool) -> bool {
        let (table, ledger) = (self.table, &self.table.ledger);
        let Some(commits) = ledger.descent(after, through) else { return false };
        let places = || commits.iter().filter_map(|&id| Some(ledger.node(id)?.born));
        let is_recorded = |at: usize| {
            let switch = table.rules.feeds().switch.filter(|_| !appends_only);
            switch.is_none_or(|name| table.versions[at].enables(name))
        };
        // A feed has one schema, which a dropped, renamed or widened column does not fit.
        let newest = &table.versions[table.newest()].schema;
        let schemas = table.schemas_since(places().min().unwrap_or(0).saturating_sub(1));
        [after, through].iter().all(|&version| self.can_travel(&At::Version(version)))
            && commits.iter().all(|&id| self.can_reach(Some(id)))
            && places().all(|at| is_recorded(at) && !self.is_past_retention(at))
            && schemas.iter().all(|schema| schema.0.iter().all(|it| newest.0.contains(it)))
    }
}

fn can_partition(fields: &[PartitionField], kind_of: impl Fn(&str) -> Option<ColumnType>) -> bool {
    fields.iter().enumerate().all(|(at, field)| {
        kind_of(&field.column).is_some_and(|kind| field.transform.takes(&kind))
            && fields[..at].iter().all(|earlier| earlier.column != field.column)
    })
}
