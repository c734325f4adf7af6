//! What a call comes to once the provider has answered.

use crate::{
    Quote,
    members::Members,
    protocol::{Progress, Usage},
    rates::{Cost, Tokens},
};
use outlay_core_types::{Amount, Json, Quantities};
use outlay_protocol::effects::{EffectState, Observation};

/// How a call's hold ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// The provider refused the call, or never got it.
    Nothing,
    /// The cost of the usage that the provider reported.
    Reported(Amount),
    /// The cost is not known. Whatever the provider did not say is taken at its bound.
    Estimate(Amount),
}

/// What a call came to, in money and in tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bill {
    /// The money.
    pub charge: Charge,
    /// The tokens that the provider reported. With none, those that were held stay counted.
    pub tokens: Quantities,
    /// The provider's name for the model that served the call.
    pub served_by: Option<String>,
    /// The provider's id of the answer.
    pub answer_id: Option<String>,
    /// The kinds of token, and the uses of tools, that are billed at rates of their own.
    details: Vec<(&'static str, u64)>,
    /// The prompt and the answer together, if both counts can be believed.
    pub(crate) context_tokens: Option<u64>,
}

impl Charge {
    /// The money, which is zero for [`Charge::Nothing`].
    pub fn amount(self) -> Amount {
        match self {
            Self::Nothing => Amount::ZERO,
            Self::Reported(cost) | Self::Estimate(cost) => cost,
        }
    }
}

impl Bill {
    /// What closes the call's action.
    pub fn observation(&self) -> Observation {
        let mut observation = match self.charge {
            Charge::Nothing => Observation::new(EffectState::Absent),
            Charge::Reported(cost) => Observation::applied().amount(cost),
            Charge::Estimate(cost) => Observation::applied().amount(cost).estimated(),
        };
        observation.quantities.clone_from(&self.tokens);
        let model = self.served_by.as_deref().map(|model| ("model", Json::from(model)));
        let receipt =
            Vec::from_iter(self.details.iter().map(|&(key, n)| (key, n.into())).chain(model));
        observation.receipt = (!receipt.is_empty()).then(|| Json::object(receipt));
        observation
    }
}

impl From<Charge> for Bill {
    fn from(charge: Charge) -> Self {
        let (tokens, served_by, answer_id, details, context_tokens) = Default::default();
        Self { charge, tokens, served_by, answer_id, details, context_tokens }
    }
}

impl Quote {
    /// The bill for a whole answer with this HTTP status.
    pub fn bill(&self, status: u16, answer: &[u8]) -> Bill {
        match status {
            200..300 => {
                let (api, mut progress) = (&self.call.api, Progress::default());
                if let Ok(answer) = Members::parse(&String::from_utf8_lossy(answer)) {
                    api.protocol.0.read_answer(api, &answer, &mut progress);
                }
                progress.is_final = true;
                self.bill_for(&progress)
            }
            // A proxy gave up waiting, and the model behind it may have run to the end.
            504 | 524 => self.unknown().into(),
            _ => Charge::Nothing.into(),
        }
    }

    /// The charge for a call that was sent, and whose end we didn't see.
    pub fn unknown(&self) -> Charge {
        Charge::Estimate(self.hold())
    }

    pub(crate) fn bill_for(&self, progress: &Progress) -> Bill {
        let failed_early = progress.failed && !progress.has_output;
        let usage = progress.usage.clone().filter(|usage| usage.tokens != Tokens::default());
        let mut usage = match usage {
            Some(usage) => usage,
            None if failed_early => return Charge::Nothing.into(),
            None => return self.unknown().into(),
        };
        if failed_early && !progress.is_final {
            usage.tokens = Tokens { output: 0, reasoning: 0, ..usage.tokens };
        }
        // Every prompt has a token. A count of none is one that the provider did not make.
        let is_believed = usage.tokens.prompt() > 0;
        if !is_believed {
            usage.tokens.input = self.input_tokens();
        }
        let (tokens, charge) = (usage.tokens, self.charge_for(usage, progress));
        let charge = match charge {
            _ if progress.declined_for_free && !progress.has_output => {
                Charge::Reported(Amount::ZERO)
            }
            _ if !progress.is_final && !failed_early => {
                return Charge::Estimate(self.hold().max(charge.amount())).into();
            }
            _ if !is_believed => Charge::Estimate(charge.amount()),
            charge => charge,
        };
        let kinds = [
            ("cached_input_tokens", tokens.cached_input),
            ("cache_write_tokens", tokens.cache_write.saturating_add(tokens.cache_write_long)),
            ("reasoning_tokens", tokens.reasoning),
        ];
        let uses = progress.uses.iter().map(|(&tool, &uses)| (tool, uses));
        let short = |text: &Option<String>| text.clone().filter(|text| text.len() <= 512);
        Bill {
            charge,
            tokens: token_quantities(tokens.prompt(), tokens.generated()),
            served_by: short(&progress.model),
            answer_id: short(&progress.id),
            details: kinds.into_iter().chain(uses).filter(|&(_, count)| count > 0).collect(),
            context_tokens: u32::try_from(tokens.prompt().saturating_add(tokens.generated()))
                .ok()
                .map(u64::from)
                .filter(|_| is_believed && !progress.failed),
        }
    }

    fn charge_for(&self, usage: Usage, progress: &Progress) -> Charge {
        let Usage { tokens, service, has_other_fees, cost: reported } = usage;
        if let Some(cost) = reported.filter(|_| self.call.believes_cost) {
            return Charge::Reported(cost.rounded_up());
        }
        let (price, service) = (&self.call.price, service.or(&self.call.demand.service));
        let schedule = price.schedule(&service, tokens.prompt());
        let rates = schedule.as_ref().unwrap_or(&&price.standard).at(tokens.prompt());
        let multiplied = price.multiply(rates.cost(&tokens), &service);
        let mut is_listed = schedule.is_ok()
            && multiplied.is_ok()
            && !has_other_fees
            && (tokens.cache_write_long == 0 || rates.cache_write_long.is_some());
        let mut cost: Cost = multiplied.unwrap_or_else(|_| rates.cost(&tokens));
        let mut uses = progress.uses.clone();
        uses.extend(self.metered().filter(|tool| tool.is_certain).map(|tool| (tool.name, 1)));
        for (tool, uses) in uses.into_iter().filter(|&(_, uses)| uses > 0) {
            let fee = price.fee_for(tool, uses);
            is_listed &= fee.is_some();
            cost = cost.plus(fee.unwrap_or_default());
        }
        // From a server that we don't know, a reported cost can only raise the bill.
        let cost = cost.max(reported.unwrap_or_default()).rounded_up();
        if is_listed { Charge::Reported(cost) } else { Charge::Estimate(self.hold().max(cost)) }
    }
}

/// The quantities of a call that reads and writes so many tokens.
pub(crate) fn token_quantities(input: u64, output: u64) -> Quantities {
    // A provider's absurd count must not keep the call from being settled.
    let count = |(name, count): (&'static str, u64)| (name.into(), count.min(10u64.pow(15)));
    let total = input.saturating_add(output);
    [("input_tokens", input), ("output_tokens", output), ("tokens", total)].map(count).into()
}
