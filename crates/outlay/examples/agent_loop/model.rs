//! A stand-in for a model, so that the example needs no account. Put a provider's client here.

use outlay::Amount;
use outlay::types::agent::{
    Failure, LlmProvider, Message, ModelResponse, ToolCall, ToolSpec, Usage,
};

pub(crate) struct Scripted;

impl LlmProvider for Scripted {
    fn at_most(&self, _: &[Message], _: &[ToolSpec]) -> Usage {
        Usage::model(1000, Amount::total(10_000))
    }

    fn complete(&mut self, messages: &[Message], _: &[ToolSpec]) -> Result<ModelResponse, Failure> {
        let last = messages.last().ok_or("there is nothing to answer")?;
        let call = |id, name, arguments: &str| {
            Ok::<_, Failure>(ModelResponse::calling(vec![ToolCall::new(
                id,
                name,
                arguments.parse()?,
            )]))
        };
        let response = match last.tool_call_id.as_deref() {
            None => call("list", "orders", r#"{"limit": 1000}"#)?,
            Some("list") => {
                call("pay", "refund", r#"{"customer": "ada", "order": "17", "amount": "50.00"}"#)?
            }
            Some(_) => {
                ModelResponse::answer(&format!("Order 17: {}", last.text().unwrap_or_default()))
            }
        };
        Ok(response.using(400, Amount::total(4_000)))
    }
}
