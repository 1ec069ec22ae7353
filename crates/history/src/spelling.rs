//! Names and signs, as the spellings of types, filters and partitions share them.

use winnow::ascii::multispace0;
use winnow::combinator::{alt, delimited, repeat, terminated};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{none_of, take_while};
use winnow::{ModalResult, Parser};

/// The words that a filter reads as its own.
const KEYWORDS: [&str; 11] =
    ["and", "or", "not", "in", "is", "null", "nan", "like", "true", "false", "between"];

/// A lowercase letter, then lowercase letters, digits and underscores.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

/// The name, in double quotes if [`name`] would not read it back without.
pub fn identifier(name: &str) -> String {
    if is_plain(name) && !KEYWORDS.contains(&name) { name.to_owned() } else { within('"', name) }
}

pub(crate) fn within(quote: char, text: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &format!("{quote}{quote}")))
}

/// Each parser also takes the spaces that follow what it reads.
pub fn word<'a>(input: &mut &'a str) -> ModalResult<&'a str> {
    terminated(take_while(1.., |c: char| c.is_alphanumeric() || c == '_'), multispace0)
        .parse_next(input)
}

pub fn sign<'a>(text: &'static str) -> impl Parser<&'a str, (), ErrMode<ContextError>> {
    (text, multispace0).void()
}

/// A text in quotes, in which two quotes stand for one.
pub fn quoted<'a>(quote: char) -> impl Parser<&'a str, String, ErrMode<ContextError>> {
    let character = alt((none_of(quote), (quote, quote).value(quote)));
    delimited(quote, repeat(0.., character), (quote, multispace0))
}

pub fn name(input: &mut &str) -> ModalResult<String> {
    alt((quoted('"'), word.map(str::to_owned))).parse_next(input)
}

/// The name, if the text is one and nothing else.
pub fn whole_name(text: &str) -> Option<String> {
    name.parse(text.trim()).ok()
}
