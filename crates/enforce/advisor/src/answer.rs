//! Finds a verdict in what a model wrote. Nothing else in it has any effect.

use crate::client::Reply;
use outlay::{Json, Verdict};

/// The model's text in either provider's answer, or what came in its place.
pub(crate) fn text(reply: &Reply) -> Result<String, String> {
    match reply.status {
        200..300 => {}
        // Providers quote a part of the key that they turn down.
        401 => return Err("the provider refused the key".into()),
        status => return Err(format!("the provider answered {status}: {}", reply.body)),
    }
    let answer: Json = reply.body.parse().map_err(|_| "the provider's answer is not JSON")?;
    let content =
        ["choices", "0", "message"].into_iter().try_fold(&answer, Json::step).unwrap_or(&answer);
    let text: String = match content.get("content") {
        Some(Json::String(text)) => text.clone(),
        Some(Json::Array(blocks)) => {
            blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect()
        }
        _ => String::new(),
    };
    if text.trim().is_empty() { Err("the model said nothing".into()) } else { Ok(text) }
}

/// The verdict and the reason: from one JSON object, or from a line that starts with the verdict.
pub(crate) fn read(text: &str) -> Option<(Verdict, String)> {
    let text = text.split_once("</think>").map_or(text, |(_, answer)| answer).trim();
    if let Some(start) = text.find('{') {
        let object: Json = text.get(start..=text.rfind('}')?)?.parse().ok()?;
        let reason = object.get("reason").and_then(Json::as_str).unwrap_or("");
        return Some((object.get("verdict")?.as_str()?.parse().ok()?, reason.into()));
    }
    let (word, reason) = text.split_once([':', '.', '\n']).unwrap_or((text, ""));
    Some((word.trim_matches(['*', '"', '`']).parse().ok()?, reason.trim().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_found_however_a_model_wraps_it() {
        for text in [
            r#"{"verdict": "REVIEW", "reason": "odd"}"#,
            "Here it is:\n```json\n{\"reason\": \"odd\", \"verdict\": \" review\", \"more\": 1}\n```",
            r#"<think>{"verdict": "APPROVE"}?</think> {"verdict": "REVIEW", "reason": "odd"}"#,
            "**REVIEW**: odd",
            "Review\r\nodd",
        ] {
            assert_eq!(read(text), Some((Verdict::Review, "odd".into())), "{text}");
        }
    }

    #[test]
    fn what_is_not_one_clear_verdict_is_nonsense() {
        for text in [
            "",
            "Review the figures first",
            "I would not REJECT this",
            "} {",
            r#"{"verdict": "ALLOW"}"#,
            r#"{"verdict": ["REJECT"]}"#,
            r#"{"verdict": "REJECT", "verdict": "APPROVE"}"#,
            r#"{"verdict": "REJECT"} {"verdict": "APPROVE"}"#,
            r#"{"verdict": "REJECT", "reason": "cut"#,
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
