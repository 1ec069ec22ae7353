//! What a user needs who has the binary and no checkout.

use std::process::Command;

use crate::rig::{Desk, Ran, has_uv};

const VALIDATE: &str = "import glob, json, jsonschema, yaml
schema = json.load(open('schema.json'))
jsonschema.Draft7Validator.check_schema(schema)
for path in sorted(glob.glob('**/*.yaml', recursive=True)):
    scenario = json.loads(json.dumps(yaml.safe_load(open(path))))
    if not jsonschema.Draft7Validator(schema).is_valid(scenario):
        print(path)";

#[test]
fn shipped_scenarios_are_listed_and_copied_out_but_never_over_a_file() {
    let desk = Desk::new();
    let listing = desk.run("scenarios Gates smoke").exits(0).stdout;
    assert_eq!(listing.lines().count(), 3);
    assert!(listing.contains("smoke/smoke: Writers, readers"));
    desk.run("scenarios smok").exits(2).says("the nearest is `smoke`");

    desk.run("scenarios smoke --copy 'my copies'").exits(0);
    desk.run("validate 'my copies'").exits(0).says("valid: smoke");
    desk.write("my copies/smoke/smoke.yaml", "edited");
    desk.run("scenarios gates smoke --copy 'my copies'").exits(2).says("exists already");
    assert_eq!(desk.read("my copies/smoke/smoke.yaml"), "edited");
    assert!(!desk.path("my copies/portfolio").exists());
}

#[test]
fn the_schema_takes_every_shipped_scenario_and_no_misspelling() {
    if !has_uv() {
        return;
    }
    let desk = Desk::with_case("scirpt: [append]");
    desk.write(
        "fault.yaml",
        "{version: 1, name: a, claim: b, script: [{do: append, inject: kil}]}",
    );
    desk.write("option.yaml", "{version: 1, name: a, claim: b, script: [append: {rosw: 1}]}");
    desk.write("step.yaml", "{version: 1, name: a, claim: b, script: [apend]}");
    desk.write("good/every-key.yaml", include_str!("every-key.yaml"));
    desk.run("scenarios --copy good").exits(0);
    desk.write("schema.json", desk.run("schema").exits(0).stdout);
    let mut python = Command::new("uv");
    python.args([
        "run",
        "--no-project",
        "--with",
        "jsonschema",
        "--with",
        "pyyaml",
        "python",
        "-c",
    ]);
    let refused = Ran::of(python.arg(VALIDATE).current_dir(desk.path(""))).exits(0).stdout;
    assert_eq!(refused, "case.yaml\nfault.yaml\noption.yaml\nstep.yaml\n");
}

#[test]
fn bash_completes_a_command_and_an_option() {
    let desk = Desk::new();
    desk.write("script", desk.run("completions bash").exits(0).stdout);
    let complete = r#"source ./script
        COMP_WORDS=(lakequake cer) COMP_CWORD=1; _lakequake lakequake cer lakequake; echo "$COMPREPLY"
        COMP_WORDS=(lakequake run --bas) COMP_CWORD=2; _lakequake lakequake --bas run; echo "$COMPREPLY""#;
    let ran = Ran::of(Command::new("bash").args(["-c", complete]).current_dir(desk.path("")));
    assert_eq!(ran.stdout, "certify\n--baseline\n");
}

#[test]
fn each_command_has_examples_that_it_accepts() {
    let desk = Desk::new();
    let help = desk.run("--help").exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let listed = listed.filter(|line| !line.starts_with("   "));
    for command in
        listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help")
    {
        let help = desk.run(&format!("{command} --help")).exits(0).stdout;
        let examples = help.lines().filter_map(|line| line.strip_prefix("  lakequake "));
        assert!(examples.clone().count() > 0, "{command}");
        // The parser checks each argument before it comes to this one.
        for example in examples.filter_map(|example| example.split(" > ").next()) {
            let (options, job) = example.split_once(" -- ").unwrap_or((example, ""));
            desk.run(&format!("{options} --help {job}")).exits(0);
        }
    }
}
