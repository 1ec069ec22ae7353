//! A folder to run the binary in, and what a run left there.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// The lines that every scenario starts with, on the cheapest client.
pub(crate) const HEAD: &str =
    "version: 1\nname: case\nclaim: It holds.\nclients: [iceberg-reference]\n";

pub(crate) struct Desk(tempfile::TempDir);

pub(crate) struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `case.yaml`, which holds [`HEAD`] and then `body`.
    pub(crate) fn with_case(body: &str) -> Self {
        let desk = Self::new();
        desk.write("case.yaml", format!("{HEAD}{body}"));
        desk
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn result(&self, run: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{run}/result.json"))).unwrap()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lakequake"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.0).stdin(Stdio::null());
        command.env("LAKEQUAKE_CACHE", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// Writes a driver that relays to a built-in client, and returns the `--client` for it.
    /// Bash runs `before` with each `$request`, and `after` with its `$reply` too.
    pub(crate) fn relay(&self, client: &str, before: &str, after: &str) -> &'static str {
        let binary = shlex::try_quote(env!("CARGO_BIN_EXE_lakequake")).unwrap();
        let script = format!(
            r#"coproc real {{ exec {binary} internal-driver {client}; }}
            while read -r request; do
                {before}
                printf '%s\n' "$request" >&"${{real[1]}}"
                read -r reply <&"${{real[0]}}"
                {after}
                printf '%s\n' "$reply"
            done"#
        );
        self.write("relay.sh", script);
        "--client 'exec:bash relay.sh'"
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stderr, self.stdout);
        assert!(said.contains(text), "no {text:?} in:\n{said}");
        self
    }
}

/// One field of each item of a JSON list.
pub(crate) fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

pub(crate) fn has_minio() -> bool {
    has_program("minio")
}

pub(crate) fn has_uv() -> bool {
    has_program("uv")
}

pub(crate) fn has_spark() -> bool {
    ["uv", "java", "mvn"].into_iter().all(has_program)
}

fn has_program(name: &str) -> bool {
    let is_there = which::which(name).is_ok();
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "CI needs `{name}` on PATH");
        // Unlike `eprintln!`, this is not captured.
        let note = format!("skipped: no `{name}` on PATH\n");
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    is_there
}
