//! Deletion vectors. Delta and Iceberg store them in the same way.

use crate::report::Failure;

/// Places of rows in a data file, from 0.
pub(crate) type Positions = roaring::RoaringTreemap;

const PORTABLE_MAGIC: u32 = 1_681_511_377;
/// Early Delta writers had a layout of their own, which no specification describes.
const NATIVE_MAGIC: u32 = PORTABLE_MAGIC - 1;

/// In a file, a vector stands between its length and its checksum.
pub(crate) const FRAME_BYTES: u64 = 8;

/// A magic number and a bitmap.
pub(crate) fn decode(vector: &[u8]) -> Result<Positions, Failure> {
    match vector.split_first_chunk() {
        Some((magic, bitmap)) if u32::from_le_bytes(*magic) == PORTABLE_MAGIC => {
            Ok(Positions::deserialize_from(bitmap)?)
        }
        Some((magic, _))
            if [NATIVE_MAGIC.to_le_bytes(), NATIVE_MAGIC.to_be_bytes()].contains(magic) =>
        {
            Err(Failure::unknown("deletion vectors in Delta's early layout"))
        }
        _ => Err(Failure::unparsable("a deletion vector lacks its magic number")),
    }
}

/// The vector whose frame begins at `offset`. `size` includes the frame.
pub(crate) fn decode_at(file: &[u8], offset: u64, size: u64) -> Result<Positions, Failure> {
    let bad = |fault| Failure::unparsable(format_args!("the deletion vector at {offset} {fault}"));
    let parts = || {
        let frame = file.get(offset.try_into().ok()?..)?.get(..size.try_into().ok()?)?;
        let (length, rest) = frame.split_first_chunk()?;
        let (vector, checksum) = rest.split_last_chunk()?;
        Some((u32::from_be_bytes(*length), vector, u32::from_be_bytes(*checksum)))
    };
    let (length, vector, checksum) = parts().ok_or_else(|| bad("is cut short"))?;
    if length as usize != vector.len() {
        return Err(bad("has another length than the metadata states"));
    }
    let mut crc = flate2::Crc::new();
    crc.update(vector);
    if crc.sum() != checksum {
        return Err(bad("has a wrong checksum"));
    }
    decode(vector)
}
