//! What a server says of its own tools.

use crate::{headers, reply::Reply};
use outlay_core_types::{Json, Risk};
use serde_json::value::RawValue;
use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

const MAX_TOOLS: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    tools: BTreeMap<String, Tool>,
    /// Whether the whole list has been seen, or asked for, since it last changed.
    pub(crate) is_complete: bool,
    /// When the first of its pages goes stale, if the server has said.
    stale_at: Option<Instant>,
    /// The list could not be had, so an unlisted tool may be anything.
    pub(crate) is_missing: bool,
}

#[derive(Debug, Default)]
struct Tool {
    /// The highest that the server has ever owned to.
    risk: Option<Risk>,
    /// Arguments that are repeated as HTTP headers: the header, and the keys that lead to the value.
    headers: Vec<(String, Vec<String>)>,
}

impl Catalog {
    /// Takes in one page of `tools/list`.
    pub(crate) fn learn(&mut self, page: &Reply) {
        let listed = page.raw(&["result", "tools"]).and_then(|raw| serde_json::from_str(raw).ok());
        let listed: Vec<&RawValue> = listed.unwrap_or_default();
        for listed in listed.iter().filter_map(|raw| raw.get().parse::<Json>().ok()) {
            let Some(name) = listed.get("name").and_then(Json::as_str) else { continue };
            if self.tools.len() >= MAX_TOOLS && !self.tools.contains_key(name) {
                continue;
            }
            let tool = self.tools.entry(name.into()).or_default();
            tool.risk = tool.risk.max(listed.get("annotations").and_then(annotated_risk));
            tool.headers.clear();
            if let Some(schema) = listed.get("inputSchema") {
                find_headers(schema, &[], &mut tool.headers);
            }
        }
        let lifetime = page.get(&["result", "ttlMs"]).and_then(|ms| ms.as_number()?.to_u64());
        let stale_at =
            lifetime.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
        self.stale_at = self.stale_at.into_iter().chain(stale_at).min();
        if page.get(&["result", "nextCursor"]).is_none() {
            (self.is_complete, self.is_missing) = (true, false);
        }
    }

    /// Whether the list must be asked for before a call is decided.
    pub(crate) fn needs_listing(&mut self) -> bool {
        if self.stale_at.take_if(|stale_at| *stale_at <= Instant::now()).is_some() {
            self.is_complete = false;
        }
        !self.is_complete
    }

    pub(crate) fn risk(&self, tool: &str) -> Option<Risk> {
        self.tools.get(tool).map_or(self.is_missing.then_some(Risk::Destructive), |tool| tool.risk)
    }

    /// The `Mcp-Param-*` headers of a call.
    pub(crate) fn headers(&self, tool: &str, arguments: &Json) -> Vec<(String, String)> {
        let header = |(name, keys): &(String, Vec<String>)| {
            let value = match keys.iter().try_fold(arguments, |value, key| value.get(key))? {
                Json::String(text) => headers::encode(text),
                scalar @ (Json::Bool(_) | Json::Number(_)) => scalar.to_string(),
                _ => return None,
            };
            Some((format!("mcp-param-{name}"), value))
        };
        self.tools.get(tool).iter().flat_map(|tool| &tool.headers).filter_map(header).collect()
    }
}

/// The risk of a call. A server's word can raise what the settings say; where they say nothing,
/// a low risk from the server could only earn an approval, so it is left out.
pub(crate) fn tightened(mapped: Option<Risk>, annotated: Option<Risk>) -> Option<Risk> {
    mapped.max(annotated.filter(|&risk| mapped.is_some() || risk >= Risk::Destructive))
}

fn annotated_risk(annotations: &Json) -> Option<Risk> {
    let hint = |key| annotations.get(key).and_then(Json::as_bool);
    match (hint("readOnlyHint"), hint("destructiveHint")) {
        (Some(true), _) | (None, None) => None,
        (_, Some(false)) => Some(Risk::Write),
        _ => Some(Risk::Destructive),
    }
}

fn find_headers(schema: &Json, keys: &[String], found: &mut Vec<(String, Vec<String>)>) {
    for (key, property) in schema.get("properties").and_then(Json::as_object).into_iter().flatten()
    {
        let keys = [keys, std::slice::from_ref(key)].concat();
        find_headers(property, &keys, found);
        if let Some(name) = property.get("x-mcp-header").and_then(Json::as_str) {
            found.push((name.into(), keys));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Risk::{Destructive, Irreversible, Read, Write};

    #[test]
    fn annotations_only_tighten() {
        for (annotations, mapped, risk) in [
            (r#"{"readOnlyHint": true}"#, None, None),
            (r#"{"readOnlyHint": true}"#, Some(Write), Some(Write)),
            (r#"{"destructiveHint": false}"#, None, None),
            (r#"{"destructiveHint": false}"#, Some(Read), Some(Write)),
            (r#"{"destructiveHint": true}"#, None, Some(Destructive)),
            (r#"{"readOnlyHint": false}"#, Some(Read), Some(Destructive)),
            (r#"{"destructiveHint": true}"#, Some(Irreversible), Some(Irreversible)),
            (r#"{"title": "x"}"#, Some(Read), Some(Read)),
        ] {
            let mut catalog = Catalog::default();
            // A later, milder list takes nothing back.
            for annotations in [annotations, r#"{"readOnlyHint": true}"#] {
                let tools = format!(r#"[{{"name": "t", "annotations": {annotations}}}]"#);
                let page = format!(r#"{{"id": 1, "result": {{"tools": {tools}}}}}"#);
                catalog.learn(&Reply::parse(&page).unwrap());
            }
            assert_eq!(tightened(mapped, catalog.risk("t")), risk, "{annotations} {mapped:?}");
        }
    }
}
