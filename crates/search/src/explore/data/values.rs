//! Values of every type: ordinary ones, those at its edges, and their neighbours.

use lakequake_history::value::Digits;
use lakequake_history::{ColumnType, Value};

use crate::explore::dice::Dice;

const DAY_US: i64 = 86_400_000_000;
/// The first and the last day that SQL has.
const DAYS: std::ops::RangeInclusive<i32> = -719_162..=2_932_896;
/// Around 1970, the change of calendar, a leap day, a year's end, and where nanoseconds overflow.
const EDGE_DAYS: [i32; 12] = [
    0,
    -1,
    1,
    -365,
    -25_567,
    -141_428,
    19_782,
    20_088,
    106_752,
    -106_752,
    *DAYS.start(),
    *DAYS.end(),
];
/// What paths, URLs, JSON, SQL and its patterns each treat with care, and what looks like another type.
const EDGE_TEXTS: [&str; 34] = [
    "",
    " ",
    "a b",
    "dry ice ",
    "a/b",
    "a=b",
    "50%",
    "%20",
    "%2F",
    "a+b",
    "a:b",
    "a_b",
    "it's",
    "a\"b",
    "a\\b",
    "a\nb",
    "a\tb",
    "#?&",
    "a,b",
    "{a}",
    "[*]",
    "..",
    "é€",
    "ß",
    "日本語",
    "😀",
    "\u{ffff}",
    "\u{10ffff}",
    "\u{7f}",
    "RED",
    "007",
    "null",
    "true",
    "2024-01-31",
];
/// Statistics cut a text at 16, 32 or 64 characters or bytes.
const CUTS: [usize; 4] = [15, 31, 63, 300];

/// `wildness` is the chance of an edge.
pub(super) fn value(dice: &mut Dice, kind: &ColumnType, wildness: f64) -> Value {
    use ColumnType as T;
    let is_edge = dice.chance(wildness);
    let small = i64::from(dice.between(0..=60)) - 10;
    let part = |dice: &mut Dice, kind| {
        if dice.chance(0.25) { Value::Null } else { value(dice, kind, wildness / 2.0) }
    };
    match kind {
        T::Boolean => Value::Boolean(dice.chance(0.5)),
        T::Int if is_edge => {
            Value::Integer(dice.one_of([0, -1, 128, 32_768, 16_777_217, i32::MIN, i32::MAX]).into())
        }
        T::Long if is_edge => Value::Integer(dice.one_of([
            0,
            -1,
            1 << 31,
            -(1 << 31) - 1,
            (1 << 53) + 1,
            i64::MIN,
            i64::MAX,
        ])),
        T::Int | T::Long => Value::Integer(small),
        T::Float if is_edge => Value::float(
            dice.one_of([
                0.1,
                0.7,
                16_777_216.0,
                1e-45,
                f32::MAX,
                f32::MIN,
                f32::INFINITY,
                f32::NEG_INFINITY,
            ])
            .into(),
        ),
        T::Double if is_edge => Value::float(dice.one_of([
            0.1,
            0.1 + 0.2,
            1e21,
            1e-7,
            5e-324,
            f64::MAX,
            f64::MIN,
            f64::INFINITY,
            f64::NEG_INFINITY,
        ])),
        T::Float | T::Double => Value::float(small as f64 / 2.0),
        T::Decimal(precision, scale) => {
            let limit = 10i128.pow((*precision).into());
            let edges = [
                0,
                1,
                -1,
                128,
                -129,
                10i128.pow((*scale).into()),
                limit - 1,
                1 - limit,
                (1 << 53) + 1,
                1 << 63,
                limit / 7,
            ];
            Value::Decimal(
                Digits(if is_edge { dice.one_of(edges) } else { i128::from(small) * 25 } % limit),
                *scale,
            )
        }
        T::String if is_edge && dice.chance(0.25) => {
            let (filler, end) = (
                dice.one_of(["a", "a", "é", "😀", "\u{10ffff}"]),
                dice.one_of(["ab", "é€z", "😀z"]),
            );
            Value::text(&(filler.repeat(dice.one_of(CUTS)) + end))
        }
        T::String if is_edge => Value::text(dice.one_of(EDGE_TEXTS)),
        T::String => Value::text(dice.one_of(["red", "reed", "blue", "green", "sea green", "a"])),
        T::Binary if is_edge => Value::Binary(
            dice.one_of([&[][..], &[0], &[0xff], &[0xff; 70], &[0x80, 0], b"a/b", "é".as_bytes()])
                .into(),
        ),
        T::Binary => Value::Binary(dice.one_of([&b"ab"[..], b"abc", b"z"]).into()),
        T::Date => {
            Value::Date(if is_edge { dice.one_of(EDGE_DAYS) } else { 19_700 + small as i32 })
        }
        T::Timestamp | T::TimestampNtz => {
            let day = if is_edge { dice.one_of(EDGE_DAYS) } else { 19_700 + small as i32 % 3 };
            let time = dice.one_of([
                0,
                0,
                1,
                250,
                999,
                120_000,
                3_600_000_000,
                45_296_789_500,
                DAY_US - 1,
            ]);
            Value::Timestamp(i64::from(day) * DAY_US + time)
        }
        T::List(element) => {
            Value::List((0..dice.one_of([0, 1, 2, 2, 3])).map(|_| part(dice, element)).collect())
        }
        T::Struct(fields) => Value::fields(
            fields.iter().map(|(name, kind)| (name.clone().into(), part(dice, kind))).collect(),
        ),
        T::Map(key, item) => {
            let keys: std::collections::BTreeSet<_> =
                (0..dice.one_of([0, 1, 2, 2])).map(|_| value(dice, key, 0.0)).collect();
            Value::map(keys.into_iter().map(|key| (key, part(dice, item))).collect())
        }
    }
}

/// A value just beside this one, or the same one at the end of its type.
pub(super) fn neighbour(dice: &mut Dice, value: &Value, kind: &ColumnType) -> Value {
    let sign = dice.one_of([-1i8, 1]);
    let near = match value {
        Value::Boolean(it) => Value::Boolean(!it),
        Value::Integer(it) => Value::Integer(it.saturating_add(sign.into())),
        Value::Float(it) if value.is_zero_float() && dice.chance(0.6) => Value::float(-it.get()),
        Value::Float(it) if dice.chance(0.7) => Value::float(it.get() + f64::from(sign)),
        Value::Float(it) if *kind == ColumnType::Float => {
            Value::float((it.get() as f32).next_up().into())
        }
        Value::Float(it) => Value::float(it.get().next_down()),
        Value::Decimal(it, scale) => Value::Decimal(Digits(it.0 + i128::from(sign)), *scale),
        Value::Text(it) if sign < 0 && !it.is_empty() => {
            Value::text(&it[..it.floor_char_boundary(it.len() - 1)])
        }
        Value::Text(it) => Value::text(&format!("{it}{}", dice.one_of(["a", " ", "é"]))),
        Value::Binary(it) if sign < 0 && !it.is_empty() => Value::Binary(it[..it.len() - 1].into()),
        Value::Binary(it) => Value::Binary([it, &[0][..]].concat().into()),
        Value::Date(it) => Value::Date((it + i32::from(sign)).clamp(*DAYS.start(), *DAYS.end())),
        Value::Timestamp(it) => {
            let near = it + i64::from(sign) * dice.one_of([1, 1, 200, 200, 1000, 1_000_000]);
            Value::Timestamp(if DAYS.contains(&(near.div_euclid(DAY_US) as i32)) {
                near
            } else {
                *it
            })
        }
        _ => value.clone(),
    };
    if near.fits(kind) { near } else { value.clone() }
}

/// The classes of values on which equality and statistics have rules of their own.
pub(super) fn class(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        _ if value.is_nan() => "NaN",
        _ if value.is_zero_float() => "zero",
        _ => "ordinary",
    }
}

/// The few values that a column takes, so that rows, filters and keys keep meeting.
pub(super) fn pool(dice: &mut Dice, kind: &ColumnType, wildness: f64) -> Vec<Value> {
    let mut pool = Vec::from_iter((0..dice.one_of([2, 2, 3])).map(|_| value(dice, kind, wildness)));
    if dice.chance(0.6) {
        pool.push(neighbour(dice, &pool[0], kind));
    }
    if kind.is_floating() {
        pool.extend(dice.chance(0.65).then(|| Value::float(f64::NAN)));
        pool.extend(
            [0.0, -0.0].map(Value::float).into_iter().take(dice.one_of([0, 0, 1, 1, 2, 2])),
        );
    }
    pool
}

/// Another type that an application might have such a column in, with a value of it that the
/// column holds, and one that it does not.
pub(super) fn misfit(dice: &mut Dice, kind: &ColumnType) -> Option<(ColumnType, [Value; 2])> {
    let decimal = |digits, scale| Value::Decimal(Digits(digits), scale);
    Some(match *kind {
        ColumnType::Int if dice.chance(0.5) => {
            (ColumnType::Long, [3, (1 << 32) + 3].map(Value::Integer))
        }
        ColumnType::Int | ColumnType::Long => {
            (ColumnType::Double, [3.0, dice.one_of([3.5, -0.25, 1e19])].map(Value::float))
        }
        ColumnType::Decimal(precision @ ..=36, scale) => {
            let misfit = dice.one_of([125, 10i128.pow(u32::from(precision) + 1)]);
            (
                ColumnType::Decimal(precision + 2, scale + 1),
                [decimal(30, scale + 1), decimal(misfit, scale + 1)],
            )
        }
        _ => return None,
    })
}
