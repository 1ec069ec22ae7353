//! Digests of values. Equal values get equal digests, whatever their physical type or width.
//!
//! Stored runs hold these digests, but only ever compare them with others of the same run.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use twox_hash::XxHash3_64;

type Digests = Vec<Option<u64>>;

/// One digest for each value, and none for a null.
pub(super) fn digests(values: &ArrayRef) -> Result<Digests, ArrowError> {
    let via = |kind: DataType| digests(&cast(values, &kind)?);
    Ok(match values.data_type() {
        DataType::Null => vec![None; values.len()],
        DataType::Int64 => each(values.as_primitive::<Int64Type>(), i64::to_le_bytes),
        DataType::Float64 => each(values.as_primitive::<Float64Type>(), |value: f64| {
            if value.is_nan() { f64::NAN } else { value }.to_le_bytes()
        }),
        DataType::Decimal128(..) => {
            each(values.as_primitive::<Decimal128Type>(), i128::to_le_bytes)
        }
        DataType::Utf8 => each(values.as_string::<i32>(), str::as_bytes),
        DataType::LargeBinary => each(values.as_binary::<i64>(), |bytes| bytes),
        DataType::Timestamp(TimeUnit::Microsecond, _) | DataType::Date32 | DataType::Boolean => {
            via(DataType::Int64)?
        }
        DataType::Timestamp(_, zone) => {
            via(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?
        }
        DataType::Date64 => via(DataType::Date32)?,
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal256(_, scale) => via(DataType::Decimal128(38, *scale))?,
        DataType::Dictionary(_, kind) => via((**kind).clone())?,
        DataType::RunEndEncoded(_, field) => via(field.data_type().clone())?,
        DataType::List(_) => {
            let list = values.as_list::<i32>();
            nested(values, &digests(list.values())?, list.value_offsets(), false)
        }
        DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _) => via(DataType::List(item.clone()))?,
        DataType::Map(..) => {
            let map = values.as_map();
            let entries = fields(map.entries(), &[digests(map.keys())?, digests(map.values())?]);
            nested(values, &entries, map.value_offsets(), true)
        }
        DataType::Struct(_) => {
            let columns: Result<Vec<_>, _> =
                values.as_struct().columns().iter().map(digests).collect();
            fields(values, &columns?)
        }
        kind if kind.is_integer() => via(DataType::Int64)?,
        kind if kind.is_floating() => via(DataType::Float64)?,
        _ => via(DataType::LargeBinary)?,
    })
}

fn each<T, B: AsRef<[u8]>>(
    values: impl IntoIterator<Item = Option<T>>,
    bytes: impl Fn(T) -> B,
) -> Digests {
    values.into_iter().map(|value| Some(XxHash3_64::oneshot(bytes(value?).as_ref()))).collect()
}

fn fields(parent: &dyn Array, columns: &[Digests]) -> Digests {
    let digest = |at: usize| combine(columns.iter().map(|column| column[at]));
    (0..parent.len()).map(|at| parent.is_valid(at).then(|| digest(at))).collect()
}

fn nested(parent: &dyn Array, items: &Digests, offsets: &[i32], unordered: bool) -> Digests {
    let digest = |at: usize| {
        let mut items = items[offsets[at] as usize..offsets[at + 1] as usize].to_vec();
        if unordered {
            items.sort_unstable();
        }
        combine(items.into_iter())
    };
    (0..parent.len()).map(|at| parent.is_valid(at).then(|| digest(at))).collect()
}

fn combine(parts: impl Iterator<Item = Option<u64>>) -> u64 {
    let bytes: Vec<u8> = parts.flat_map(|part| part.unwrap_or_default().to_le_bytes()).collect();
    XxHash3_64::oneshot(&bytes)
}
