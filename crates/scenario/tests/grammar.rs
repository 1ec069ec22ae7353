//! Scenario files, from their bytes to scenarios and back.

use lakequake_scenario::{Loader, Predicate, Scenario, library, load, to_yaml};

fn loaded(body: &str, set: &[(&str, &str)]) -> Result<Vec<Scenario>, String> {
    let set = set.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
    let text = format!("version: 1\nname: case\nclaim: It holds.\n{body}");
    load(text.as_bytes(), &mut Loader::new(set, None)).map_err(|it| it.in_file("case").to_string())
}

fn written(body: &str) -> String {
    to_yaml(&loaded(body, &[]).unwrap()[0]).unwrap()
}

#[test]
fn every_shipped_scenario_is_written_as_a_file_that_means_the_same() {
    for file in library::shipped_files() {
        for scenario in load(&file.bytes, &mut Loader::default()).unwrap() {
            let text = to_yaml(&scenario).unwrap();
            let again = load(text.as_bytes(), &mut Loader::default()).expect(&text);
            assert_eq!(serde_json::json!(again), serde_json::json!([scenario]), "{text}");
        }
    }
}

#[test]
fn a_shorthand_means_its_long_form() {
    assert_eq!(written("script: Read-Changes"), written("script: [{do: {read_changes: {}}}]"));
    assert_eq!(
        written("script: [{do: {append: 1_000}, at: commit, inject: deny}]"),
        written(
            "script: [{do: {append: {rows: 1000}}, at: {class: commit}, inject: {fault: deny}}]"
        )
    );
}

#[test]
fn each_combination_is_a_scenario_unless_a_value_is_set() {
    let body = "for_each: {a: [1, 2], b: [read, history]}\nscript: [append: $a, $b]";
    let names = |set| Vec::from_iter(loaded(body, set).unwrap().into_iter().map(|it| it.name));
    assert_eq!(names(&[]).len(), 4);
    assert_eq!(names(&[("a", "7")]), ["case[a=7,b=read]", "case[a=7,b=history]"]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (body, complaint) in [
        ("script:\n  - append\n  - apend", "case:6: unknown name `apend`"),
        ("script:\n  - append\n  - resume: nobody", "case:6: unknown paused actor"),
        ("script: [append]\nclients: ['exec:rm']", "case:5: a scenario cannot name a command"),
    ] {
        let error = loaded(body, &[]).unwrap_err();
        assert!(error.starts_with(complaint), "{error}");
    }
}

const COLUMNS: &str =
    "table: {columns: {price: double, Unit Name: string, box: 'struct<x:int>'}}\n";

#[test]
fn a_filter_binds_as_in_sql_in_any_letter_case() {
    let scenario = &loaded(&format!("{COLUMNS}script: read"), &[]).unwrap()[0];
    let columns = scenario.columns_ever(&scenario.all_tables()[0]);
    let read = |text: &str| text.parse::<Predicate>().unwrap().typed(&columns).unwrap().to_string();
    assert_eq!(
        read("not price=1 and box.x between -1 And 2 or \"Unit Name\" not like 'a\\_%'"),
        "NOT (price = 1.0) AND box.x >= -1 AND box.x <= 2 OR NOT (\"Unit Name\" LIKE 'a\\_%')"
    );
    assert_eq!(
        read("(price != '-inf' OR key in (1,2)) is null"),
        "(price <> '-inf' OR key IN (1, 2)) IS NULL"
    );
}

#[test]
fn a_mistake_in_data_is_named_with_its_line() {
    let deep = format!("read: {{where: {}price = 1}}", "NOT ".repeat(10_000));
    for (step, complaint) in [
        ("append: {values: [{prise: 1}]}", "unknown column `prise`"),
        ("append: {values: [{price: '1,5'}]}", "`1,5` does not fit the type double"),
        ("append: {values: [{box: {y: 1}}]}", "unknown field `y`"),
        ("append: {values: [{origin: 1}]}", "cannot be given"),
        ("append: {values: [{key: null}]}", "a key is a number"),
        ("append: {values: [{}], rows: 2}", "in place of `rows`"),
        ("append: {batch: [large, view]}", "give one of"),
        ("read: {where: price = NaN}", "cannot be read at `NaN`"),
        ("read: {where: price = 'NaN'}", "write `IS NAN`"),
        ("read: {where: price < 1; DROP TABLE t}", "cannot be read at `; DROP"),
        (&deep, "to 32 levels"),
        ("delete: {set: {price: 1}}", "only `update`"),
        ("update: {set: {key: 1}}", "keeps its key"),
        ("upsert: {clauses: [matched, matched]}", "an earlier clause"),
        ("upsert: {clauses: not_matched_by_source}", "needs `set` or `delete`"),
        ("evolve_schema: {add: {column: y, within: price}}", "no struct"),
        ("transaction: [read]", "a transaction has"),
    ] {
        let error = loaded(&format!("{COLUMNS}script:\n  - append\n  - {step}"), &[]).unwrap_err();
        assert!(error.starts_with("case:7: ") && error.contains(complaint), "{error}");
    }
}
