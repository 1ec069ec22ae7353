//! The harness's parsers of clients' names and output, with one client of each sort.

#[path = "../../../harness/src/client/output.rs"]
pub(crate) mod output;
#[path = "../../../harness/src/client/spec.rs"]
mod spec;

pub(crate) use spec::ClientSpec;

mod builtin {
    pub(super) struct Builtin {
        pub name: &'static str,
        pub defects: fn() -> Vec<(&'static str, &'static str)>,
    }

    pub(super) static BUILTINS: [Builtin; 1] =
        [Builtin { name: "delta-rs", defects: || vec![("defect", "")] }];
}

mod python {
    pub(super) const PACKAGES: [(&str, &str); 1] = [("deltalake", "0.16")];
}

mod spark {
    pub(super) fn clients() -> impl Iterator<Item = (&'static str, &'static str)> {
        [("spark-delta", "3.2.1")].into_iter()
    }
}
