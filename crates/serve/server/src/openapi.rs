//! The OpenAPI document, made from the types that read commands and outcomes.

use crate::Role;
use outlay::Error;
use outlay::types::Keyword;
use outlay_protocol::parts::COMMANDS;
use schemars::{Schema, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use std::sync::LazyLock;

pub(crate) static DOCUMENT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", document()));

const ERRORS: &str = "Nothing has changed, except that after 504 only repeating the command with the same id can tell.";

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .with_transform(list_keywords)
        .with_transform(make_by_optional);
    let mut generator = settings.into_generator();
    let fields: Vec<_> = COMMANDS.iter().map(|row| (row.fields)(&mut generator)).collect();
    let wait = generator.subschema_for::<crate::wait::Wait>();
    let sent: Vec<_> = generator.definitions().keys().cloned().collect();
    let error = generator.subschema_for::<Error>();
    let mut paths = other_paths();
    for (row, fields) in COMMANDS.iter().zip(fields) {
        let (name, outcome) = (row.name, (row.outcome)(&mut generator));
        let post = json!({
            "operationId": name,
            "summary": row.summary,
            "description": roles(name),
            "requestBody": {"required": true, "content": content(fields)},
            "responses": responses("The outcome. A refusal is an outcome too.", content(outcome)),
        });
        paths.insert(format!("/v1/{name}"), json!({ "post": post }));
    }
    let action = generator.subschema_for::<outlay::ActionOutcome>();
    let wait = json!({
        "operationId": "wait",
        "summary": "Shows an action once it is no longer pending, or when the time is up",
        "description": roles("show"),
        "requestBody": {"required": true, "content": content(wait)},
        "responses": responses("The action as it stands.", content(action)),
    });
    paths.insert("/v1/wait".into(), json!({ "post": wait }));
    // Answers may gain fields, so only what callers send is closed to others.
    let mut schemas = generator.take_definitions(true);
    for (_, schema) in schemas.iter_mut().filter(|(name, _)| !sent.contains(name)) {
        if let Some(schema) = schema.as_object_mut() {
            schema.remove("additionalProperties");
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "outlay",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "A governor for AI agents. Only `proceed: true` is permission to act.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Failure": {"description": ERRORS, "content": content(object(json!({"error": error})))}},
            "schemas": schemas,
        },
    })
}

/// An enum with comments on its variants comes as a `oneOf`, which few client generators read as an enum.
fn list_keywords(schema: &mut Schema) {
    let words_of = |choice: &Value| match choice.get("const") {
        Some(word) => Some(vec![word.clone()]),
        None => choice.get("enum")?.as_array().cloned(),
    };
    let choices = schema.get("oneOf").and_then(Value::as_array);
    let words: Option<Vec<_>> = choices.and_then(|choices| choices.iter().map(words_of).collect());
    if let Some(words) = words {
        schema.remove("oneOf");
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), words.concat().into());
    }
}

/// The ledger requires `by`, and the server fills it in from the token.
fn make_by_optional(schema: &mut Schema) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|field| field != "by");
    }
}

fn other_paths() -> Map<String, Value> {
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 0}));
    let time = json!({"type": ["string", "null"], "format": "date-time"});
    let role: Vec<_> = Role::ALL.iter().map(|role| role.as_str()).collect();
    let mut token = object(json!({
        "id": text, "name": text, "role": {"type": "string", "enum": role},
        "may_release": {"type": "boolean"}, "created": time, "expires": time, "revoked": time,
    }));
    if let Some(Value::Object(properties)) = token.get_mut("properties") {
        // Only some tokens have these.
        properties.insert("may_import".into(), json!({"type": "boolean"}));
        properties.insert("identity".into(), text.clone());
    }
    let entries = json!({"type": "array", "items": object(json!({"seq": count, "entry": text}))});
    let page =
        object(json!({"entries": entries, "next": {"type": ["integer", "null"]}, "length": count}));
    let query = |name| json!({"name": name, "in": "query", "schema": count});
    let get = |id: &str, summary: &str, content| json!({"operationId": id, "summary": summary, "responses": responses(summary, content)});
    let health = |id, summary| {
        (get(id, summary, content(object(json!({"status": text})))), json!({"security": []}))
    };
    let routes = [
        (
            "/v1/whoami",
            (get("whoami", "What is known of the caller's token", content(token)), json!({})),
        ),
        (
            "/v1/journal",
            (
                get(
                    "journal",
                    "A page of the journal, with each entry as it is stored",
                    content(page),
                ),
                json!({"description": roles("journal"), "parameters": [query("from"), query("limit")]}),
            ),
        ),
        (
            "/metrics",
            (
                get("metrics", "Metrics for Prometheus", json!({"text/plain": {"schema": text}})),
                json!({"description": roles("metrics")}),
            ),
        ),
        (
            "/openapi.json",
            (get("openapi", "This document", content(json!({"type": "object"}))), json!({})),
        ),
        ("/healthz", health("healthz", "Whether the process answers")),
        ("/readyz", health("readyz", "Whether the ledger can be read")),
        ("/health", health("health", "The same as /readyz")),
    ];
    let path = |(path, (common, own)): (&str, (Value, Value))| {
        let members = [common, own].into_iter().filter_map(|part| part.as_object().cloned());
        (path.into(), json!({"get": members.flatten().collect::<Map<_, _>>()}))
    };
    routes.into_iter().map(path).collect()
}

fn roles(command: &str) -> String {
    let granted = |role: &Role| match role.may(command, false) {
        true if *role == Role::Agent => Some("agent (for its own actions)"),
        true => Some(role.as_str()),
        false => {
            role.may(command, true).then_some("agent (for its own actions, with --may-release)")
        }
    };
    format!("Roles: {}.", Role::ALL.iter().filter_map(granted).collect::<Vec<_>>().join(", "))
}

fn responses(description: &str, content: Value) -> Value {
    let failure = json!({"$ref": "#/components/responses/Failure"});
    json!({"200": {"description": description, "content": content}, "4XX": failure, "5XX": failure})
}

fn content(schema: impl serde::Serialize) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// An object that has all of these properties.
fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "required": required, "properties": properties})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_its_fields_and_its_outcome() {
        let document = document();
        for name in outlay::Command::NAMES {
            let post = &document["paths"][format!("/v1/{name}")]["post"];
            for part in [&post["requestBody"], &post["responses"]["200"]] {
                let schema = &part["content"]["application/json"]["schema"];
                let pointer = schema["$ref"].as_str().map(|to| to.trim_start_matches('#'));
                let schema = pointer.map_or(schema, |pointer| document.pointer(pointer).unwrap());
                assert!(schema["type"] == "object" || *name == "record", "{name}: {schema}");
            }
        }
    }

    #[test]
    fn fields_have_their_types_and_the_needed_ones_are_required() {
        let schemas = &document()["components"]["schemas"];
        assert_eq!(schemas["Settle"]["required"], json!(["id"]));
        assert_eq!(schemas["Settle"]["additionalProperties"], false);
        assert_eq!(schemas["Settle"]["properties"]["amount"]["type"], json!(["string", "null"]));
        assert_eq!(schemas["Answer"]["required"], json!(["id"]));
        assert_eq!(schemas["Verdict"]["enum"], json!(["APPROVE", "REVIEW", "ESCALATE", "REJECT"]));
        let outcome = &schemas["ActionOutcome"];
        let required = "agent at channel constraints control envelopes facts id proceed reasons repeat verdict";
        let mut listed: Vec<String> = serde_json::from_value(outcome["required"].clone()).unwrap();
        listed.sort();
        assert_eq!(listed.join(" "), required);
        assert_eq!(outcome["additionalProperties"], Value::Null);
        assert_eq!(outcome["properties"]["at"]["$ref"], "#/components/schemas/Timestamp");
    }

    #[test]
    fn only_what_may_be_any_json_is_left_without_a_type() {
        let document = document();
        let mut untyped = Vec::new();
        for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
            for (field, schema) in schema["properties"].as_object().into_iter().flatten() {
                if ["type", "$ref", "anyOf"].iter().all(|key| schema.get(key).is_none()) {
                    untyped.push(format!("{name}.{field}"));
                }
            }
        }
        assert_eq!(untyped, ["Edit.value", "Fact.value", "Observation.receipt"]);
    }
}
