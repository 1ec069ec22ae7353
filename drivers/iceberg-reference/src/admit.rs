//! A caller's rows, in the table's types.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};

use crate::columns::{By, fit};
use crate::defect::Defect;
use crate::session::Session;

impl Session<'_> {
    /// Fails if a value would change, or a required column would have a null.
    pub(crate) fn admit(&self, rows: &RecordBatch, shape: &SchemaRef) -> Result<RecordBatch> {
        let column = |(field, values): (&FieldRef, &ArrayRef)| {
            let own =
                shape.field_with_name(field.name()).map_or(values.data_type(), Field::data_type);
            Ok((field.name().clone(), self.converted(values, own)?))
        };
        let columns = rows.schema_ref().fields().iter().zip(rows.columns()).map(column);
        let rows = RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>>>()?)?;
        if self.has(Defect::IgnoresRequired) {
            let optional =
                shape.fields().iter().map(|field| Field::clone(field).with_nullable(true));
            return fit(&rows, &Arc::new(Schema::new(Vec::from_iter(optional))), By::Name);
        }
        fit(&rows, shape, By::Name)
    }

    fn converted(&self, values: &ArrayRef, own: &DataType) -> Result<ArrayRef> {
        Ok(match (values.data_type(), own) {
            (given, _) if given.is_numeric() && own.is_numeric() && given != own => {
                let converted = cast(values, own)?;
                let is_kept = cast(&converted, given)? == values.clone();
                ensure!(is_kept || self.has(Defect::RoundsMisfits), "a {given} does not fit {own}");
                converted
            }
            (DataType::Timestamp(_, zone), _) if self.has(Defect::CutsMicroseconds) => {
                cast(values, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))?
            }
            (DataType::Struct(given), DataType::Struct(own))
                if self.has(Defect::FieldsByPosition) =>
            {
                let (_, columns, nulls) = values.as_struct().clone().into_parts();
                let fields = given
                    .iter()
                    .zip(own)
                    .map(|(given, own)| Field::clone(given).with_name(own.name()));
                Arc::new(StructArray::try_new(fields.collect(), columns, nulls)?)
            }
            _ => values.clone(),
        })
    }
}
