//! Checkpoints and log compaction files, which readers take in place of the entries.

use std::collections::BTreeMap;

use lakequake_history::{Body, FlawKind};
use serde::Deserialize;

use super::actions::Actions;
use super::checkpoint;
use super::differences::Differences;
use super::log::Log;
use super::paths::{Part, Set};
use super::state::State;
use crate::location::Location;
use crate::report::{Report, Stop};
use crate::{Files, Sender};

/// A writer may round the time up to the second when it asks which tombstones have expired.
const CLOCK_GRAIN_MS: i64 = 1000;

#[derive(Clone, Default)]
pub(super) struct Shortcuts {
    /// Those that wait for the log to reach their version.
    waiting: BTreeMap<usize, Vec<Shortcut>>,
    /// The replays that the last checkpoint and the last compaction needed, from which the next go on.
    at_checkpoint: State,
    before_compaction: State,
}

#[derive(Clone)]
struct Shortcut {
    sender: Sender,
    path: String,
    /// Absent if it could not be read.
    actions: Option<Actions>,
    /// The first version that a log compaction file covers.
    from: Option<usize>,
    features: Vec<&'static str>,
}

/// The means to read files during one write.
pub(super) struct Reading<'a> {
    pub(super) location: &'a Location,
    pub(super) files: &'a dyn Files,
    pub(super) report: &'a mut Report,
}

impl Reading<'_> {
    /// Adds a file's actions, and says whether it could be read.
    fn add(&mut self, path: &str, actions: &mut Actions) -> Result<bool, Stop> {
        let push = |name: &str, action| actions.push(name, action, self.location);
        let decode = |content| checkpoint::each_action(path, content, push);
        Ok(self.report.read(self.files, path, decode)?.is_some())
    }
}

impl Shortcuts {
    /// Forgets the replays, since an entry now has other content.
    pub(super) fn reset(&mut self) {
        (self.at_checkpoint, self.before_compaction) = Default::default();
    }

    pub(super) fn part_written(
        &mut self,
        part: &Part,
        path: &str,
        log: &mut Log,
        with: &mut Reading,
    ) -> Result<(), Stop> {
        let Some(paths) = log.add_part(part, path) else { return Ok(()) };
        let (mut actions, mut whole) = (Actions::default(), true);
        for path in &paths {
            whole &= with.add(path, &mut actions)?;
        }
        let sidecars = std::mem::take(&mut actions.sidecars);
        for sidecar in &sidecars {
            if !log.has_sidecar(sidecar) {
                let detail = format!("The checkpoint's sidecar {sidecar} does not exist.");
                with.report.flaw(FlawKind::Checkpoint, path, detail);
            }
            whole &= with.add(sidecar, &mut actions)?;
        }
        let is_v2 = actions.checkpoint_version.is_some() || matches!(part.set, Set::Named(_));
        if whole && is_v2 && actions.checkpoint_version != Some(part.version as i64) {
            let detail = "The checkpoint has no `checkpointMetadata` with its version.";
            with.report.flaw(FlawKind::Checkpoint, path, detail.into());
        }
        let features = [
            is_v2.then_some("v2_checkpoint"),
            (!sidecars.is_empty()).then_some("sidecar"),
            (paths.len() > 1).then_some("multi_part_checkpoint"),
        ];
        log.set_sidecars(part, path, sidecars);
        self.waiting.entry(part.version).or_default().push(Shortcut {
            sender: with.report.sender,
            path: path.to_owned(),
            actions: whole.then_some(actions),
            from: None,
            features: features.into_iter().flatten().collect(),
        });
        Ok(())
    }

    pub(super) fn compaction_written(
        &mut self,
        (first, last): (usize, usize),
        path: &str,
        with: &mut Reading,
    ) -> Result<(), Stop> {
        let mut actions = Actions::default();
        let whole = with.add(path, &mut actions)?;
        self.waiting.entry(last).or_default().push(Shortcut {
            sender: with.report.sender,
            path: path.to_owned(),
            actions: whole.then_some(actions),
            from: Some(first),
            features: vec!["log_compaction"],
        });
        Ok(())
    }

    /// Holds against the log all those whose versions it has.
    pub(super) fn verify(&mut self, log: &Log, report: &mut Report) {
        while let Some(next) = self.waiting.first_entry()
            && *next.key() < log.versions.len()
        {
            let (version, shortcuts) = next.remove_entry();
            for Shortcut { sender, path, actions, from, features } in shortcuts {
                report.sender = sender;
                if from.is_none() {
                    let (version, attempt) = (version as i64, sender.attempt);
                    report.announce(Body::Checkpointed { version, attempt });
                }
                features
                    .into_iter()
                    .for_each(|it| report.announce(Body::Wrote { feature: it.into() }));
                let found = actions.map(|it| self.differences(&it, from, (version, sender), log));
                let Differences { misleading, omissions, doubts } = found.unwrap_or_default();
                misleading.into_iter().for_each(|it| report.flaw(FlawKind::Checkpoint, &path, it));
                omissions.into_iter().for_each(|it| report.flaw(FlawKind::Omission, &path, it));
                doubts.iter().for_each(|claim| report.unchecked(&path, claim));
            }
        }
    }

    fn differences(
        &mut self,
        actions: &Actions,
        from: Option<usize>,
        (version, sender): (usize, Sender),
        log: &Log,
    ) -> Differences {
        let Some(first) = from else {
            log.replay(&mut self.at_checkpoint, version + 1);
            let is_known = !self.at_checkpoint.incomplete;
            return if is_known {
                let written_ms = sender.wall_ms.saturating_add(CLOCK_GRAIN_MS);
                Differences::of_checkpoint(actions, &self.at_checkpoint, written_ms)
            } else {
                Differences::default()
            };
        };
        log.replay(&mut self.before_compaction, first);
        let entries = log.versions[first..=version].iter().filter_map(|it| it.actions.as_ref());
        let mut stated = self.before_compaction.narrowed(entries.chain([actions]));
        let mut real = stated.clone();
        log.replay(&mut real, version + 1);
        stated.apply(Some(actions));
        if real.incomplete {
            Differences::default()
        } else {
            Differences::of_compaction(&stated, &real)
        }
    }

    /// Reports those of versions that never came, unless `is_reported` says that the gap is.
    pub(super) fn finish(&mut self, is_reported: impl Fn(usize) -> bool, report: &mut Report) {
        for (version, shortcuts) in std::mem::take(&mut self.waiting) {
            for shortcut in shortcuts.iter().filter(|_| !is_reported(version)) {
                report.sender = shortcut.sender;
                let what = if shortcut.from.is_some() { "compacted log" } else { "checkpoint" };
                let detail = format!("The {what} is of version {version}, which has no entry.");
                report.flaw(FlawKind::Checkpoint, &shortcut.path, detail);
            }
        }
    }
}

pub(super) fn check_pointer(path: &str, log: &Log, with: &mut Reading) -> Result<(), Stop> {
    #[derive(Deserialize)]
    struct Pointer {
        version: usize,
    }
    let pointer = with.report.read(with.files, path, |json| Ok(serde_json::from_slice(&json)?))?;
    if let Some(Pointer { version }) = pointer
        && !log.was_checkpointed(version)
    {
        let detail =
            format!("It names a checkpoint of version {version}, which was never complete.");
        with.report.flaw(FlawKind::Checkpoint, path, detail);
    }
    Ok(())
}
