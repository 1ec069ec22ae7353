//! Opens Parquet files.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;

use crate::report::Failure;

const BATCH_ROWS: usize = 8192;

/// The file's batches, in the types that its Parquet schema gives. An Arrow schema that the writer
/// embedded is ignored, as it is by readers outside the Arrow family.
pub(crate) fn batches(content: Bytes) -> Result<ParquetRecordBatchReader, Failure> {
    if content.starts_with(b"PARE") && content.ends_with(b"PARE") {
        return Err(Failure::unknown("encrypted Parquet"));
    }
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(&content, options).and_then(with_wide_int96);
    let builder =
        ParquetRecordBatchReaderBuilder::new_with_metadata(content, metadata.map_err(failure)?);
    let mut chunks = builder.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| chunk.compression() == Compression::LZO) {
        return Err(Failure::unknown("Parquet's LZO codec"));
    }
    builder.with_batch_size(BATCH_ROWS).build().map_err(failure)
}

/// Spark writes timestamps as INT96. As nanoseconds, those beyond the year 2262 would overflow.
fn with_wide_int96(metadata: ArrowReaderMetadata) -> Result<ArrowReaderMetadata, ParquetError> {
    fn widen(field: &FieldRef, leaves: &mut impl Iterator<Item = bool>) -> FieldRef {
        let kind = match field.data_type() {
            DataType::Struct(all) => {
                DataType::Struct(all.iter().map(|it| widen(it, leaves)).collect())
            }
            DataType::List(item) => DataType::List(widen(item, leaves)),
            DataType::Map(pair, is_sorted) => DataType::Map(widen(pair, leaves), *is_sorted),
            kind => match leaves.next() {
                Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
                _ => kind.clone(),
            },
        };
        Arc::new((**field).clone().with_data_type(kind))
    }
    let leaves = metadata.parquet_schema().columns().iter();
    let mut is_int96 = leaves.map(|leaf| leaf.physical_type() == Type::INT96);
    if !is_int96.clone().any(|is| is) {
        return Ok(metadata);
    }
    let fields: Fields =
        metadata.schema().fields().iter().map(|it| widen(it, &mut is_int96)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

pub(crate) fn field_id(field: &Field) -> Result<i32, Failure> {
    let id = field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
    id.ok_or_else(|| Failure::unknown("data files without field ids"))
}

/// The values with each field of a struct named by its id, as in `#7`.
pub(super) fn by_field_ids(values: &ArrayRef) -> Result<ArrayRef, Failure> {
    let field =
        |name: &str, of: &ArrayRef| Arc::new(Field::new(name, of.data_type().clone(), true));
    let nulls = values.nulls().cloned();
    Ok(match values.data_type() {
        DataType::Struct(own) => {
            let columns = values.as_struct().columns().iter().map(by_field_ids);
            let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
            let named = |(own, of): (&FieldRef, _)| Ok(field(&format!("#{}", field_id(own)?), of));
            let fields = own.iter().zip(&columns).map(named).collect::<Result<_, Failure>>()?;
            Arc::new(StructArray::try_new(fields, columns, nulls)?)
        }
        DataType::List(_) => {
            let list = values.as_list::<i32>();
            let items = by_field_ids(list.values())?;
            Arc::new(ListArray::try_new(
                field("element", &items),
                list.offsets().clone(),
                items,
                nulls,
            )?)
        }
        DataType::Map(..) => {
            let map = values.as_map();
            let (keys, items) = (by_field_ids(map.keys())?, by_field_ids(map.values())?);
            let entries = StructArray::from(vec![
                (Field::new("key", keys.data_type().clone(), false).into(), keys),
                (field("value", &items), items),
            ]);
            let entry = Field::new("entry", entries.data_type().clone(), false);
            Arc::new(MapArray::try_new(entry.into(), map.offsets().clone(), entries, nulls, false)?)
        }
        _ => values.clone(),
    })
}

fn failure(error: ParquetError) -> Failure {
    match error {
        ParquetError::NYI(feature) => Failure::unknown(format!("Parquet: {feature}")),
        error => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::TimestampMicrosecondType;
    use parquet::data_type::{Int96, Int96Type};
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;

    use super::*;

    #[test]
    fn an_int96_of_the_year_9999_keeps_its_value() {
        const JULIAN_1970: u32 = 2_440_588;
        const DAYS: u32 = 2_932_896;
        let schema = parse_message_type("message m { required group s { required int96 at; } }");
        let mut file =
            SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), Arc::default()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let value = Int96::from(vec![7000, 0, JULIAN_1970 + DAYS]);
        column.typed::<Int96Type>().write_batch(&[value], None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();

        let batch =
            batches(file.into_inner().unwrap().into()).ok().unwrap().next().unwrap().unwrap();
        let times =
            batch.column(0).as_struct().column(0).as_primitive::<TimestampMicrosecondType>();
        assert_eq!(times.value(0), i64::from(DAYS) * 86_400_000_000 + 7);
    }
}
