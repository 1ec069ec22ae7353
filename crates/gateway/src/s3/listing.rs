//! Edits a listing in place, so that all else reaches the client as the store wrote it.
//!
//! A store escapes `<` in keys, so a search for a tag finds only tags.

use std::ops::Range;

use chrono::{DateTime, SecondsFormat, Utc};
use percent_encoding::percent_decode_str;

use super::Objects;

struct Entry {
    /// The whole `Contents` element.
    span: Range<usize>,
    key: String,
    modified: DateTime<Utc>,
    modified_span: Range<usize>,
}

/// Gives each object the time that the gateway shows for it. `None` if there is none.
pub(super) fn aged(listing: &[u8], objects: &Objects) -> Option<String> {
    let listing = str::from_utf8(listing).ok()?;
    let (mut edited, mut copied) = (String::with_capacity(listing.len()), 0);
    for entry in entries(listing) {
        let shown = objects.modified(&entry.key, entry.modified);
        edited += &listing[copied..entry.modified_span.start];
        edited += &shown.to_rfc3339_opts(SecondsFormat::Millis, true);
        copied = entry.modified_span.end;
    }
    (copied > 0).then(|| edited + &listing[copied..])
}

/// Leaves out the newest object of an aged listing. `None` if there is none.
pub(super) fn without_newest(listing: &[u8], objects: &Objects) -> Option<String> {
    let listing = str::from_utf8(listing).ok()?;
    let newest = entries(listing).max_by_key(|e| (e.modified, objects.ordinal(&e.key)))?;
    let mut edited = listing.to_owned();
    edited.replace_range(newest.span, "");
    if let Some(span) = inside(&edited, 0..edited.len(), "<KeyCount>", "</KeyCount>")
        && let Ok(count) = edited[span.clone()].parse::<u32>()
    {
        edited.replace_range(span, &count.saturating_sub(1).to_string());
    }
    Some(edited)
}

fn entries(listing: &str) -> impl Iterator<Item = Entry> {
    const OPEN: &str = "<Contents>";
    const CLOSE: &str = "</Contents>";
    let is_encoded = listing.contains("<EncodingType>url<");
    let after = |start| inside(listing, start..listing.len(), OPEN, CLOSE);
    std::iter::successors(after(0), move |last| after(last.end)).filter_map(move |fields| {
        let key = &listing[inside(listing, fields.clone(), "<Key>", "</Key>")?];
        let mut key = quick_xml::escape::unescape(key).ok()?.into_owned();
        if is_encoded {
            key = percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into_owned();
        }
        let modified_span = inside(listing, fields.clone(), "<LastModified>", "</LastModified>")?;
        let modified = listing[modified_span.clone()].parse().ok()?;
        let span = fields.start - OPEN.len()..fields.end + CLOSE.len();
        Some(Entry { span, key, modified, modified_span })
    })
}

/// What stands between the first such pair of tags in a part of the text.
fn inside(text: &str, part: Range<usize>, open: &str, close: &str) -> Option<Range<usize>> {
    let start = part.start + text[part.clone()].find(open)? + open.len();
    Some(start..start + text[start..part.end].find(close)?)
}
