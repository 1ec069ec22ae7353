//! What metadata says about a data file, held against its rows. Readers skip files by these claims.

use lakequake_history::FlawKind;

use super::summary::Summary;
use super::{Address, DataFile, Domain, Extent, PartitionValue, Value};
use crate::report::Report;

/// Delta writers end a truncated upper bound with one of these, to stand for any continuation.
const TIE_BREAKERS: [char; 3] = ['\u{7f}', '\u{fffd}', char::MAX];

/// A bound as it is stated. It takes the column's type to read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Bound {
    /// Delta's. An upper bound may be cut: a time to its millisecond, a text to any start.
    Text(String),
    /// Iceberg's. A writer that cuts an upper bound must raise it.
    Binary(Box<[u8]>),
}

/// What is said of one column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) address: Address,
    pub(crate) name: String,
    pub(crate) lower: Option<Bound>,
    pub(crate) upper: Option<Bound>,
    /// The counts of values, of the nulls among them, and of NaNs.
    pub(crate) values: Option<i64>,
    pub(crate) nulls: Option<i64>,
    pub(crate) nans: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    pub(crate) rows: Option<i64>,
    pub(crate) columns: Vec<Claim>,
    /// A count of nulls says only "none" or "all", as beside a Delta deletion vector.
    pub(crate) is_wide: bool,
    pub(crate) partition: Vec<PartitionValue>,
    /// The format has one partition value for null and for the empty string.
    pub(crate) empty_is_null: bool,
}

/// What came of holding claims against the truth, in sentences.
#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) breaches: Vec<String>,
    /// The claims that could not be checked.
    pub(crate) doubts: Vec<String>,
}

impl Checked {
    pub(crate) fn report(self, kind: FlawKind, path: &str, report: &mut Report) {
        self.breaches.into_iter().for_each(|detail| report.flaw(kind, path, detail));
        self.doubts.into_iter().for_each(|claim| report.unchecked(path, &claim));
    }
}

impl Bound {
    pub(crate) fn value(&self, domain: Domain) -> Option<Value> {
        match self {
            Self::Text(text) => domain.parse(text),
            Self::Binary(bytes) => domain.decode(bytes),
        }
    }

    /// Whether this upper bound, whose value is `bound`, is what cutting leaves of a greater value.
    fn is_cut_from(&self, bound: &Value, most: &Value, domain: Domain) -> bool {
        let Self::Text(text) = self else { return false };
        match (domain, bound, most) {
            (Domain::Timestamp, Value::Integer(bound), Value::Integer(most)) => {
                bound.div_euclid(1000) == most.div_euclid(1000)
            }
            (Domain::Text, _, Value::Bytes(most)) => {
                let start = text.trim_end_matches(TIE_BREAKERS);
                !text.is_empty() && most.starts_with(start.as_bytes())
            }
            _ => false,
        }
    }
}

impl Claim {
    pub(crate) fn about(address: Address, name: String) -> Self {
        Self { address, name, lower: None, upper: None, values: None, nulls: None, nans: None }
    }

    /// `witness` says who has the values, as in "a row has".
    pub(crate) fn check_bounds(&self, truth: &Extent, witness: &str, checked: &mut Checked) {
        let Some(domain) = truth.domain else { return };
        let name = &self.name;
        let [lower, upper] = [&self.lower, &self.upper].map(|bound| {
            let value = bound.as_ref()?.value(domain);
            let doubt = || format!("a bound of `{name}`, which is no {}", domain.name());
            checked.doubts.extend(value.is_none().then(doubt));
            value
        });
        let below =
            truth.least.as_ref().filter(|&least| lower.as_ref().is_some_and(|it| least < it));
        let above = truth.most.as_ref().filter(|&most| {
            let stated = self.upper.as_ref().zip(upper.as_ref());
            stated.is_some_and(|(stated, it)| most > it && !stated.is_cut_from(it, most, domain))
        });
        if let Some(outside) = below.or(above) {
            let [lower, upper] =
                [lower, upper].map(|it| it.map_or("none".to_owned(), |it| domain.show(&it)));
            checked.breaches.push(format!(
                "The bounds of the {} column `{name}` are [{lower}, {upper}], but {witness} {}.",
                domain.name(),
                domain.show(outside)
            ));
        }
    }
}

impl Claims {
    /// Whether the file was decoded with each of the partition fields that are claimed.
    pub(crate) fn is_answered_by(&self, file: &DataFile) -> bool {
        self.partition.iter().all(|field| file.summary.partitions.contains_key(&field.name()))
    }

    /// The claims count every row of `whole`, and need describe only those of `remaining`.
    pub(crate) fn check(&self, whole: &DataFile, remaining: &DataFile) -> Checked {
        let (rows, mut checked) = (whole.summary.rows, Checked::default());
        if let Some(stated) = self.rows.filter(|&stated| stated != rows) {
            let detail = format!("The metadata states {stated} rows, but the file has {rows}.");
            checked.breaches.push(detail);
        }
        for claim in &self.columns {
            self.check_column(claim, rows, &remaining.summary, &mut checked);
        }
        for field in self.partition.iter().filter(|_| rows > 0) {
            self.check_partition(field, &whole.summary, &mut checked);
        }
        checked
    }

    fn check_column(&self, claim: &Claim, all_rows: i64, truth: &Summary, checked: &mut Checked) {
        let (name, column) = (&claim.name, truth.column(&claim.address));
        let absent = Extent { nulls: truth.rows, ..Extent::default() };
        let extent = column.map_or(&absent, |column| &column.extent);
        claim.check_bounds(extent, "a row has", checked);
        // No specification says whether an empty list counts as a null item.
        if column.is_some_and(|column| column.is_repeated) {
            return;
        }
        let nulls = claim.nulls.filter(|&stated| {
            let is_all = stated == all_rows && extent.nulls != truth.rows;
            !self.is_wide || stated == 0 || is_all
        });
        let kind =
            extent.domain.map_or(if column.is_some() { "nested" } else { "absent" }, Domain::name);
        let counts = [
            ("values", claim.values.filter(|_| column.is_some()), truth.rows),
            ("nulls", nulls, extent.nulls),
            ("NaNs", claim.nans, extent.nans),
        ];
        for (what, stated, found) in counts {
            checked.breaches.extend(stated.filter(|&stated| stated != found).map(|stated| {
                format!(
                    "The metadata states {stated} {what} in the {kind} column `{name}`, but the file has {found}."
                )
            }));
        }
    }

    fn check_partition(&self, field: &PartitionValue, truth: &Summary, checked: &mut Checked) {
        let name = field.name();
        let stated = field.value.as_ref().and_then(|value| Extent::of(value).ok());
        let Some((stated, held)) = stated.zip(truth.partitions.get(&name).and_then(Option::as_ref))
        else {
            return checked.doubts.push(format!("the partition value of {name}"));
        };
        let is_other = |value: &&Value| {
            let is_null = self.empty_is_null && matches!(value, Value::Bytes(it) if it.is_empty());
            stated.least.as_ref() != Some(*value).filter(|_| !is_null)
        };
        let other = [&held.least, &held.most].into_iter().flatten().find(is_other);
        let other = other
            .map(|value| held.show(value))
            .or((held.nulls > 0 && stated.nulls == 0).then(|| "null".to_owned()))
            .or((held.nans > 0 && stated.nans == 0).then(|| "NaN".to_owned()));
        if let Some(other) = other {
            let unordered = if stated.nans > 0 { "NaN" } else { "null" };
            let stated = stated.least.as_ref().map_or(unordered.to_owned(), |it| stated.show(it));
            let detail =
                format!("The partition value of {name} is {stated}, but a row has {other}.");
            checked.breaches.push(detail);
        }
    }
}
