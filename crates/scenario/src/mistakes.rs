//! Finds all of a scenario's mistakes. Reading stops at the first, so that is cut out of the tree
//! and the rest is read again. What only follows from a cut is not reported.

use std::collections::BTreeSet;

use crate::validate::validate;
use crate::yaml::{Node, Value};
use crate::{Lookups, Problem, Scenario};

/// Each costs a reading of the whole tree.
const MOST_CUTS: usize = 60;
const REQUIRED_KEYS: [&str; 3] = ["version", "name", "claim"];

#[derive(Default)]
struct Cuts {
    /// The nodes that have lost a part.
    touched: BTreeSet<u32>,
    /// The names that went with the parts, such as a column's or a paused actor's.
    names: BTreeSet<String>,
}

pub(crate) fn checked(mut root: Node, lookups: Option<Lookups>) -> Result<Scenario, Problem> {
    let (mut count, mut cuts, mut problems) = (0, Cuts::default(), Vec::new());
    root.walk(&mut |node| (node.id, count) = (count, count + 1));
    for _ in 0..MOST_CUTS {
        let (problem, is_of_meaning) = match root.clone().typed::<Scenario>() {
            Err(problem) => (problem, false),
            Ok(scenario) => match validate(&scenario, lookups) {
                Ok(()) if problems.is_empty() => return Ok(scenario),
                Ok(()) => break,
                Err((path, message)) => (Problem::of(root.find(&path), message), true),
            },
        };
        let id = problem.node.unwrap_or(root.id);
        let is_gone = subject(&problem.message).is_some_and(|it| cuts.names.contains(it));
        let is_echo = cuts.touched.contains(&id) || (is_of_meaning && is_gone);
        let is_cut = cuts.cut(&mut root, id, &problem);
        let is_supplied = !is_cut && supply_required_key(&mut root, &problem);
        let goes_on = is_cut || is_supplied;
        let is_echo =
            if is_supplied { is_gone || is_suggested(&problem, &problems) } else { is_echo };
        problems.extend((!is_echo || problems.is_empty()).then_some(problem));
        if !goes_on {
            break;
        }
    }
    Err(Problem::all(problems).expect("the first problem is always kept"))
}

/// The first name that a message quotes.
fn subject(message: &str) -> Option<&str> {
    message.split('`').nth(1)
}

/// Whether an earlier problem is a misspelling of the key that this one misses.
fn is_suggested(problem: &Problem, earlier: &[Problem]) -> bool {
    let hint = format!("the nearest is `{}`", subject(&problem.message).unwrap_or_default());
    earlier.iter().any(|it| it.message.contains(&hint))
}

impl Cuts {
    /// Removes the item or the entry that is this node, or has it as its key or its value.
    fn cut(&mut self, within: &mut Node, id: u32, problem: &Problem) -> bool {
        let (removed, mut parts): (Vec<Node>, Vec<&mut Node>) = match &mut within.value {
            Value::Null | Value::Scalar(_) => return false,
            Value::List(items) => {
                (items.extract_if(.., |it| it.id == id).collect(), items.iter_mut().collect())
            }
            Value::Map(entries) => {
                let removed = entries.extract_if(.., |(key, it)| key.id == id || it.id == id);
                let removed = removed.flat_map(|(key, value)| [key, value]).collect();
                (removed, entries.iter_mut().map(|(_, value)| value).collect())
            }
        };
        let is_cut = !removed.is_empty() || parts.iter_mut().any(|it| self.cut(it, id, problem));
        for mut node in removed {
            // The wrong name itself may be wrong again on another line.
            let is_other = |name: &&str| subject(&problem.message) != Some(name);
            node.walk(&mut |it| self.names.extend(it.text().filter(is_other).map(String::from)));
        }
        if is_cut {
            self.touched.insert(within.id);
            // A problem of an entry is reported at its key.
            if let Value::Map(entries) = &within.value {
                // Its step may have been to pause this actor.
                let actor = entries.iter().find(|(key, _)| key.text() == Some("actor"));
                self.names.extend(actor.and_then(|(_, name)| name.text()).map(String::from));
                let keys = entries.iter().filter(|(_, value)| self.touched.contains(&value.id));
                self.touched.extend(Vec::from_iter(keys.map(|(key, _)| key.id)));
            }
        }
        is_cut
    }
}

/// Lets the rest be read, where the problem is that such a key is missing.
fn supply_required_key(root: &mut Node, problem: &Problem) -> bool {
    let key = subject(&problem.message).filter(|key| REQUIRED_KEYS.contains(key));
    let (Value::Map(entries), Some(key)) = (&mut root.value, key) else { return false };
    let scalar = |text: &str| Node::new(1, Value::Scalar(text.to_owned()));
    entries.push((scalar(key), scalar("1")));
    true
}
