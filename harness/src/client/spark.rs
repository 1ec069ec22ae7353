//! Spark's clients: a pyspark that fits the format's release, its jars, and an archive of the
//! classes that a JVM loads from them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use lakequake_history::protocol::FromDriver;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::python::{self, Installed, Python};
use super::spec::{PythonSpec, Release, release_numbers};
use super::{Cluster, Master, Process, cache, maven};
use crate::reaper::Reaper;
use crate::scenario::read_data;

const MODULE: &str = "lakequake_drivers.spark";
const CLUSTER: &str = "lakequake_drivers.spark.cluster";
const LOCK_SERVER: &str = "lakequake_drivers.spark.zookeeper";
/// The file in the drivers' home by which they find it.
const LOCK_SERVER_ADDRESS: &str = "zookeeper-address";

static FITS: LazyLock<BTreeMap<String, Vec<Fit>>> = LazyLock::new(|| {
    let file = include_bytes!("../../../drivers/python/lakequake_drivers/spark/releases.yaml");
    read_data(file).map_err(|problem| problem.in_file("releases.yaml")).expect("it is compiled in")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fit {
    since: String,
    pyspark: String,
    jars: Vec<String>,
}

/// The driver's argument.
#[derive(Serialize)]
struct Installation<'a> {
    format: &'a str,
    version: &'a str,
    java_home: Option<PathBuf>,
    jars: Vec<PathBuf>,
    classes: PathBuf,
    master: Option<String>,
    workers: u32,
    speculate_after_ms: Option<u128>,
}

/// They serve until they are dropped.
#[derive(Default)]
pub(super) struct Servers {
    /// For Hudi's locks, if this client is the run's first to need it.
    locks: Option<Process>,
    pub cluster: Option<Process>,
}

/// The clients, each with the oldest release that it drives.
pub(super) fn clients() -> impl Iterator<Item = (&'static str, &'static str)> {
    FITS.iter().map(|(name, fits)| (name.as_str(), fits[0].since.as_str()))
}

pub(super) async fn install(
    spec: &PythonSpec,
    cluster: Option<&Cluster>,
    reaper: &Arc<Reaper>,
) -> anyhow::Result<(Installed, Servers)> {
    // Spark would try for a minute.
    if let Some(Master::At(address)) = cluster.map(|cluster| cluster.master) {
        let answer = tokio::net::TcpStream::connect(address).await;
        answer.with_context(|| format!("no Spark master answers at {address}"))?;
    }
    let java_home =
        std::env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let java = which::which(java_home.as_ref().map_or("java".into(), |home| home.join("bin/java")))
        .context("Spark needs Java 17, in JAVA_HOME or on PATH")?;
    let (python, name, fits) = (Python::find(reaper)?, spec.name, &FITS[spec.name]);
    // The environment, and the artifacts that go with the Spark in it.
    let prepare = async |fit: &Fit, version: &str| {
        let ours = format!("[0]\npyspark=={}\npyarrow", fit.pyspark);
        let wanted = python::requirements(&ours, "0", &spec.pins);
        let environment = python.environment("pyspark", None, &wanted, &[]).await?;
        let artifacts = artifacts(fit, version, &jars_of_pyspark(&environment))?;
        anyhow::Ok((environment, artifacts))
    };

    let version = match &spec.release {
        Release::Version(version) => version.clone(),
        _ => {
            let (_, artifacts) = prepare(&fits[fits.len() - 1], "").await?;
            maven::latest(artifacts[0].trim_end_matches(':'), &fits[0].since, reaper)
                .await
                .with_context(|| format!("cannot find the latest release of {name}"))?
        }
    };
    let (environment, artifacts) = prepare(fit(fits, &version), &version).await?;

    // An archive of classes fits one build of Java and one class path.
    let built = std::fs::metadata(&java)?.modified()?;
    let key = XxHash3_64::oneshot(format!("{java:?} {built:?} {environment:?}").as_bytes());
    let folder = cache::folder("spark")?.join(format!("{name}-{version}-{key:016x}"));
    let (list, _turn) = (folder.join("jars.json"), cache::lock(&folder).await?);
    let known = std::fs::read(&list).ok().and_then(|list| serde_json::from_slice(&list).ok());
    let known = known.filter(|jars: &Vec<PathBuf>| jars.iter().all(|jar| jar.exists()));
    let is_new = known.is_none();
    let mut installation = Installation {
        format: name.trim_start_matches("spark-"),
        version: &version,
        java_home,
        jars: if let Some(jars) = known { jars } else { maven::jars(&artifacts, reaper).await? },
        classes: folder.join("classes.jsa"),
        master: None,
        workers: cluster.map_or(0, |cluster| cluster.workers),
        speculate_after_ms: cluster.and_then(|cluster| cluster.speculate_after_ms),
    };
    let command = |module, installation: &Installation| {
        anyhow::Ok(python.command(&environment, module, &serde_json::to_string(installation)?))
    };
    let mut servers = Servers::default();
    if installation.format == "hudi" && !reaper.scratch().join(LOCK_SERVER_ADDRESS).exists() {
        let server = start(&command(LOCK_SERVER, &installation)?, reaper).await;
        servers.locks = Some(server.context("cannot start ZooKeeper")?);
    }
    if is_new {
        std::fs::create_dir_all(&folder)?;
        let rehearsal = [command(MODULE, &installation)?, vec!["rehearse".into()]].concat();
        start(&rehearsal, reaper).await.context("cannot start Spark")?;
        std::fs::write(list, serde_json::to_vec(&installation.jars)?)?;
    }
    installation.master = match cluster.map(|cluster| cluster.master) {
        None => None,
        Some(Master::At(address)) => Some(format!("spark://{address}")),
        Some(Master::Own) => {
            let server = start(&command(CLUSTER, &installation)?, reaper).await;
            let server = servers.cluster.insert(server.context("cannot start Spark's cluster")?);
            Some(std::fs::read_to_string(server.group.address())?)
        }
    };
    let command = command(MODULE, &installation)?;
    let spec = PythonSpec { release: Release::Version(version), ..spec.clone() };
    Ok((Installed { command, spec }, servers))
}

/// Runs a command until it says that it is ready.
async fn start(command: &[OsString], reaper: &Arc<Reaper>) -> anyhow::Result<Process> {
    let mut process = Process::spawn(command, reaper)?;
    let reply = process.ask_calmly(None, cache::STEP_DEADLINE).await?;
    ensure!(reply == FromDriver::Ready, "the driver did not get ready");
    Ok(process)
}

fn fit<'a>(fits: &'a [Fit], version: &str) -> &'a Fit {
    let applies = |fit: &&Fit| release_numbers(&fit.since) <= release_numbers(version);
    fits.iter().rfind(applies).unwrap_or(&fits[0])
}

fn jars_of_pyspark(environment: &Path) -> Vec<String> {
    // They lie in `lib/pythonX.Y/site-packages/pyspark/jars`.
    let files = walkdir::WalkDir::new(environment.join("lib")).min_depth(5).max_depth(5);
    let stem =
        |file: walkdir::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".jar")?.into());
    files.into_iter().flatten().filter_map(stem).collect()
}

/// Fills in the versions from the names of pyspark's own jars.
fn artifacts(fit: &Fit, version: &str, jars: &[String]) -> anyhow::Result<Vec<String>> {
    let after = |start: &str| {
        let rest = jars.iter().find_map(|jar| jar.strip_prefix(start));
        rest.with_context(|| format!("this pyspark has no jar that begins with {start}"))
    };
    let (scala, spark) = after("spark-core_")?.split_once('-').unwrap_or_default();
    let spark = spark.split('.').take(2).collect::<Vec<_>>().join(".");
    let hadoop = after("hadoop-client-api-")?;
    let values =
        [("{version}", version), ("{spark}", &spark), ("{scala}", scala), ("{hadoop}", hadoop)];
    let fill =
        |jar: &String| values.iter().fold(jar.clone(), |jar, (name, to)| jar.replace(name, to));
    Ok(fit.jars.iter().map(fill).collect())
}

#[cfg(test)]
mod tests {
    use super::{FITS, artifacts, fit};

    #[test]
    fn a_release_gets_the_spark_of_its_age() {
        let spark = |name: &str, version| &fit(&FITS[name], version).pyspark[..3];
        assert_eq!(
            ["1.9.2", "1.10.0", "1.12.0"].map(|v| spark("spark-iceberg", v)),
            ["3.5", "4.0", "4.1"]
        );
        assert_eq!(
            ["3.3.0", "4.0.1", "4.4.1"].map(|v| spark("spark-delta", v)),
            ["3.5", "4.0", "4.1"]
        );
    }

    #[test]
    fn the_jars_follow_the_spark_that_is_installed() {
        let installed = ["hadoop-client-api-3.4.1", "spark-core_2.13-4.0.2"].map(String::from);
        assert_eq!(
            artifacts(fit(&FITS["spark-delta"], "4.4.1"), "4.4.1", &installed).unwrap(),
            ["io.delta:delta-spark_4.0_2.13:4.4.1", "org.apache.hadoop:hadoop-aws:3.4.1"]
        );
    }
}
