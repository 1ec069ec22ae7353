//! What is left of a sentence without the names and figures of one trial.

/// The rest of a long message is mostly a dump of the trial's own values.
const MOST_WORDS: usize = 20;

/// Of a sentence of ours, which has its particulars in quotes or brackets.
pub(crate) fn of_sentence(sentence: &str) -> String {
    words(&without(sentence, "([{", "\"`"))
}

/// Of a library's error, whose own words may stand in quotes or in round brackets.
pub(crate) fn of_error(error: &str) -> String {
    words(&without(error, "[{", ""))
}

fn without(text: &str, brackets: &str, quotes: &str) -> String {
    let (mut kept, mut closers, mut chars) = (String::new(), Vec::new(), text.chars());
    while let Some(c) = chars.next() {
        let is_quoted = closers.last().is_some_and(|&closer| quotes.contains(closer));
        match c {
            '\\' if is_quoted => drop(chars.next()),
            _ if closers.last() == Some(&c) => drop(closers.pop()),
            _ if is_quoted => {}
            _ if quotes.contains(c) => closers.push(c),
            '(' if brackets.contains(c) => closers.push(')'),
            '[' if brackets.contains(c) => closers.push(']'),
            '{' if brackets.contains(c) => closers.push('}'),
            _ if closers.is_empty() => kept.push(c),
            _ => {}
        }
    }
    kept
}

/// Each distinct word that is no part of a number, an id or a path.
fn words(text: &str) -> String {
    let is_particular = |c: char| c.is_ascii_digit() || "/=".contains(c);
    let plain =
        text.split([' ', '\n', '\t', '(', '\'', '"']).filter(|it| !it.contains(is_particular));
    let mut distinct: Vec<String> = Vec::new();
    for word in plain.flat_map(|it| it.split(|c: char| !c.is_alphabetic())) {
        let word = word.to_lowercase();
        // A count decides between these.
        let singular = ["row", "file", "version", "snapshot"]
            .into_iter()
            .find(|noun| word.strip_suffix('s') == Some(noun));
        let word = singular.map_or(word, str::to_owned);
        if !word.is_empty() && !distinct.contains(&word) && distinct.len() < MOST_WORDS {
            distinct.push(word);
        }
    }
    distinct.join(" ")
}

#[cfg(test)]
mod tests {
    use super::{of_error, of_sentence};

    #[test]
    fn a_trials_own_names_and_figures_are_left_out() {
        let sentence =
            r#"The bounds of `c0` are ["a\"]", none], in 2 files (and 3 more) of p=a b/x."#;
        assert_eq!(of_sentence(sentence), "the bounds of are in file");
        let error = "OSError('no file s3://bucket/a1: code 404 {key: long}')";
        assert_eq!(of_error(error), "oserror no file code");
    }
}
