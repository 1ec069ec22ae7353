//! How a user names a client.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::builtin::BUILTINS;
use super::python::PACKAGES;
use super::spark;
use crate::scenario::nearest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ClientSpec {
    /// A Rust client inside this binary.
    Builtin {
        name: &'static str,
        defect: Option<&'static str>,
    },
    Python(PythonSpec),
    /// The release is that of the format's library.
    Spark(PythonSpec),
    /// Anyone's driver: a command line, split as a shell would and run without one.
    Exec(String),
}

/// `NAME@RELEASE`, then any further requirements after commas.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PythonSpec {
    pub name: &'static str,
    pub release: Release,
    pub pins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Release {
    Latest,
    Version(String),
    Wheel(PathBuf),
}

impl ClientSpec {
    pub(crate) const REFERENCE: Self = Self::Builtin { name: "iceberg-reference", defect: None };
    pub(crate) const DEFAULTS: [Self; 2] = [
        Self::Builtin { name: "delta-rs", defect: None },
        Self::Builtin { name: "iceberg-rust", defect: None },
    ];

    /// The clients that lakequake has drivers for.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        let packages = PACKAGES.into_iter().chain(spark::clients()).map(|(name, _)| name);
        BUILTINS.iter().map(|builtin| builtin.name).chain(packages)
    }

    /// Whether this names the other. `latest` stands for any release here.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Python(this), Self::Python(that)) | (Self::Spark(this), Self::Spark(that)) => {
                this.name == that.name && (this.release == Release::Latest || this == that)
            }
            _ => self == other,
        }
    }

    pub(crate) fn is_jvm(&self) -> bool {
        matches!(self, Self::Spark(_))
    }

    /// Whether it runs code that lakequake did not choose, which a scenario file may not ask for.
    pub(crate) fn runs_users_code(&self) -> bool {
        match self {
            Self::Builtin { .. } => false,
            Self::Python(python) | Self::Spark(python) => {
                matches!(python.release, Release::Wheel(_)) || !python.pins.is_empty()
            }
            Self::Exec(_) => true,
        }
    }
}

/// The numbers at the start of a version, as 1 and 7 and 0 of `1.7.0rc1`.
pub(super) fn release_numbers(version: &str) -> Vec<u32> {
    let numeric =
        version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|number| number.parse().ok()).collect()
}

impl FromStr for ClientSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, rest) = text.split_at(text.find([':', '@', '+']).unwrap_or(text.len()));
        let name = name.to_lowercase().replace('_', "-");
        if let ("exec", Some(command)) = (&*name, rest.strip_prefix(':')) {
            let is_whole = shlex::split(command).is_some_and(|words| !words.is_empty());
            return if is_whole {
                Ok(Self::Exec(command.trim().to_owned()))
            } else {
                Err("`exec:` needs a command, with its quotes closed".to_owned())
            };
        }
        let mut packages = PACKAGES.into_iter().chain(spark::clients());
        if let Some((name, oldest)) = packages.find(|(known, _)| *known == name) {
            let rest = rest
                .strip_prefix('@')
                .ok_or_else(|| format!("{name} needs a release, as in {name}@latest"))?;
            let spec = python(name, oldest, rest)?;
            return if name.starts_with("spark-") {
                on_spark(spec)
            } else {
                Ok(Self::Python(spec))
            };
        }

        let builtin = BUILTINS.iter().find(|builtin| builtin.name == name);
        let builtin = builtin.ok_or_else(|| {
            format!("unknown client `{name}`; {}, or exec:COMMAND", nearest(&name, Self::names()))
        })?;
        let planted = || (builtin.defects)().into_iter().map(|(name, _)| name);
        let defect =
            match rest.strip_prefix('+').map(|defect| defect.to_lowercase().replace('_', "-")) {
                None if rest.is_empty() => None,
                None => return Err(format!("{name} is built in, at one version")),
                Some(defect) => {
                    let unknown = || {
                        format!(
                            "{name} has no planted defect `{defect}`; {}",
                            nearest(&defect, planted())
                        )
                    };
                    Some(planted().find(|known| *known == defect).ok_or_else(unknown)?)
                }
            };
        Ok(Self::Builtin { name: builtin.name, defect })
    }
}

fn python(name: &'static str, oldest: &str, text: &str) -> Result<PythonSpec, String> {
    let mut parts: Vec<String> = Vec::new();
    for part in text.split(',').map(str::trim) {
        match parts.last_mut() {
            // The commas of `pyarrow>=18,<20` and `pyiceberg[s3fs,snappy]` belong to those.
            Some(last)
                if part.starts_with(['<', '>', '=', '!', '~'])
                    || last.rfind('[') > last.rfind(']') =>
            {
                *last += &format!(",{part}")
            }
            _ => parts.push(part.to_owned()),
        }
    }
    let (release, pins) = (parts.remove(0), parts);
    if let Some(pin) = pins.iter().find(|pin| !pin.starts_with(|c: char| c.is_ascii_alphanumeric()))
    {
        return Err(format!("`{pin}` is no requirement such as pyarrow==18.1.0"));
    }
    let version = release.to_lowercase();
    let version = version.strip_prefix('v').unwrap_or(&version);
    let numbers = release_numbers(version);
    let release = if release.ends_with(".whl") {
        Some(PathBuf::from(&release))
            .filter(|path| path.is_file())
            .map(Release::Wheel)
            .ok_or(format!("there is no wheel at {release}"))?
    } else if version == "latest" {
        Release::Latest
    } else if numbers.is_empty() || !version.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
    {
        return Err(format!("`{release}` is not a version, `latest` or the path of a wheel"));
    } else if numbers < release_numbers(oldest) {
        return Err(format!("lakequake drives {name} from {oldest} on"));
    } else {
        Release::Version(version.to_owned())
    };
    Ok(PythonSpec { name, release, pins })
}

fn on_spark(spec: PythonSpec) -> Result<ClientSpec, String> {
    if matches!(spec.release, Release::Wheel(_)) {
        return Err(format!("{} takes a version or `latest`, and no wheel", spec.name));
    }
    Ok(ClientSpec::Spark(spec))
}

impl fmt::Display for ClientSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin { name, defect: None } => f.write_str(name),
            Self::Builtin { name, defect: Some(defect) } => write!(f, "{name}+{defect}"),
            Self::Exec(command) => write!(f, "exec:{command}"),
            Self::Python(PythonSpec { name, release, pins })
            | Self::Spark(PythonSpec { name, release, pins }) => {
                match release {
                    Release::Latest => write!(f, "{name}@latest")?,
                    Release::Version(version) => write!(f, "{name}@{version}")?,
                    Release::Wheel(path) => write!(f, "{name}@{}", path.display())?,
                }
                pins.iter().try_for_each(|pin| write!(f, ",{pin}"))
            }
        }
    }
}
