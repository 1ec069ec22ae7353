//! Schemas, protocols and properties change as declared, and cells follow their column.

use std::sync::Arc;

use lakequake_history::Value;

use crate::trial::*;

const BAD: &[&str] = &["bad_metadata client fail none"];

fn evolve(t: &mut Trial, change: SchemaChange, columns: &[(&str, &str)]) {
    t.run_alter(Op::EvolveSchema { change, within: Vec::new() }, |p| {
        p.schema = Some(schema(columns))
    });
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
    let cells = rows::sorted_cells(vec![(Arc::new("x".into()), Value::Integer(42))]);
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
        t.run(Op::Restore { to, fast_forward: false });
        t.check(expected);
    }
}

#[test]
fn a_change_of_one_column_is_made_and_leaves_the_others() {
    let (x, y) = (("x", "#7"), ("y", "#8"));
    let drop = || SchemaChange::Drop { column: "x".into() };
    let rename = || SchemaChange::Rename { column: "x".into(), to: "z".into() };
    let widen = |to| SchemaChange::Widen { column: "x".into(), to };
    for (change, columns, is_right) in [
        (add("z"), &[x, y, ("z", "#9")][..], true),
        (add("z"), &[x, y], false),
        (add("z"), &[x, ("z", "#9")], false),
        (drop(), &[y], true),
        (drop(), &[x, y], false),
        (drop(), &[], false),
        (rename(), &[("z", "#7"), y], true),
        (rename(), &[x, y], false),
        (rename(), &[("z", "#9"), y], false),
        (rename(), &[("z", "#7")], false),
        (widen(ColumnType::Long), &[y, x], true),
        (widen(ColumnType::Double), &[x, y], false),
        (widen(ColumnType::Long), &[("x", "#9"), y], false),
        (widen(ColumnType::Long), &[x], false),
    ] {
        let mut t = Trial::new(Iceberg);
        evolve(&mut t, add("x"), &[x]);
        evolve(&mut t, add("y"), &[x, y]);
        evolve(&mut t, change.clone(), columns);
        assert_eq!(t.judge().findings.is_empty(), is_right, "{change:?} gave {columns:?}");
    }
}

#[test]
fn an_append_that_merges_its_schema_may_only_add_columns() {
    for (columns, is_right) in [(&[("x", "#7"), ("y", "#8")][..], true), (&[("y", "#8")], false)] {
        let mut t = Trial::new(Delta);
        evolve(&mut t, add("x"), &[("x", "#7")]);
        let rows = RowSet::default();
        t.run_alter(
            Op::Append {
                rows,
                branch: None,
                txn: None,
                merge_schema: true,
                create: None,
                as_file: false,
            },
            |p| {
                p.schema = Some(schema(columns));
                p.protocol = Some(Protocol { reader: 3, writer: 7, ..Protocol::default() });
            },
        );
        let found = t.check(if is_right { &[] } else { BAD });
        let lists = "from (key long, x long) to (key long, y long).";
        assert!(found.iter().all(|finding| finding.summary.ends_with(lists)), "{found:?}");
    }
}

#[test]
fn a_definition_holds_what_was_asked_for() {
    let field =
        |column: &str| PartitionField { column: column.into(), transform: Transform::Identity };
    for (fields, expected) in [(&["a"][..], &[][..]), (&["b"], BAD), (&["a", "b"], BAD)] {
        let mut t = Trial::new(Iceberg);
        let fields = fields.iter().map(|column| field(column)).collect();
        t.run_alter(Op::EvolvePartitioning { partition_by: vec![field("a")] }, |p| {
            p.partition_by = Some(fields)
        });
        t.check(expected);
    }
    for (kind, value, expected) in [
        (ColumnType::Long, "1", &[][..]),
        (ColumnType::Int, "1", BAD),
        (ColumnType::Long, "2", BAD),
    ] {
        let mut t = Trial::blank(Iceberg);
        let columns = vec![ColumnDefinition::new("key", kind)];
        let properties = [("p".into(), value.into())].into();
        t.run_alter(
            Op::Create(TableDefinition { columns, properties, ..Default::default() }),
            |p| {
                (p.schema, p.properties) =
                    (Some(schema(&[])), Some([("p".into(), "1".into())].into()));
            },
        );
        t.check(expected);
    }
    for (kind, snapshot, expected) in
        [(RefKind::Branch, 0, &[][..]), (RefKind::Tag, 0, BAD), (RefKind::Branch, 1, BAD)]
    {
        let mut t = Trial::new(Iceberg);
        t.run(compact());
        let made = Ref { kind, snapshot: SnapshotId(snapshot) };
        t.run_alter(Op::Branch { name: "r".into(), version: Some(0) }, |p| {
            p.refs.extend([("r".into(), made)])
        });
        t.check(expected);
    }
}

#[test]
fn a_rename_may_carry_the_partitioning_along_and_a_property_may_be_set_again() {
    let mut t = with_a_cell();
    let field = PartitionField { column: "y".into(), transform: Transform::Identity };
    t.run_alter(
        Op::EvolveSchema {
            change: SchemaChange::Rename { column: "x".into(), to: "y".into() },
            within: Vec::new(),
        },
        |p| {
            (p.schema, p.partition_by) = (Some(schema(&[("y", "#7")])), Some(vec![field]));
        },
    );
    for value in ["1", "2"] {
        let properties: std::collections::BTreeMap<_, _> = [("a".into(), value.into())].into();
        t.run_alter(Op::SetProperties { properties: properties.clone() }, |p| {
            p.properties = Some(properties)
        });
    }
    t.check(&[]);
}

#[test]
fn no_upgrade_lowers_what_readers_need() {
    let mut t = Trial::new(Delta);
    let protocol = Protocol { reader: 0, writer: 3, ..Protocol::default() };
    t.run_alter(Op::Upgrade { format_version: 3 }, |p| p.protocol = Some(protocol));
    assert!(t.check(BAD)[0].summary.ends_with("lowers the protocol from 1/2 to 0/3."));
}

#[test]
fn undoing_a_concurrent_change_names_that_change() {
    for (is_concurrent, cause) in [(true, "rival_evolve_schema"), (false, "none")] {
        let mut t = Trial::new(Delta);
        let early = is_concurrent.then(|| t.begin(compact()));
        t.run(append(t.fresh(5..=5)));
        evolve(&mut t, add("x"), &[("x", "#7")]);
        let a = early.unwrap_or_else(|| t.begin(compact()));
        t.run(append(t.fresh(6..=6)));
        t.alter(a, |p| p.schema = Some(schema(&[])));
        t.check(&[&format!("bad_metadata client fail {cause}")]);
    }
}

#[test]
fn travel_may_show_any_schema_that_the_table_has_had() {
    let mut t = with_a_cell();
    for (from, to) in [("x", "y"), ("y", "z")] {
        evolve(&mut t, SchemaChange::Rename { column: from.into(), to: to.into() }, &[(to, "#7")]);
        t.run(compact());
    }
    for (at, name, warnings) in
        [(Some(1), "x", 0), (Some(1), "y", 0), (Some(1), "w", 1), (None, "y", 1)]
    {
        let mut t = t.clone();
        let r = t.begin(read(at.map(At::Version)));
        t.observe(
            r,
            Observed::Rows {
                rows: labelled(&t.rows(), name),
                columns: vec!["key".into(), name.into()],
            },
        );
        assert_eq!(t.judge().findings.len(), warnings, "{at:?} {name}");
    }
}

#[test]
fn a_write_means_the_columns_of_a_schema_that_it_could_have_seen() {
    for (is_concurrent, expected) in [(true, &[][..]), (false, &["wrong_values client fail none"])]
    {
        let mut t = with_a_cell();
        let cells = rows::sorted_cells(vec![(Arc::new("x".into()), Value::Integer(42))]);
        let rows = RowSet::new(vec![Row { key: 6, origin: 99, cells, ..Row::default() }]);
        let early = is_concurrent.then(|| t.begin(append(rows.clone())));
        evolve(&mut t, SchemaChange::Rename { column: "x".into(), to: "y".into() }, &[("y", "#7")]);
        let a = early.unwrap_or_else(|| t.begin(append(rows.clone())));
        t.commit_rows(a, t.rows().plus(&labelled(&rows, "#7")));
        t.check(expected);
    }
}

#[test]
fn a_new_table_has_the_partitioning_and_the_format_version_that_were_asked_for() {
    let by_key = vec![PartitionField::by("key")];
    for (format, partition_by, writer, expected) in [
        (Iceberg, by_key.clone(), 2, &[][..]),
        (Iceberg, vec![], 2, BAD),
        (Iceberg, by_key.clone(), 1, BAD),
        (Iceberg, by_key.clone(), 3, BAD),
        (Delta, by_key.clone(), 3, &[]),
        (Delta, by_key.clone(), 1, BAD),
    ] {
        let mut t = Trial::blank(format);
        let asked = TableDefinition {
            partition_by: by_key.clone(),
            format_version: Some(2),
            ..definition()
        };
        t.run_alter(Op::Create(asked), |p| {
            (p.schema, p.partition_by) = (Some(schema(&[])), Some(partition_by));
            p.protocol = Some(Protocol { writer, ..Protocol::default() });
        });
        t.check(expected);
    }
}

#[test]
fn a_restore_brings_back_the_partitioning_and_the_properties() {
    for (restores, expected) in
        [([true, true], &[][..]), ([false, true], BAD), ([true, false], BAD)]
    {
        let mut t = Trial::new(Delta);
        let (old, partition_by) = (t.state(MAIN), vec![PartitionField::by("key")]);
        t.run_alter(Op::EvolvePartitioning { partition_by: partition_by.clone() }, |p| {
            p.partition_by = Some(partition_by)
        });
        let properties = std::collections::BTreeMap::from([("a".into(), "b".into())]);
        t.run_alter(Op::SetProperties { properties: properties.clone() }, |p| {
            p.properties = Some(properties)
        });
        let a = t.begin(Op::Restore { to: At::Version(1), fast_forward: false });
        t.publish(a, Some(old), |p| {
            p.partition_by = restores[0].then(Vec::new);
            p.properties = restores[1].then(Default::default);
        });
        t.check(expected);
    }
}
