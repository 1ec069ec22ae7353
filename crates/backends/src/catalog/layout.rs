//! Updates that add a schema, a partition spec or a sort order. The catalog picks the id, and
//! reuses that of an equal one.

use super::builder::{Added, Builder};
use super::refusal::{Refusal, Result, require};
use super::schema::{NO_PARTITION_ID, Schema, SortOrder, Spec};

const LAST_ADDED: i32 = -1;
const UNSORTED: i32 = 0;

impl Added {
    pub(super) fn resolve(&self, id: i32) -> Result<i32> {
        let id = if id == LAST_ADDED { self.last } else { Some(id) };
        id.ok_or_else(|| Refusal::invalid("Id -1 means the last one added, and none was added"))
    }

    fn add(&mut self, id: i32) -> bool {
        self.ids.push(id);
        self.last = Some(id);
        true
    }

    fn reuse(&mut self, id: i32) -> bool {
        self.last = self.ids.contains(&id).then_some(id);
        false
    }
}

fn next_id(used: impl Iterator<Item = i32>, first: i32) -> i32 {
    used.map(|id| id.saturating_add(1)).fold(first, i32::max)
}

impl Builder {
    pub(super) fn add_schema(&mut self, mut schema: Schema) -> Result<bool> {
        schema.check()?;
        let table = &mut self.table;
        if let Some(known) = table.schemas.iter().find(|known| known.same_as(&schema)) {
            return Ok(self.schemas.reuse(known.schema_id));
        }
        let id = next_id(table.schemas.iter().map(|known| known.schema_id), 0);
        schema.schema_id = id;
        table.last_column_id = schema.field_ids().into_iter().fold(table.last_column_id, i32::max);
        table.schemas.push(schema);
        Ok(self.schemas.add(id))
    }

    pub(super) fn add_spec(&mut self, mut spec: Spec) -> Result<bool> {
        let table = &mut self.table;
        table.current_schema()?.check_sources(spec.sources())?;
        let known = table.partition_specs.iter().find(|known| known.same_as(&spec));
        if let Some(id) = known.and_then(|known| known.spec_id) {
            return Ok(self.specs.reuse(id));
        }
        for (field, position) in spec.fields.iter_mut().zip(NO_PARTITION_ID + 1..) {
            let unused = table.last_partition_id.saturating_add(1);
            let is_v1 = table.format_version == 1;
            let id = *field.field_id.get_or_insert(if is_v1 { position } else { unused });
            require!(!is_v1 || id == position, "Format 1 needs sequential partition field ids");
            table.last_partition_id = table.last_partition_id.max(id);
        }
        let id = next_id(table.partition_specs.iter().filter_map(|known| known.spec_id), 0);
        spec.spec_id = Some(id);
        table.partition_specs.push(spec);
        Ok(self.specs.add(id))
    }

    pub(super) fn add_sort_order(&mut self, mut order: SortOrder) -> Result<bool> {
        let table = &mut self.table;
        table.current_schema()?.check_sources(order.sources())?;
        if let Some(known) = table.sort_orders.iter().find(|known| known.fields == order.fields) {
            return Ok(self.orders.reuse(known.order_id));
        }
        let used = table.sort_orders.iter().map(|known| known.order_id);
        let id = if order.fields.is_empty() { UNSORTED } else { next_id(used, UNSORTED + 1) };
        order.order_id = id;
        table.sort_orders.push(order);
        Ok(self.orders.add(id))
    }
}
