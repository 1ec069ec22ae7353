//! Schemas, protocols and properties change as declared, and cells follow their column.

use std::sync::Arc;

use crate::trial::*;

const BAD: &[&str] = &["bad_metadata client fail none"];

fn evolve(t: &mut Trial, change: SchemaChange, columns: &[(&str, &str)]) {
    t.run_alter(Op::EvolveSchema(change), |p| p.schema = Some(schema(columns)));
}

fn add(column: &str) -> SchemaChange {
    SchemaChange::Add { column: column.into(), to: ColumnType::Long }
}

fn labelled(rows: &RowSet, label: &str) -> RowSet {
    rows.iter().map(|row| row.relabelled(|_| Some(Arc::new(label.into())))).collect()
}

/// A table whose key 5 has a value in column `x`, of id 7.
fn with_a_cell() -> Trial {
    let mut t = Trial::new(Iceberg);
    evolve(&mut t, add("x"), &[("x", "#7")]);
    let cells = rows::sorted_cells(vec![(Arc::new("x".into()), 42)]);
    let rows = RowSet::new(vec![Row { cells, ..t.fresh(5..=5)[0].clone() }]);
    let a = t.begin(append(rows.clone()));
    t.commit_rows(a, t.rows().plus(&labelled(&rows, "#7")));
    t.ok(a);
    t
}

fn without_cells(rows: &RowSet) -> RowSet {
    rows.iter().map(|row| row.relabelled(|_| None)).collect()
}

#[test]
fn a_value_follows_its_column_through_a_rename() {
    let mut t = with_a_cell();
    evolve(&mut t, SchemaChange::Rename { column: "x".into(), to: "y".into() }, &[("y", "#7")]);
    for (rows, columns, expected) in [
        (labelled(&t.rows(), "y"), &["key", "y"][..], &[][..]),
        (without_cells(&t.rows()), &["key", "y"], &["wrong_read client fail none"]),
        (without_cells(&t.rows()), &["key"], &["wrong_read client warn other_columns"]),
    ] {
        let mut t = t.clone();
        let r = t.begin(read(None));
        t.observe(r, Observed::Rows { rows, columns: columns.iter().map(|&c| c.into()).collect() });
        t.check(expected);
    }
}

#[test]
fn compaction_may_shed_only_a_dropped_column() {
    for (dropped, expected) in [(true, &[][..]), (false, &["wrong_values client fail none"])] {
        let mut t = with_a_cell();
        dropped.then(|| evolve(&mut t, SchemaChange::Drop { column: "x".into() }, &[]));
        let a = t.begin(compact());
        t.commit_rows(a, without_cells(&t.rows()));
        t.check(expected);
    }
}

#[test]
fn a_dropped_id_is_never_used_again() {
    for (id, expected) in [("#8", &[][..]), ("#7", BAD)] {
        let mut t = with_a_cell();
        evolve(&mut t, SchemaChange::Drop { column: "x".into() }, &[]);
        evolve(&mut t, add("x"), &[("x", id)]);
        t.check(expected);
    }
}

#[test]
fn an_undeclared_change_is_bad_metadata() {
    let edits: [fn(&mut Publication); 4] = [
        |p| p.schema = Some(schema(&[("x", "#7")])),
        |p| p.protocol = Some(Protocol { reader: 1, writer: 7, ..Protocol::default() }),
        |p| {
            p.partition_by =
                Some(vec![PartitionField { column: "key".into(), transform: Transform::Identity }])
        },
        |p| p.properties = Some([].into()),
    ];
    for edit in edits {
        let mut t = Trial::new(Delta);
        let properties: std::collections::BTreeMap<_, _> = [("a".into(), "b".into())].into();
        t.run_alter(Op::SetProperties { properties: properties.clone() }, |p| {
            p.properties = Some(properties)
        });
        t.check(&[]);
        t.run_alter(compact(), edit);
        t.run(compact());
        t.check(BAD);
    }
}

#[test]
fn an_upgrade_raises_the_protocol_as_asked() {
    for (format_version, writer, expected) in [(3, 3, &[][..]), (3, 2, BAD), (1, 1, BAD)] {
        let mut t = Trial::new(Delta);
        let protocol = Protocol { reader: 1, writer, ..Protocol::default() };
        t.run_alter(Op::Upgrade { format_version }, |p| p.protocol = Some(protocol));
        t.check(expected);
    }
}

#[test]
fn a_restore_brings_back_the_schema_on_delta_only() {
    for (format, expected) in [(Delta, BAD), (Iceberg, &[])] {
        let mut t = Trial::new(format);
        let to = At::Version(t.version());
        evolve(&mut t, add("x"), &[("x", "#7")]);
        t.run(Op::Restore { to });
        t.check(expected);
    }
}
