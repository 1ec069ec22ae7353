//! `explore --corpus`.

use serde_json::json;

use crate::rig::{Desk, each};

const CLIENT: &str = "iceberg-reference+refusal-after-commit";

#[test]
fn the_next_search_tries_the_reproducers_first_and_goes_on_from_the_coverage() {
    let desk = Desk::with_case("script: [append]");
    desk.run(&format!("sweep case.yaml --client {CLIENT} --fault error_after --out found"))
        .exits(1);
    let id = desk.result("found")["findings"][0]["id"].as_str().unwrap().to_owned();
    desk.write(
        &format!("corpus/{CLIENT}/finding-{id}.yaml"),
        desk.read("found/findings/1/scenario.yaml"),
    );
    desk.write(&format!("corpus/{CLIENT}/coverage-torn.json"), "{\"searches\":");

    // With no fault, only the reproducer can show this defect.
    let explore =
        format!("explore --client {CLIENT} --no-faults --corpus corpus --seed 1 --budget 6s");
    desk.run(&format!("{explore} --out first")).exits(1).says("1 still show").says("is left alone");
    assert_eq!(each(&desk.result("first")["findings"], "id"), [json!(id)]);
    desk.run(&format!("{explore} --out second")).exits(1);
    let [first, second] = ["first", "second"].map(|run| desk.result(run)["explored"][0].take());
    let count = |it: &serde_json::Value, name: &str| it[name].as_u64().unwrap();
    assert_eq!(count(&second, "goals") - count(&second, "new_goals"), count(&first, "goals"));
    assert!(count(&second, "new_goals") > 0);
    assert_eq!(std::fs::read_dir(desk.path(format!("corpus/{CLIENT}"))).unwrap().count(), 3);

    desk.write("file", "");
    desk.run("explore --corpus file --out never").exits(2).says("--corpus");
}
