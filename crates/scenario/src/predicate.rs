//! A `where`: a filter in SQL's words, whose values get their types once the columns are known.

use std::fmt;
use std::str::FromStr;

use lakequake_history::rows::is_core;
use lakequake_history::spelling::{name, quoted, sign, word};
use lakequake_history::text::{nearest, shortened};
use lakequake_history::{ColumnType, Comparison, Condition, Filter, Test, Value, as_text};
use winnow::ascii::multispace0;
use winnow::combinator::{
    alt, cut_err, delimited, fail, opt, preceded, repeat, separated, separated_pair, terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{one_of, take_while};
use winnow::{ModalResult, Parser};

use crate::Columns;

const MOST_LEVELS: usize = 32;

as_text!(Predicate, "string");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Predicate {
    text: String,
    /// With each value as a text.
    filter: Filter,
}

impl Predicate {
    pub fn of(filter: &Filter) -> Self {
        filter.to_string().parse().expect("a filter reads back")
    }

    /// The columns that it tests.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.filter.tests().map(|test| &test.column)
    }

    /// A name may stand in `columns` with several types. The first that fits is taken.
    pub fn typed(&self, columns: &Columns) -> Result<Filter, String> {
        let mut filter = self.filter.clone();
        for test in filter.tests_mut() {
            let name = test.column.clone();
            if ["payload", "trail"].contains(&name.as_str()) {
                return Err(format!("a filter cannot test `{name}`"));
            }
            *test = with_column(columns, &name, |kind| typed(test, kind))?;
        }
        Ok(filter)
    }
}

/// What `read` makes of the first of a column's types that it takes.
pub(crate) fn with_column<T>(
    columns: &Columns,
    name: &str,
    read: impl Fn(&ColumnType) -> Result<T, String>,
) -> Result<T, String> {
    let results = columns.iter().filter(|(known, _)| known == name).map(|(_, kind)| read(kind));
    let unknown =
        || format!("unknown column `{name}`; {}", nearest(name, columns.iter().map(|it| &it.0)));
    results.reduce(Result::or).ok_or_else(unknown)?.map_err(|error| format!("in `{name}`: {error}"))
}

fn typed(test: &Test, column: &ColumnType) -> Result<Test, String> {
    let kind = test.fields.iter().try_fold(column, |kind, name| {
        let mut fields = kind.parts().into_iter().filter(|_| matches!(kind, ColumnType::Struct(_)));
        fields.find(|it| it.0 == name).map(|it| it.1).ok_or(format!("there is no field `{name}`"))
    })?;
    let mut comparison = test.comparison.clone();
    for literal in comparison.literals_mut() {
        *literal = Value::parse(&literal.spelled(kind), kind)?;
    }
    match comparison {
        Comparison::Nan if !kind.is_floating() => Err(format!("a {kind} is never NaN")),
        Comparison::Prefix(_) if *kind != ColumnType::String => Err("LIKE takes a string".into()),
        _ if comparison.literals().iter().any(Value::is_nan) => {
            Err("write `IS NAN` to find NaN".into())
        }
        _ => Ok(Test {
            kind: (!is_core(&test.column)).then(|| kind.clone()),
            comparison,
            ..test.clone()
        }),
    }
}

fn is<'a>(keyword: &'static str) -> impl Parser<&'a str, (), ErrMode<ContextError>> {
    word.verify(move |it: &str| it.eq_ignore_ascii_case(keyword)).void()
}

fn negated(filter: Filter, is_negated: bool) -> Filter {
    if is_negated { Filter(vec![Condition::Not(filter)]) } else { filter }
}

fn any(input: &mut &str, levels: usize) -> ModalResult<Filter> {
    let all = separated(1.., |input: &mut &str| one(input, levels), is("and"));
    let all = all.map(|parts: Vec<Filter>| Filter(parts.into_iter().flat_map(|it| it.0).collect()));
    let mut filters: Vec<Filter> = separated(1.., all, is("or")).parse_next(input)?;
    Ok(if filters.len() == 1 { filters.remove(0) } else { Filter(vec![Condition::Any(filters)]) })
}

fn one(input: &mut &str, levels: usize) -> ModalResult<Filter> {
    let Some(levels) = levels.checked_sub(1) else { return cut_err(fail).parse_next(input) };
    let inner =
        delimited(sign("("), cut_err(|input: &mut &str| any(input, levels)), cut_err(sign(")")));
    alt((
        preceded(is("not"), cut_err(|input: &mut &str| one(input, levels)))
            .map(|it| negated(it, true)),
        (inner, opt((is("is"), is("null")))).map(|(filter, is_null)| match is_null {
            Some(_) => Filter(vec![Condition::Unknown(filter)]),
            None => filter,
        }),
        is("true").value(Filter::default()),
        cut_err(test),
    ))
    .parse_next(input)
}

fn test(input: &mut &str) -> ModalResult<Filter> {
    use Comparison as C;
    let (column, fields): (_, Vec<_>) =
        (name, repeat(0.., preceded(sign("."), name))).parse_next(input)?;
    let of = |comparisons: Vec<C>| {
        let test = |comparison| Test {
            column: column.clone(),
            fields: fields.clone(),
            kind: None,
            comparison,
        };
        Filter(comparisons.into_iter().map(test).map(Condition::Test).collect())
    };
    let not = || opt(is("not")).map(|not| not.is_some());
    let signs = [
        ("<>", C::NotEqual as fn(Value) -> C),
        ("!=", C::NotEqual),
        ("<=", C::AtMost),
        (">=", C::AtLeast),
        ("<", C::Below),
        (">", C::Above),
        ("=", C::Equal),
    ];
    let list = delimited(sign("("), separated(1.., literal, sign(",")), sign(")"));
    alt((
        (alt(signs.map(|(text, make)| sign(text).value(make))), cut_err(literal))
            .map(|(make, it)| of(vec![make(it)])),
        delimited(is("is"), not(), is("null"))
            .map(|not| of(vec![if not { C::NotNull } else { C::Null }])),
        delimited(is("is"), not(), is("nan")).map(|not| negated(of(vec![C::Nan]), not)),
        separated_pair(not(), is("in"), cut_err(list))
            .map(|(not, all)| of(vec![if not { C::NotIn(all) } else { C::In(all) }])),
        separated_pair(not(), is("like"), cut_err(quoted('\'').verify_map(|it| prefix(&it))))
            .map(|(not, start)| negated(of(vec![C::Prefix(start)]), not)),
        (not(), is("between"), literal, is("and"), literal).map(|(not, (), low, (), high)| {
            negated(of(vec![C::AtLeast(low), C::AtMost(high)]), not)
        }),
    ))
    .parse_next(input)
}

/// What a pattern begins with, if it is that and a `%`.
fn prefix(pattern: &str) -> Option<Value> {
    let (mut start, mut chars) = (String::new(), pattern.chars());
    loop {
        match chars.next()? {
            '%' => return chars.next().is_none().then(|| Value::text(&start)),
            '_' => return None,
            '\\' => start.push(chars.next()?),
            other => start.push(other),
        }
    }
}

fn literal(input: &mut &str) -> ModalResult<Value> {
    let number = (
        one_of(('0'..='9', '-', '+', '.')),
        take_while(0.., ('0'..='9', 'e', 'E', '-', '+', '.', '_')),
    );
    let text = alt((
        preceded(one_of(['x', 'X']), quoted('\'')).map(|digits| format!("0x{digits}")),
        preceded(opt(alt((is("date"), is("timestamp")))), quoted('\'')),
        terminated(number.take(), multispace0).map(str::to_owned),
        alt((is("true").value("true"), is("false").value("false"))).map(str::to_owned),
    ));
    text.map(|text| Value::text(&text)).parse_next(input)
}

impl FromStr for Predicate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let filter = (|input: &mut &str| any(input, MOST_LEVELS)).parse(text).map_err(|error| {
            let rest = shortened(&text[error.offset()..], 30);
            let place = if rest.is_empty() { "its end".to_owned() } else { format!("`{rest}`") };
            format!(
                "the filter cannot be read at {place}. It takes comparisons of a column with a value, \
                 IN, BETWEEN, IS NULL, IS NAN, LIKE 'start%', AND, OR and NOT, to {MOST_LEVELS} levels"
            )
        })?;
        Ok(Self { text: text.to_owned(), filter })
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
