//! How a user names a client.

use std::fmt;
use std::str::FromStr;

use super::builtin::BUILTINS;
use crate::scenario::nearest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ClientSpec {
    /// A Rust client inside this binary.
    Builtin { name: &'static str, defect: Option<&'static str> },
}

impl ClientSpec {
    pub(crate) const REFERENCE: Self = Self::Builtin { name: "iceberg-reference", defect: None };
    pub(crate) const DEFAULTS: [Self; 2] = [
        Self::Builtin { name: "delta-rs", defect: None },
        Self::Builtin { name: "iceberg-rust", defect: None },
    ];

    /// Whether it runs code that lakequake did not choose, which a scenario file may not ask for.
    pub(crate) fn runs_users_code(&self) -> bool {
        match self {
            Self::Builtin { .. } => false,
        }
    }
}

impl FromStr for ClientSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase().replace('_', "-");
        let (name, defect) =
            lower.split_once('+').map_or((&*lower, None), |(name, defect)| (name, Some(defect)));
        let builtin = BUILTINS.iter().find(|builtin| builtin.name == name);
        let builtin = builtin.ok_or_else(|| {
            format!(
                "unknown client `{name}`; {}",
                nearest(name, BUILTINS.iter().map(|builtin| builtin.name))
            )
        })?;
        let planted = || (builtin.defects)().into_iter().map(|(name, _)| name);
        let defect = defect.map(|defect| {
            planted().find(|known| *known == defect).ok_or_else(|| {
                format!("{name} has no planted defect `{defect}`; {}", nearest(defect, planted()))
            })
        });
        Ok(Self::Builtin { name: builtin.name, defect: defect.transpose()? })
    }
}

impl fmt::Display for ClientSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin { name, defect: None } => f.write_str(name),
            Self::Builtin { name, defect: Some(defect) } => write!(f, "{name}+{defect}"),
        }
    }
}
