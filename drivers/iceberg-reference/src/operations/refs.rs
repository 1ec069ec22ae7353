//! Moving tags and branches.

use anyhow::{Result, ensure};
use iceberg::TableUpdate;
use iceberg::spec::{MAIN_BRANCH, SnapshotRef, SnapshotReference, SnapshotRetention};
use lakequake_history::At;

use crate::commit::{Mark, Plan};
use crate::defect::Defect;
use crate::session::Session;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(super) enum RefKind {
    Tag,
    Branch,
}

impl RefKind {
    fn of(reference: &SnapshotReference) -> Self {
        if reference.is_branch() { Self::Branch } else { Self::Tag }
    }
}

/// Points a ref at a snapshot, or removes it.
pub(super) async fn point(
    session: &Session<'_>,
    kind: RefKind,
    name: &str,
    version: Option<i64>,
) -> Result<()> {
    let is_movable = name != MAIN_BRANCH || (kind == RefKind::Branch && version.is_some());
    ensure!(is_movable, "{MAIN_BRANCH} must remain a branch");
    session
        .alter(|base| {
            let old = base.refs.get(name);
            ensure!(old.is_none_or(|old| RefKind::of(old) == kind), "{name:?} is not a {kind}");
            if base.ref_target(name) == version {
                return Ok(None);
            }
            let ref_name = name.to_owned();
            let update = match version {
                None => TableUpdate::RemoveSnapshotRef { ref_name },
                Some(id) => {
                    let mut reference = base.moved_branch(name, base.snapshot(id)?.snapshot_id());
                    if kind == RefKind::Tag && old.is_none() {
                        reference.retention = SnapshotRetention::Tag { max_ref_age_ms: None };
                    }
                    TableUpdate::SetSnapshotRef { ref_name, reference }
                }
            };
            let requirements = vec![base.assert_ref(name)];
            let (name, wanted) = (name.to_owned(), version.map(|id| (kind, id)));
            let mark = Mark::state(move |table| {
                table.refs.get(&name).map(|r| (RefKind::of(r), r.snapshot_id)) == wanted
            });
            Ok(Some(Plan { requirements, updates: vec![update], mark }))
        })
        .await
}

pub(super) async fn restore(session: &Session<'_>, to: &At, fast_forward: bool) -> Result<()> {
    session
        .alter(|base| {
            let target = base.resolve(to)?;
            if fast_forward && !session.has(Defect::FastForwardDiverges) {
                let parent = |child: &&SnapshotRef| {
                    base.metadata.snapshot_by_id(child.parent_snapshot_id()?)
                };
                let mut line =
                    std::iter::successors(Some(target), parent).map(|it| it.snapshot_id());
                ensure!(
                    base.ref_target(MAIN_BRANCH).is_none_or(|head| line.any(|it| it == head)),
                    "the branch does not descend from main"
                );
            }
            let wrong =
                target.parent_snapshot_id().filter(|_| session.has(Defect::RestoreOffByOne));
            let id = wrong.unwrap_or(target.snapshot_id());
            if base.ref_target(MAIN_BRANCH) == Some(id) {
                return Ok(None);
            }
            let mut names = vec![MAIN_BRANCH.to_owned()];
            if let At::Ref(source) = to {
                names.push(source.clone());
            }
            let reference = base.moved_branch(MAIN_BRANCH, id);
            Ok(Some(Plan {
                requirements: names.iter().map(|name| base.assert_ref(name)).collect(),
                updates: vec![TableUpdate::SetSnapshotRef {
                    ref_name: MAIN_BRANCH.into(),
                    reference,
                }],
                mark: Mark::state(move |table| {
                    names.iter().all(|n| table.ref_target(n) == Some(id))
                }),
            }))
        })
        .await
}
