//! Cedar's policies as an engine. In the place of `policy` it approves; anywhere else it only forbids.
//!
//! The principal is `Agent::"name"`, which is in its `Team` and its ancestors. The action is
//! `Action::"tool"`, and the resource `Counterparty::"name"`, in lower case. The context has
//! `amount`, a decimal, and `channel`.

use cedar_policy::{
    Authorizer, Context, Decision, Entities, Entity, EntityId, EntityUid, PolicySet, Request,
    Response, RestrictedExpression,
};
use outlay_core_types::{
    Case, Configured, Engine, Facts, Finding, Findings, Fixed, Setting, SettingError, Tally,
    Verdict,
};
use std::error::Error;

#[derive(Default)]
pub struct Cedar(PolicySet);

impl Cedar {
    fn ask(&self, case: &Case<'_>) -> Result<Response, Box<dyn Error>> {
        let action = case.action;
        let agent = uid("Agent", &action.agent)?;
        let teams = case.standing.team().map(|team| uid("Team", team));
        let groups = case.standing.ancestors().map(|name| uid("Agent", name)).chain(teams);
        let principal = Entity::new_no_attrs(agent.clone(), groups.collect::<Result<_, _>>()?);

        let mut context =
            vec![("channel".into(), RestrictedExpression::new_string(action.channel.to_string()))];
        if let Some(amount) = action.amount {
            // Cedar's decimals have four places. Rounding up keeps a limit from being passed.
            let units = Fixed::from(amount).millionths().div_ceil(100);
            let text = format!("{}.{:04}", units / 10_000, units % 10_000);
            context.push(("amount".into(), RestrictedExpression::new_decimal(text)));
        }
        let tool = uid("Action", action.tool.as_deref().unwrap_or_default())?;
        let payee = uid("Counterparty", action.counterparty_key.as_deref().unwrap_or_default())?;
        let request = Request::new(agent, tool, payee, Context::from_pairs(context)?, None)?;
        let entities = Entities::from_entities([principal], None)?;
        Ok(Authorizer::new().is_authorized(&request, &self.0, &entities))
    }

    /// The first in the alphabet of the policies that decided, since Cedar gives them in any order.
    fn deciding(&self, response: &Response) -> Option<String> {
        let name = |id| self.0.annotation(id, "id").map_or_else(|| id.to_string(), Into::into);
        response.diagnostics().reason().map(name).min()
    }
}

impl Engine for Cedar {
    fn name(&self) -> &'static str {
        "cedar"
    }

    /// Raise it with any upgrade of `cedar-policy` that could change an answer.
    fn version(&self) -> u32 {
        1
    }

    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        settings.only_keys(&["policies"])?;
        let read = |text: &Setting<'_>| text.text()?.parse().map_err(|error| text.error(error));
        Ok(Some(Box::new(Self(settings.required("policies", read)?))))
    }

    fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        // Cedar skips a policy that it cannot evaluate, even one that forbids. Here that refuses.
        let response =
            self.ask(case).ok().filter(|response| response.diagnostics().errors().next().is_none());
        let Some(response) = response else {
            return out.add(Finding::new(
                Verdict::Reject,
                "cedar-error",
                "Cedar could not evaluate its policies",
            ));
        };
        out.add(match (response.decision(), self.deciding(&response)) {
            (Decision::Allow, Some(id)) => {
                Finding::new(Verdict::Approve, "permit", format!("{id} permits it"))
                    .about(&id.into())
            }
            (_, Some(id)) => Finding::new(Verdict::Reject, "forbid", format!("{id} forbids it"))
                .about(&id.into()),
            (_, None) => Finding::new(Verdict::Reject, "no-permit", "no Cedar policy permits it"),
        });
    }
}

fn uid(kind: &str, name: &str) -> Result<EntityUid, Box<dyn Error>> {
    Ok(EntityUid::from_type_name_and_id(kind.parse()?, EntityId::new(name)))
}
