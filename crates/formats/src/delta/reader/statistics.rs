//! The statistics of an `add`, as claims about its file and as a checkpoint must repeat them.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::actions::{Add, Metadata};
use super::schema::Leaf;
use crate::data::{Address, Bound, Checked, Claim, Claims, Domain, Extent};

/// Values stay as they are spelled, since a decimal may have more digits than a float holds.
type Object<'a> = HashMap<String, &'a RawValue>;

/// The claims of an add, and those of them that cannot be read.
pub(super) fn claims(add: &Add, metadata: &Metadata) -> (Claims, Vec<String>) {
    let mut doubts = Vec::new();
    let stated = add.stats.as_deref().map(|json| read(json, metadata, &mut doubts));
    let stated = stated.unwrap_or_default();
    let claims = Claims {
        is_wide: stated.is_wide || add.deletion_vector.is_some(),
        partition: metadata.partition(&add.partition_values),
        empty_is_null: true,
        ..stated
    };
    (claims, doubts)
}

fn read(json: &str, metadata: &Metadata, doubts: &mut Vec<String>) -> Claims {
    let Ok(stats) = serde_json::from_str::<Option<Object>>(json) else {
        doubts.extend((!json.is_empty()).then(|| "its statistics, which are no JSON".to_owned()));
        return Claims::default();
    };
    let stats = stats.unwrap_or_default();
    let mut count = |text: Option<String>, of: &str| {
        let count = text?.parse().ok();
        doubts.extend(count.is_none().then(|| format!("the count of {of}, which is no number")));
        count
    };
    let rows = count(scalar(&stats, &["numRecords".to_owned()]), "rows");
    let [lower, upper, nulls] = ["minValues", "maxValues", "nullCount"]
        .map(|group| stats.get(group).and_then(|json| object(json)).unwrap_or_default());
    let mut columns = Vec::new();
    for leaf in metadata.leaves_with_statistics() {
        // The protocol gives bytes no spelling, so no reader can go by their bounds.
        let bound = |group| {
            let text = scalar(group, &leaf.path).filter(|_| leaf.domain != Some(Domain::Binary))?;
            Some(Bound::Text(text))
        };
        let plain = Claim::about(metadata.address(leaf), leaf.name.clone());
        let nulls = count(scalar(&nulls, &leaf.path), &format!("nulls in `{}`", leaf.name));
        let claim = Claim { lower: bound(&lower), upper: bound(&upper), nulls, ..plain.clone() };
        columns.extend((claim != plain).then_some(claim));
    }
    let is_wide = scalar(&stats, &["tightBounds".to_owned()]).as_deref() == Some("false");
    Claims { rows, columns, is_wide, ..Claims::default() }
}

fn object(json: &RawValue) -> Option<Object<'_>> {
    serde_json::from_str(json.get()).ok()
}

/// The value at a path, without any quotes.
fn scalar(within: &Object, path: &[String]) -> Option<String> {
    let (name, rest) = path.split_first()?;
    let json = within.get(name)?;
    if !rest.is_empty() {
        return scalar(&object(json)?, rest);
    }
    serde_json::from_str(json.get()).unwrap_or_else(|_| Some(json.get().to_owned()))
}

/// Holds a checkpoint's statistics of a file against the log's. It may leave any out, or widen it.
pub(super) fn check_restated(stated: &Add, logged: &Add, metadata: &Metadata) -> Checked {
    let mut checked = Checked::default();
    let forms = [&stated.stats, &stated.stats_parsed];
    for json in forms.into_iter().filter(|&json| *json != logged.stats).flatten() {
        let stated = read(json, metadata, &mut checked.doubts);
        let logged = logged.stats.as_ref().or(logged.stats_parsed.as_ref());
        let logged = logged.map(|json| read(json, metadata, &mut Vec::new())).unwrap_or_default();
        compare_count("rows", stated.rows, logged.rows, &mut checked);
        for claim in &stated.columns {
            let leaf = metadata.leaves.iter().find(|leaf| leaf.name == claim.name);
            let none = Claim::about(claim.address.clone(), claim.name.clone());
            let known = logged.columns.iter().find(|it| it.name == claim.name).unwrap_or(&none);
            compare_column(claim, known, leaf.and_then(|leaf| leaf.domain), &mut checked);
        }
    }
    checked
}

fn compare_column(stated: &Claim, logged: &Claim, domain: Option<Domain>, checked: &mut Checked) {
    let (name, kind) = (&stated.name, domain.map_or("nested", Domain::name));
    let nulls = format!("nulls in the {kind} column `{name}`");
    compare_count(&nulls, stated.nulls, logged.nulls, checked);
    let Some(domain) = domain else { return };
    let [least, most] = [&logged.lower, &logged.upper].map(|it| it.as_ref()?.value(domain));
    if (stated.lower.is_some() && least.is_none()) || (stated.upper.is_some() && most.is_none()) {
        checked.doubts.push(format!("a bound of `{name}` that the log does not have"));
    }
    let extent = Extent { domain: Some(domain), least, most, ..Extent::default() };
    stated.check_bounds(&extent, "the log has", checked);
}

fn compare_count(what: &str, stated: Option<i64>, logged: Option<i64>, checked: &mut Checked) {
    match (stated, logged) {
        (Some(stated), Some(logged)) if stated != logged => checked
            .breaches
            .push(format!("The checkpoint states {stated} {what}, but the log has {logged}.")),
        (Some(_), None) => checked.doubts.push(format!("a count of {what} that the log lacks")),
        _ => {}
    }
}

impl Metadata {
    /// Readers take a partition column's range from its partition value.
    fn leaves_with_statistics(&self) -> impl Iterator<Item = &Leaf> {
        let is_partition = |leaf: &&Leaf| {
            self.partition_columns.iter().any(|name| self.physical(name) == leaf.path[0])
        };
        self.leaves.iter().filter(move |leaf| !is_partition(leaf))
    }

    fn address(&self, leaf: &Leaf) -> Address {
        Address::Path([&[self.label_of(&leaf.path[0])], &leaf.path[1..]].concat())
    }
}
