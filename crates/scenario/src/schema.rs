//! The grammar as a JSON Schema for editors, with its parameters and shorthands.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::Scenario;

pub fn json_schema() -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<Scenario>().to_value();
    loosen_members(&mut schema);
    let definitions = &mut schema["definitions"];
    for (name, definition) in definitions.as_object_mut().into_iter().flatten() {
        // A step's only shorthand is its action.
        if name == "Step" { loosen_members(definition) } else { loosen(definition) }
    }
    either(&mut definitions["Literal"], json!({"type": ["number", "boolean"]}));
    let variants = definitions["Action"]["oneOf"].as_array().into_iter().flatten();
    let names: Vec<&Value> = variants.filter_map(|variant| variant["required"].get(0)).collect();
    let names = json!({"enum": names});
    either(&mut definitions["Action"], names);
    either(&mut definitions["Step"], json!({"$ref": "#/definitions/Action"}));
    definitions["Parameter"] = json!({"anyOf": [
        {"type": "string", "pattern": r"\$[A-Za-z]|^[0-9][0-9_.]*$"},
        {"type": "object", "minProperties": 1, "propertyNames": {"pattern": r"\$[A-Za-z]"}},
    ]});
    schema["properties"]["params"] = json!({
        "description": "Values that `$name` stands for, and that `--set name=VALUE` replaces.",
        "type": ["object", "null"],
    });
    schema["properties"]["for_each"] = json!({
        "description": "Lists of values for `$name`. There is one scenario for each combination.",
        "type": ["object", "null"],
    });
    schema
}

/// Lets the schema take the other one's values too. Its description stays in an editor's view.
fn either(schema: &mut Value, other: Value) {
    let description = schema.as_object_mut().and_then(|it| it.remove("description"));
    *schema = json!({"anyOf": [schema.take(), other]});
    description.into_iter().for_each(|text| schema["description"] = text);
}

fn is_of_type(schema: &Value, name: &str) -> bool {
    let types = &schema["type"];
    types == name || types.as_array().is_some_and(|types| types.iter().any(|it| it == name))
}

/// Adds the shorthands of the schema's type.
fn loosen(schema: &mut Value) {
    loosen_members(schema);
    if is_of_type(schema, "array") {
        either(schema, json!({"anyOf": [schema["items"], {"type": "null"}]}));
    } else if schema.get("properties").is_some() {
        let first = schema["required"][0].as_str().map(|name| schema["properties"][name].clone());
        either(schema, first.unwrap_or(json!({"type": ["string", "number", "boolean", "null"]})));
    } else if is_of_type(schema, "string") && schema.get("enum").is_none() {
        either(schema, json!({"type": ["number", "boolean"]}));
    }
}

/// Wherever a value stands, a parameter may.
fn loosen_members(schema: &mut Value) {
    let member = |member: &mut Value| {
        if member.is_object() {
            loosen(member);
            either(member, json!({"$ref": "#/definitions/Parameter"}));
        }
    };
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("properties", Value::Object(members)) => members.values_mut().for_each(member),
            ("items" | "additionalProperties", value) => member(value),
            ("oneOf" | "anyOf", Value::Array(options)) => {
                options.iter_mut().for_each(loosen_members)
            }
            _ => {}
        }
    }
}
