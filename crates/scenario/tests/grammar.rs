//! Scenario files, from their bytes to scenarios and back.

use lakequake_scenario::{Loader, Scenario, library, load, to_yaml};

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
