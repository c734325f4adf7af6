//! Keeps the JSON Schema's keys and defaults in step with what the engines read.

use outlay_core_types::{Json, SettingError};
use outlay_governor::Governor;
use std::collections::BTreeSet;

/// Makes a whole policy that has this value at some place.
type Put<'a> = &'a dyn Fn(Json) -> Json;

struct Walk {
    schema: Json,
    mappings: usize,
}

#[test]
fn the_schema_has_the_keys_and_defaults_that_the_engines_have() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../schema/policy.schema.json");
    let schema: Json = std::fs::read_to_string(path).unwrap().parse().unwrap();
    let mut walk = Walk { schema: schema.clone(), mappings: 0 };
    walk.check(&schema, &|policy| policy);
    assert!(walk.mappings > 40, "only {} mappings were checked", walk.mappings);
}

impl Walk {
    fn check(&mut self, node: &Json, put: Put<'_>) {
        let node = self.resolved(node);
        if let Some(items) = node.get("items") {
            self.check(items, &|item| put(Json::array([item])));
        }
        for choice in list(&node, "anyOf") {
            self.check(choice, put);
        }
        let Some(properties) = node.get("properties").and_then(Json::as_object) else { return };
        let least = self.least(&node);
        let with = |key: &str, value: Json| {
            put(Json::object(least.iter().cloned().chain([(key.into(), value)])))
        };
        let mut keys: BTreeSet<String> = properties.keys().cloned().collect();
        for pattern in node.get("patternProperties").and_then(Json::as_object).into_iter().flatten()
        {
            // A policy with no `history` knows none of its facts.
            let open_ended = ["args.<path>", "labels.<name>", "quantities.<name>"].into_iter();
            let is_covered = |key: &&str| pattern.0.get(1..5) == key.get(..4);
            keys.extend(open_ended.filter(is_covered).map(Into::into));
        }
        let error = load(&with("no-such-key", Json::Null)).unwrap_err();
        assert_eq!(BTreeSet::from_iter(error.expected.clone()), keys, "{error}");
        self.mappings += 1;

        for (key, property) in properties {
            assert!(self.resolved(property).get("description").is_some(), "{key} is not described");
            if let Some(default) = property.get("default") {
                let unstated = load(&put(Json::object(least.clone()))).unwrap();
                assert_eq!(load(&with(key, default.clone())), Ok(unstated), "{key}");
            }
            if !["all", "any", "not"].contains(&key.as_str()) {
                self.check(property, &|value| with(key, value));
            }
        }
    }

    /// A mapping's required members, each with its first example.
    fn least(&self, node: &Json) -> Vec<(String, Json)> {
        let first_choice = list(node, "oneOf").iter().take(1);
        let required = first_choice.chain([node]).flat_map(|node| list(node, "required"));
        let member = |key: &str| {
            let property = self.resolved(node.get("properties").unwrap().get(key).unwrap());
            (key.into(), [list(&property, "examples"), list(&property, "enum")].concat()[0].clone())
        };
        required.filter_map(Json::as_str).map(member).collect()
    }

    fn resolved(&self, node: &Json) -> Json {
        let Some(pointer) = node.get("$ref").and_then(Json::as_str) else { return node.clone() };
        let target = pointer.split('/').skip(1).try_fold(&self.schema, Json::get).unwrap();
        Json::object([target, node].into_iter().flat_map(|n| n.as_object().unwrap().clone()))
    }
}

fn list<'a>(node: &'a Json, key: &str) -> &'a [Json] {
    node.get(key).and_then(Json::as_array).unwrap_or_default()
}

fn load(policy: &Json) -> Result<Json, SettingError> {
    Ok(Governor::load(policy, &[])?.document().clone())
}
