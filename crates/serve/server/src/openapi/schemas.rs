//! JSON Schemas from what the probes find.

use super::probe::{Probe, Shape, Step};
use super::words;
use outlay::types::{AgentStatus, Digest, Keyword, Per, ReadingState};
use outlay::{Channel, Risk, Verdict};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Reads the type in question from a probe, and gives the shape that stopped it.
pub(super) type Reader<'a> = &'a dyn Fn(Probe<'_>) -> Option<Shape>;

/// A schema, and a value that its type accepts.
type Described = (Value, Value);

#[derive(Default)]
pub(super) struct Schemas {
    pub(super) components: Map<String, Value>,
    /// By Rust path.
    known: BTreeMap<&'static str, Described>,
    /// Answers may gain fields, so only what callers send is closed to others.
    pub(super) are_answers: bool,
}

impl Schemas {
    pub(super) fn of(&mut self, read: Reader<'_>, path: &[Step]) -> Value {
        self.describe(read, path).0
    }

    fn describe(&mut self, read: Reader<'_>, path: &[Step]) -> Described {
        let mut inside = || self.of(read, &[path, &[Step::Inside]].concat());
        match read(Probe::new(path, None)) {
            Some(Shape::Optional) => (or_null(inside()), Value::Null),
            Some(Shape::List) => (json!({"type": "array", "items": inside()}), json!([])),
            Some(Shape::Map) => {
                (json!({"type": "object", "additionalProperties": inside()}), json!({}))
            }
            Some(Shape::Bool) => (json!({"type": "boolean"}), json!(false)),
            Some(Shape::Signed) => (json!({"type": "integer"}), json!(0)),
            Some(Shape::Unsigned) => (json!({"type": "integer", "minimum": 0}), json!(0)),
            Some(Shape::Words(name, words)) => self.words(name, words),
            Some(Shape::Text(rust_type)) => self.text(rust_type),
            Some(Shape::Opaque(rust_type)) => opaque(rust_type, path),
            Some(Shape::Struct(name, rust_path, fields)) => {
                self.record(read, path, (name, rust_path), fields)
            }
            _ => (json!({}), Value::Null),
        }
    }

    fn record(
        &mut self,
        read: Reader<'_>,
        path: &[Step],
        (name, rust_path): (&str, &'static str),
        fields: &[&'static str],
    ) -> Described {
        if let Some(known) = self.known.get(rust_path) {
            return known.clone();
        }
        let mut name = name.to_owned();
        while self.components.contains_key(&name) {
            name.push('_');
        }
        // Entered before its fields are, so that a type that holds itself ends.
        let reference = self.component(&name, Value::Null);
        self.known.insert(rust_path, (reference.clone(), Value::Null));
        let (mut properties, mut samples) = (Map::new(), BTreeMap::new());
        for &field in fields {
            let (mut schema, sample) =
                self.describe(read, &[path, &[Step::Member(field)]].concat());
            set(&mut schema, "description", words::field(&name, field));
            properties.insert(field.into(), schema);
            samples.insert(field, sample);
        }
        let mut required = Map::new();
        while let Some(Shape::Lacks(field)) = read(Probe::new(path, Some(&required)))
            && let Some(sample) = samples.remove(field)
        {
            required.insert(field.into(), sample);
        }
        let stranger = Map::from_iter([(" ".into(), Value::Null)]);
        let closed =
            !self.are_answers && read(Probe::new(path, Some(&stranger))) == Some(Shape::Closed);
        let names: Vec<_> =
            required.keys().filter(|field| !words::comes_from_token(field)).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        set(&mut schema, "required", (!names.is_empty()).then(|| json!(names)));
        set(&mut schema, "additionalProperties", closed.then_some(false));
        let described = (self.component(&name, schema), required.into());
        self.known.insert(rust_path, described.clone());
        described
    }

    fn text(&mut self, rust_type: &str) -> Described {
        fn all<K: Keyword>() -> Vec<&'static str> {
            K::ALL.iter().map(|word| word.as_str()).collect()
        }
        let (key, form, sample) = match rust_type {
            "AgentStatus" => return self.words(rust_type, &all::<AgentStatus>()),
            "Channel" => return self.words(rust_type, &all::<Channel>()),
            "Per" => return self.words(rust_type, &all::<Per>()),
            "ReadingState" => return self.words(rust_type, &all::<ReadingState>()),
            "Risk" => return self.words(rust_type, &all::<Risk>()),
            "Verdict" => return self.words(rust_type, &all::<Verdict>()),
            "Amount" | "Fixed" => ("pattern", DECIMAL, "0.250000".into()),
            "Digest" => ("pattern", "^[0-9a-f]{64}$", Digest::default().to_string()),
            "Timestamp" => ("format", "date-time", "2026-03-02T09:00:00Z".into()),
            _ => return (json!({"type": "string"}), json!("text")),
        };
        (
            self.component(rust_type, json!({"type": "string", key: form, "examples": [sample]})),
            json!(sample),
        )
    }

    fn words(&mut self, name: &str, words: &[&str]) -> Described {
        (self.component(name, json!({"type": "string", "enum": words})), json!(words.first()))
    }

    fn component(&mut self, name: &str, schema: Value) -> Value {
        self.components.insert(name.into(), schema);
        json!({"$ref": format!("#/components/schemas/{name}")})
    }
}

const DECIMAL: &str = r"^[0-9]+\.[0-9]{6}$";

/// These read raw JSON, to keep numbers exact, so they show a probe nothing.
fn opaque(rust_type: &str, path: &[Step]) -> Described {
    let field = path.iter().rev().find_map(|step| match step {
        Step::Member(field) => Some(*field),
        Step::Inside => None,
    });
    match (rust_type, field.unwrap_or_default()) {
        ("Quantity", _) => (json!({"type": ["string", "integer"], "pattern": DECIMAL}), json!(0)),
        (_, "amount" | "max_amount" | "total") => (json!({"type": ["string", "null"]}), json!("1")),
        (_, "amount_atomic") => (json!({"type": "integer"}), json!(0)),
        (_, "max_size_mb" | "timeout_seconds") => (json!({"type": "number"}), json!(0)),
        (_, "args" | "policy" | "record") => (json!({"type": "object"}), json!({})),
        _ => (json!({}), Value::Null),
    }
}

fn or_null(mut schema: Value) -> Value {
    match schema.get("type").cloned() {
        Some(Value::String(only)) => set(&mut schema, "type", Some(json!([only, "null"]))),
        _ if schema == json!({}) => {}
        _ => return json!({"anyOf": [schema, {"type": "null"}]}),
    }
    schema
}

fn set(schema: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some((schema, value)) = schema.as_object_mut().zip(value) {
        schema.insert(key.into(), value.into());
    }
}
