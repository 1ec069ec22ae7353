//! How the log names a deletion vector, and so a logical file.

use std::fmt;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer};

use crate::data::Positions;
use crate::data::vector::{FRAME_BYTES, decode, decode_at};
use crate::report::Failure;

const ENCODED_UUID_CHARS: usize = 20;
const FILE_VERSION: u8 = 1;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Vector {
    storage_type: Option<String>,
    path_or_inline_dv: Option<String>,
    offset: Option<u32>,
    size_in_bytes: Option<u32>,
    pub(super) cardinality: Option<i64>,
}

/// The log tells files apart by their path and their vector.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FileId {
    pub(super) path: String,
    /// Empty if there is none.
    vector: String,
}

impl FileId {
    pub(super) fn new(path: &str, vector: Option<&Vector>) -> Self {
        let vector = vector.map(|vector| {
            let offset = vector.offset.map(|offset| format!("@{offset}")).unwrap_or_default();
            format!("{}{}{offset}", vector.kind(), vector.place())
        });
        Self { path: path.to_owned(), vector: vector.unwrap_or_default() }
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.vector {
            "" => f.write_str(&self.path),
            vector => write!(f, "{} (deletion vector {vector})", self.path),
        }
    }
}

/// Old delta-rs checkpoints hold an empty vector for none.
pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    vector: D,
) -> Result<Option<Box<Vector>>, D::Error> {
    Ok(Option::<Box<Vector>>::deserialize(vector)?.filter(|vector| !vector.kind().is_empty()))
}

impl Vector {
    fn kind(&self) -> &str {
        self.storage_type.as_deref().unwrap_or_default()
    }

    fn place(&self) -> &str {
        self.path_or_inline_dv.as_deref().unwrap_or_default()
    }

    /// The decoded path of its file, absolute or relative to the table. `None` if it is inline.
    pub(super) fn file(&self) -> Result<Option<String>, Failure> {
        let place = self.place();
        Ok(Some(match self.kind() {
            "i" => return Ok(None),
            "p" => percent_decode_str(place).decode_utf8()?.into_owned(),
            "u" => {
                let bad =
                    || Failure::unparsable(format_args!("`{place}` names no deletion vector"));
                let at = place.len().checked_sub(ENCODED_UUID_CHARS).ok_or_else(bad)?;
                let (folder, id) = place.split_at_checked(at).ok_or_else(bad)?;
                let id = uuid::Uuid::from_slice(&z85::decode(id).map_err(|_| bad())?)?;
                let slash = if folder.is_empty() { "" } else { "/" };
                format!("{folder}{slash}deletion_vector_{id}.bin")
            }
            kind => return Err(Failure::unknown(format!("deletion vectors of the type `{kind}`"))),
        }))
    }

    /// Where it begins and ends in its file.
    pub(super) fn span(&self) -> (u64, u64) {
        let [offset, size] = [self.offset, self.size_in_bytes].map(|it| u64::from(it.unwrap_or(0)));
        (offset, offset + size + FRAME_BYTES)
    }

    pub(super) fn decode_in(&self, file: &[u8]) -> Result<Positions, Failure> {
        let (start, end) = self.span();
        match file.first() {
            Some(&FILE_VERSION) => decode_at(file, start, end - start),
            _ => Err(Failure::unparsable("it does not begin with the version of its layout")),
        }
    }

    pub(super) fn decode_inline(&self) -> Result<Positions, Failure> {
        let padded = z85::decode(self.place()).map_err(Failure::unparsable)?;
        let vector = padded.get(..self.size_in_bytes.unwrap_or(0) as usize);
        decode(vector.ok_or_else(|| Failure::unparsable("an inline deletion vector is cut short"))?)
    }
}
