//! From a scenario's name for a version to the format's own.

use lakequake_history::At;
use lakequake_scenario::VersionSpec;

use super::Workload;
use crate::Halt;
use crate::view::SnapshotView;

impl Workload {
    pub(crate) async fn mark(&self, name: &str) -> Result<(), Halt> {
        let current =
            self.snapshot(&VersionSpec { back: Some(0), ..VersionSpec::default() }).await?;
        self.marks.lock().extend(current.map(|current| (name.to_owned(), current)));
        Ok(())
    }

    pub(super) async fn snapshot(
        &self,
        version: &VersionSpec,
    ) -> Result<Option<SnapshotView>, Halt> {
        if let Some(mark) = &version.mark {
            return Ok(self.marks.lock().get(mark).copied());
        }
        let (table, reference) = (self.name.clone(), version.reference.clone());
        if version.oldest {
            let oldest = self.journal.with_recorder(move |recorder| {
                recorder.view.table(&table)?.numbered(recorder.oldest_restorable(&table)?)
            });
            return Ok(oldest.await?);
        }
        let back = version.back.unwrap_or(u32::from(reference.is_none()));
        Ok(self
            .journal
            .look(move |view| view.table(&table)?.back(reference.as_deref(), back))
            .await?)
    }

    pub(super) async fn at(&self, version: &VersionSpec) -> Result<Option<At>, Halt> {
        Ok(self.snapshot(version).await?.map(|snapshot| match &version.reference {
            // Two milliseconds on, the time is past the version's own however that was rounded.
            _ if version.by_time => At::Timestamp(self.journal.wall_ms(snapshot.answered_us) + 2),
            Some(name) => At::Ref(name.clone()),
            None => At::Version(snapshot.version),
        }))
    }
}
