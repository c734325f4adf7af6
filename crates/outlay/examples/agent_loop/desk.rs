//! The tools: a list of orders, and a refund that goes through the execution boundary.

use crate::run::proposal_id;
use outlay::boundary::{Boundary, adapters::Refunds};
use outlay::types::Action;
use outlay::types::agent::{Capability, Failure, ToolBinding, ToolCall, ToolResult, ToolSpec};
use outlay::{Json, Outlay, Request, Risk};

const ORDERS: [&str; 3] = ["17: 50.00", "12: 8.00", "3: 19.90"];

pub(crate) struct Desk {
    pub(crate) run: String,
    pub(crate) outlay: Outlay,
    pub(crate) boundary: Boundary,
    pub(crate) refunds: Refunds,
}

impl Capability for Desk {
    fn name(&self) -> &str {
        "desk"
    }

    fn tools(&self) -> Vec<ToolBinding<'_>> {
        let orders =
            ToolSpec::new("orders", "Lists the latest orders", schema(&[("limit", "integer")]));
        let fields = [("customer", "string"), ("order", "string"), ("amount", "string")];
        let refund = ToolSpec::new("refund", "Refunds an order", schema(&fields));
        vec![
            ToolBinding::new(orders.risk(Risk::Read), |call| result(call, self.orders(call))),
            ToolBinding::new(refund.risk(Risk::Irreversible), |call| {
                result(call, self.refund(call))
            }),
        ]
    }

    fn describe(&self, call: &ToolCall) -> Result<Action, Failure> {
        if call.name == "orders" {
            return Ok(self
                .request(call)
                .tool("orders")
                .risk(Risk::Read)
                .args(call.arguments.clone())
                .into());
        }
        Ok(self.boundary.prepare(&self.refunds, self.refund_request(call)?)?.action().clone())
    }
}

impl Desk {
    /// With no adapter, a tool claims its action and settles it itself.
    fn orders(&self, call: &ToolCall) -> Result<String, Failure> {
        let permit = self.outlay.claim(&proposal_id(&self.run, call))?;
        let limit =
            Action::new(permit.request()).arg("limit").and_then(|n| n.as_number()?.to_u64());
        let orders: Vec<_> = (0..limit.unwrap_or(0)).zip(ORDERS).map(|(_, order)| order).collect();
        self.outlay.settle(permit.id(), None)?;
        Ok(orders.join("\n"))
    }

    fn refund(&self, call: &ToolCall) -> Result<String, Failure> {
        let delivery = self.boundary.deliver(&self.refunds, self.refund_request(call)?)?;
        match delivery.outcome.amount.filter(|_| delivery.is_applied()) {
            Some(amount) => Ok(format!("refunded {amount}")),
            None => Err(format!("{:?}", delivery.status).into()),
        }
    }

    fn refund_request(&self, call: &ToolCall) -> Result<Request, Failure> {
        let text = |key| {
            call.arguments.get(key).and_then(Json::as_str).ok_or(format!("{key} must be text"))
        };
        let request = self.request(call).amount(text("amount")?).counterparty(text("customer")?);
        Ok(request.args(Json::object([("order", text("order")?.into())])))
    }

    fn request(&self, call: &ToolCall) -> Request {
        Request::new().id(&proposal_id(&self.run, call)).agent("support-bot").run(&self.run)
    }
}

fn result(call: &ToolCall, outcome: Result<String, Failure>) -> ToolResult {
    outcome.map_or_else(
        |error| ToolResult::failed(call, error),
        |text| ToolResult::succeeded(call, text),
    )
}

fn schema(fields: &[(&str, &str)]) -> Json {
    let property =
        |&(name, kind): &(&str, &str)| (name.to_owned(), Json::object([("type", kind.into())]));
    Json::object([
        ("type", "object".into()),
        ("properties", Json::object(fields.iter().map(property))),
    ])
}
