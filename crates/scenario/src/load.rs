//! From a file's bytes to scenarios: parameters are filled in, and then the result is checked.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::text::nearest;

use crate::mistakes::checked;
use crate::yaml::{Node, Value};
use crate::{Lookups, Problem, Scenario};

const MOST_VARIANTS: usize = 1000;
const MOST_FILLED_BYTES: usize = 16 << 20;

/// Holds the values of `--set`, and the parameters that the scenarios read so far have.
#[derive(Default)]
pub struct Loader {
    lookups: Option<Lookups>,
    set: BTreeMap<String, String>,
    declared: BTreeSet<String>,
    /// The names whose value some scenario has taken.
    taken: BTreeSet<String>,
    /// For a name whose value is none of a scenario's choices, the choices that there are.
    offered: BTreeMap<String, Vec<String>>,
}

impl Loader {
    pub fn new(set: impl IntoIterator<Item = (String, String)>, lookups: Option<Lookups>) -> Self {
        Self { lookups, set: set.into_iter().collect(), ..Self::default() }
    }

    /// Fails if a value was set that no scenario has taken.
    pub fn check_all_used(&self) -> anyhow::Result<()> {
        let Some((name, value)) = self.set.iter().find(|(name, _)| !self.taken.contains(*name))
        else {
            return Ok(());
        };
        match self.offered.get(name) {
            Some(choices) => {
                anyhow::bail!(
                    "--set {name}: `{value}` is no choice for `{name}`; {}",
                    nearest(value, choices)
                )
            }
            None => anyhow::bail!(
                "--set {name}: no scenario has this parameter; {}",
                nearest(name, &self.declared)
            ),
        }
    }

    /// A list's items are their own labels. A map's keys label its values, and `--set` picks a key.
    /// Scenarios may share a name and not their choices, so one that lacks the key keeps all its own.
    fn choices(&mut self, Declared { name, default, given }: Declared) -> Vec<Choice> {
        let unnamed = |node: Node| (node.clone(), node);
        let mut is_taken = true;
        let pairs = match (default.value, given) {
            (Value::Map(mut entries), Some(given)) => {
                let is_wanted = |(key, _): &(Node, Node)| label(key) == label(&given);
                is_taken = entries.iter().any(is_wanted);
                entries.retain(|entry| !is_taken || is_wanted(entry));
                let labels = entries.iter().map(|(key, _)| label(key));
                self.offered.entry(name.clone()).or_default().extend(labels);
                entries
            }
            (Value::Map(entries), None) => entries,
            (_, Some(given)) => vec![unnamed(given)],
            (Value::List(items), None) => items.into_iter().map(unnamed).collect(),
            (value, None) => vec![unnamed(Node::new(default.line, value))],
        };
        self.taken.extend(is_taken.then(|| name.clone()));
        pairs
            .into_iter()
            .map(|(label, value)| Choice { name: name.clone(), label, value })
            .collect()
    }

    /// The entries of `params` or `for_each`, each with the user's value if there is one.
    fn declare(&mut self, section: Option<Node>) -> Result<Vec<Declared>, Problem> {
        let entries = match section {
            None | Some(Node { value: Value::Null, .. }) => Vec::new(),
            Some(Node { value: Value::Map(entries), .. }) => entries,
            Some(other) => {
                return Err(Problem::at(
                    other.line,
                    "expected a map from parameter names to values",
                ));
            }
        };
        let declare = |(key, default): (Node, Node)| {
            let name = key.text().filter(|name| !name.is_empty() && name.chars().all(is_name_char));
            let name = name.ok_or_else(|| {
                Problem::at(key.line, "a parameter's name has only letters, digits and underscores")
            })?;
            self.declared.insert(name.to_owned());
            let given =
                self.set.get(name).map(|text| Node::new(key.line, Value::Scalar(text.clone())));
            Ok(Declared { name: name.to_owned(), default, given })
        };
        entries.into_iter().map(declare).collect()
    }
}

struct Declared {
    name: String,
    default: Node,
    given: Option<Node>,
}

/// One value of a name under `for_each`.
#[derive(Clone)]
struct Choice {
    name: String,
    label: Node,
    value: Node,
}

/// One scenario, or one for each combination of the values under `for_each`.
pub fn load(bytes: &[u8], loader: &mut Loader) -> Result<Vec<Scenario>, Problem> {
    let mut root = Node::parse(bytes)?;
    if matches!(root.value, Value::Null) {
        return Err(Problem::at(1, "the file is empty"));
    }
    let fixed = loader.declare(root.take("params"))?.into_iter();
    let fixed: BTreeMap<String, Node> =
        fixed.map(|it| (it.name, it.given.unwrap_or(it.default))).collect();
    loader.taken.extend(fixed.keys().cloned());
    let mut variants: Vec<Vec<Choice>> = vec![Vec::new()];
    for declared in loader.declare(root.take("for_each"))? {
        let line = declared.default.line;
        let choices = loader.choices(declared);
        if !(1..=MOST_VARIANTS).contains(&(variants.len() * choices.len())) {
            return Err(Problem::at(
                line,
                format!("`for_each` must give from 1 to {MOST_VARIANTS} combinations"),
            ));
        }
        let extended =
            |variant: &[Choice], choice| [variant, std::slice::from_ref(choice)].concat();
        variants = variants
            .iter()
            .flat_map(|variant| choices.iter().map(|choice| extended(variant, choice)))
            .collect();
    }

    let mut room_bytes = MOST_FILLED_BYTES;
    let build = |variant: Vec<Choice>| {
        let mut values = fixed.clone();
        values.extend(variant.iter().map(|choice| (choice.name.clone(), choice.value.clone())));
        let filled = fill(&root, &values, 0, &mut room_bytes)?;
        let mut scenario = checked(filled.clone(), loader.lookups)?;
        for (client, settings) in &scenario.settings {
            for key in settings.keys() {
                let line = filled.find(&["settings".to_owned(), client.clone(), key.clone()]).line;
                scenario.setting_lines.insert((client.clone(), key.clone()), line);
            }
        }
        let mut labels = Vec::new();
        for choice in &variant {
            let text = label(&fill(&choice.label, &values, 0, &mut room_bytes)?);
            labels.push(format!("{}={text}", choice.name));
        }
        if !labels.is_empty() {
            scenario.name = format!("{}[{}]", scenario.name, labels.join(","));
        }
        Ok(scenario)
    };
    variants.into_iter().map(build).collect()
}

fn label(node: &Node) -> String {
    match &node.value {
        Value::Null => "none".to_owned(),
        Value::Scalar(text) => text.clone(),
        Value::List(items) => items.iter().map(label).collect::<Vec<_>>().join("+"),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| format!("{}:{}", label(key), label(value)))
            .collect::<Vec<_>>()
            .join("+"),
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Replaces each `$name`. A value is never parsed again, so whatever it holds stays one value.
fn fill(
    node: &Node,
    values: &BTreeMap<String, Node>,
    depth: u32,
    room_bytes: &mut usize,
) -> Result<Node, Problem> {
    let cost = size_of::<Node>() + node.text().map_or(0, str::len);
    *room_bytes = room_bytes.checked_sub(cost).filter(|_| depth < 8).ok_or_else(|| {
        Problem::at(node.line, "the parameters refer to each other too deeply, or make the scenario larger than 16 MiB")
    })?;
    let mut inner = |node: &Node| fill(node, values, depth, room_bytes);
    let value = match &node.value {
        Value::Null => Value::Null,
        Value::List(items) => Value::List(items.iter().map(inner).collect::<Result<_, _>>()?),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
            Value::Map(entries.collect::<Result<_, Problem>>()?)
        }
        Value::Scalar(text) => {
            let (mut filled, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once('$') {
                filled += before;
                let name = &after[..after.find(|c| !is_name_char(c)).unwrap_or(after.len())];
                if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    filled.push('$');
                    rest = after.strip_prefix('$').unwrap_or(after);
                    continue;
                }
                let value = values.get(name).ok_or_else(|| {
                    Problem::at(
                        node.line,
                        format!(
                            "unknown parameter `${name}` (write `$$` for a dollar sign); {}",
                            nearest(name, values.keys())
                        ),
                    )
                })?;
                let value = fill(value, values, depth + 1, room_bytes)?;
                if text.len() == name.len() + 1 {
                    return Ok(Node { line: node.line, ..value });
                }
                filled += &label(&value);
                rest = &after[name.len()..];
            }
            Value::Scalar(filled + rest)
        }
    };
    Ok(Node::new(node.line, value))
}
