//! The manual's links lead somewhere, and its commands and scenarios are ones that lakequake takes.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

use crate::rig::Desk;

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    links: Vec<String>,
    /// Each with its language.
    code: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (text, mut page) = (fs::read_to_string(path).unwrap(), Self::default());
        let mut events = TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES));
        while let Some(event) = events.next() {
            let mut content = || {
                String::from_iter(events.by_ref().map_while(|event| match event {
                    Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                    _ => None,
                }))
            };
            match event {
                Event::Start(Tag::Heading { .. }) => {
                    let mut anchor = content().to_lowercase().replace(' ', "-");
                    anchor.retain(|it| it.is_alphanumeric() || "-_".contains(it));
                    page.anchors.push(anchor);
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    page.code.push((language.into_string(), content()));
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                _ => {}
            }
        }
        page
    }
}

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "results"].map(|it| Path::new(ROOT).join(it).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

pub(crate) fn code_on(page: &Path, language: &str) -> Vec<String> {
    let code = Page::read(page).code.into_iter();
    code.filter(|(own, _)| own == language).map(|(_, code)| code).collect()
}

fn code_in(language: &str) -> Vec<String> {
    pages().iter().flat_map(|page| code_on(page, language)).collect()
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for path in pages() {
        for link in Page::read(&path).links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|it| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_parser_takes_each_command() {
    let (desk, scripts) = (Desk::new(), code_in("sh").concat());
    fs::create_dir(desk.path("dist")).unwrap();
    desk.write("dist/deltalake-1.7.1-cp310-abi3-linux_x86_64.whl", "");
    // What the guides keep in variables.
    let scripts = scripts.replace("$k", "1").replace("$mine", "exec:mine");
    let scripts = scripts.replace("--client CLIENT", "--client delta-rs");
    let commands =
        Vec::from_iter(scripts.lines().filter_map(|it| it.trim().strip_prefix("lakequake ")));
    assert!(commands.len() > 50, "{commands:#?}");
    for command in commands {
        let options =
            [" -- ", " > ", " # "].iter().fold(command, |it, end| it.split(end).next().unwrap());
        // The parser checks each argument before it comes to this one.
        desk.run(&format!("{options} --help")).exits(0);
    }
}

#[test]
fn each_whole_scenario_is_valid() {
    let (desk, mut scenarios) = (Desk::new(), code_in("yaml"));
    scenarios.retain(|code| code.starts_with("version: 1"));
    assert!(scenarios.len() > 3);
    for scenario in scenarios {
        desk.write("page.yaml", scenario);
        desk.run("validate page.yaml").exits(0);
    }
}
