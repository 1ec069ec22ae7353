//! The embedded store beside MinIO.

use anyhow::Result;
use lakequake_backends::EmbeddedStore;

use crate::load::Case;
use crate::rig::Rig;

pub(crate) fn run(rig: &Rig) -> Result<()> {
    let embedded = rig.runtime.block_on(EmbeddedStore::start(1 << 30))?;
    let servers = [embedded.access().clone(), rig.minio.access().clone()];
    println!("| Requests | Embedded, a second | MinIO | Ratio |\n|---|---|---|---|");
    for case in Case::all(&[1 << 10]) {
        let [ours, minio] = case.compare(&servers, "store")?.map(|speed| speed.per_s);
        println!("| {case} | {ours:.0} | {minio:.0} | {:.1} |", ours / minio);
    }
    Ok(())
}
