//! Operations that tidy a table and change no row.

use iceberg::table::Table;
use iceberg::transaction::{ApplyTransactionAction, Transaction};
use lakequake_history::Retention;

use crate::failure::Result;

/// Drops snapshots from the metadata. The library deletes no file.
pub(crate) fn expire(table: &Table, retention: Retention) -> Result<Transaction> {
    let transaction = Transaction::new(table);
    let expiry = transaction.expire_snapshots().expire_older_than_ms(retention.cutoff_ms);
    Ok(expiry.apply(transaction)?)
}
