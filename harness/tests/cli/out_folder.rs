//! `--out` replaces nothing of the user's.

use crate::rig::Desk;

#[test]
fn a_file_or_a_link_with_the_name_of_a_report_is_left_as_it_is() {
    let desk = Desk::with_case("script: [append]");
    desk.run("run case.yaml --out first").exits(0);
    for name in
        ["summary.md", "report.html", "junit.xml", "scorecard.md", "overlap.md", ".result.json"]
    {
        desk.write(&format!("own-{name}/{name}"), "mine");
        std::fs::create_dir(desk.path(format!("link-{name}"))).unwrap();
        std::os::unix::fs::symlink("../target", desk.path(format!("link-{name}/{name}"))).unwrap();
        for (command, folder) in [("run case.yaml", "own"), ("check first", "link")] {
            desk.run(&format!("{command} --out {folder}-{name}")).exits(2).says(name);
            assert_eq!(desk.path(format!("{folder}-{name}")).read_dir().unwrap().count(), 1);
        }
        assert_eq!(desk.read(&format!("own-{name}/{name}")), "mine");
    }
    assert!(!desk.path("target").exists());
    desk.write("shared/notes.md", "mine");
    desk.run("run case.yaml --out shared").exits(0);
}

#[test]
fn a_file_that_appears_during_the_run_is_not_replaced_either() {
    let desk = Desk::with_case("script: [append]");
    let client = desk.relay("iceberg-reference", "echo mine >run/report.html", "");
    desk.run(&format!("run case.yaml {client} --out run")).exits(4).says("cannot write");
    assert_eq!(desk.read("run/report.html"), "mine\n");
}

#[test]
fn the_summary_names_no_report_that_could_not_be_written() {
    let desk = Desk::with_case("script: [append]");
    desk.run("run case.yaml --out first").exits(0);
    let ran = desk.run_within("-f 1", "check first --out full").exits(4).says("cannot write");
    assert!(ran.stdout.contains("Verdict:") && !ran.stdout.contains("full/"), "{}", ran.stdout);
    assert_eq!(desk.path("full").read_dir().unwrap().count(), 1);
}

#[test]
fn a_scenario_is_not_copied_through_a_link() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("mine/smoke")).unwrap();
    std::os::unix::fs::symlink("../../target", desk.path("mine/smoke/smoke.yaml")).unwrap();
    desk.run("scenarios smoke --copy mine").exits(2).says("exists already");
    assert!(!desk.path("target").exists());
}
