//! A query's answer as text that commands neither a terminal nor a spreadsheet.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use arrow::json::WriterBuilder;
use arrow::json::writer::JsonArray;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use comfy_table::{CellAlignment, Table, presets};

#[derive(Clone, Copy, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Layout {
    Table,
    Csv,
    Json,
}

pub fn render(batch: &RecordBatch, layout: Layout) -> anyhow::Result<String> {
    match layout {
        Layout::Table => table(batch),
        Layout::Csv => csv(batch),
        Layout::Json => json(batch),
    }
}

fn names(batch: &RecordBatch) -> impl Iterator<Item = &str> {
    batch.schema_ref().fields().iter().map(|field| field.name().as_str())
}

/// Each row's cells, after `safe` has seen them with their type. A null is empty.
fn cells(
    batch: &RecordBatch,
    safe: impl Fn(&str, &DataType) -> String,
) -> anyhow::Result<Vec<Vec<String>>> {
    let options = FormatOptions::new();
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for column in batch.columns() {
        let formatter = ArrayFormatter::try_new(column, &options)?;
        for (at, row) in rows.iter_mut().enumerate() {
            row.push(safe(&formatter.value(at).try_to_string()?, column.data_type()));
        }
    }
    Ok(rows)
}

fn table(batch: &RecordBatch) -> anyhow::Result<String> {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN);
    table.set_header(names(batch).map(|name| escaped(name, &[])));
    table.add_rows(cells(batch, |text, _| escaped(text, &[]))?);
    for (column, values) in table.column_iter_mut().zip(batch.columns()) {
        if values.data_type().is_numeric() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    Ok(format!("{table}\n"))
}

fn csv(batch: &RecordBatch) -> anyhow::Result<String> {
    let safe = |text: &str, kind: &DataType| {
        let is_formula = !kind.is_numeric() && text.trim_start().starts_with(['=', '+', '-', '@']);
        format!("{}{}", if is_formula { "'" } else { "" }, escaped(text, &['\n']))
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names(batch).map(|name| safe(name, &DataType::Utf8)))?;
    for row in cells(batch, safe)? {
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn json(batch: &RecordBatch) -> anyhow::Result<String> {
    // A join can give two columns one name, and a reader of the object would keep only one.
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = names(batch).find(|name| !seen.insert(*name)) {
        anyhow::bail!("two columns are named `{name}`; rename one with AS");
    }
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(vec![]);
    writer.write(batch)?;
    writer.finish()?;
    // JSON leaves DEL and the C1 controls as they are. Escaping them changes no value.
    Ok(escaped(&String::from_utf8(writer.into_inner())?, &[]) + "\n")
}

/// Spells control characters as JSON does, but for those that are `kept`.
fn escaped(text: &str, kept: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !character.is_control() || kept.contains(&character) => safe.push(character),
            '\n' | '\r' | '\t' => safe.extend(character.escape_default()),
            _ => safe.push_str(&format!("\\u{:04x}", u32::from(character))),
        }
    }
    safe
}
