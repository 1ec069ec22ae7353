//! Short histories of known answer, one module an invariant, and generated ones.

mod checks;
mod erasure;
mod files;
mod generated;
mod hudi;
mod metadata;
mod outcomes;
mod reads;
mod rows;
mod trial;
mod verdicts;
mod versions;
mod windows;
