//! The worst case of one call, and how to lower it.

use crate::{
    Api, Call, PriceList, Prompt, Terms,
    bill::token_quantities,
    body::invalid,
    edits::{self, Edit},
    features::{Metered, unpriced},
    protocol::Output,
    rates::Cost,
};
use outlay_core_types::{Amount, Json, Quantities, Request};
use std::sync::Arc;

/// How often a tool with a fee may be used in a call that does not say.
const DEFAULT_USES: u64 = 5;
/// What is held for the text that one search or fetch brings in.
const TOKENS_A_USE: u64 = 32_000;
/// How many more times the prompt is read in a call that searches its own tools.
const TOOL_SEARCH_PASSES: u64 = 2;
/// The least budget for thinking that Anthropic takes.
const LEAST_THINKING: u64 = 1024;
/// A cap that every model takes.
const SAFE_CAP: u64 = 4096;

/// A call with bounds on all that it may use, and so the most that it can cost.
#[derive(Clone, Debug)]
pub struct Quote {
    pub(crate) call: Arc<Call>,
    pub(crate) prompt_tokens: u64,
    /// The most output of each choice.
    cap: u64,
    /// The caller's cap, or else the most that such a model writes. `cap` may be a whole context.
    wanted_cap: u64,
    /// Whether `cap` holds only if we write it into the request.
    writes_cap: bool,
    is_lowered: bool,
    /// The most uses of each tool that can be held to a number.
    most_uses: u64,
    /// Fields of ours that the provider has refused.
    refused: Vec<String>,
    hold: Amount,
}

/// Why a request is not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuoteError {
    /// The body cannot be read, or its cost has no bound.
    #[error("{0}")]
    Invalid(String),
    /// An unknown price is not zero.
    #[error("{0}")]
    Unpriced(String),
}

impl QuoteError {
    pub(crate) fn lacks(model: &str, what: &str) -> Self {
        Self::Unpriced(format!(
            "this call is unpriced: the price of {model:?} says nothing of {what}"
        ))
    }
}

impl Quote {
    /// The most that a request can cost as it stands, at today's prices.
    pub fn ceiling(
        api: &Api,
        body: &[u8],
        prices: &PriceList,
        terms: &Terms,
    ) -> Result<Self, QuoteError> {
        let call = Call::new(&Prompt::parse(api, body)?, prices, terms, outlay_protocol::now())?;
        Self::new(&Arc::new(call), None)
    }

    /// The most that a call can cost as it stands. `counted` is what [`Call::counted`] gave.
    pub fn new(call: &Arc<Call>, counted: Option<u64>) -> Result<Self, QuoteError> {
        let price = &call.price;
        let (cap, writes_cap) = match (&call.demand.output, price.max_output_tokens) {
            (None, _) => (0, false),
            (Some(Output { cap: Some(cap), is_ignored, .. }), _) => (*cap, *is_ignored),
            (Some(_), Some(cap)) => (cap, price.imposes_output_cap),
            (Some(_), None) if price.is_free(0, 1) => (0, false),
            (Some(output), None) if call.may_be_capped || !price.imposes_output_cap => {
                (output.usual_limit, true)
            }
            (Some(output), None) => {
                return Err(unpriced(&format!(
                    "a call with no {}, to a model whose price has no `max_output_tokens`,",
                    output.added.first().unwrap_or(&"cap")
                )));
            }
        };
        let quote = Self {
            call: call.clone(),
            prompt_tokens: call.prompt_bound(counted)?,
            cap,
            wanted_cap: call
                .demand
                .output
                .as_ref()
                .map_or(0, |it| it.cap.unwrap_or(cap.min(it.usual_limit))),
            writes_cap,
            is_lowered: false,
            most_uses: u64::MAX,
            refused: Vec::new(),
            hold: Amount::ZERO,
        };
        quote.priced()
    }

    /// The most that the call can cost.
    pub fn hold(&self) -> Amount {
        self.hold
    }

    /// The most tokens that it can use.
    pub fn quantities(&self) -> Quantities {
        token_quantities(self.input_tokens(), self.output_tokens())
    }

    /// The model that is billed.
    pub fn model(&self) -> &str {
        &self.call.model
    }

    /// The most output of each choice.
    pub fn cap(&self) -> u64 {
        self.cap
    }

    /// Whether that is less than the caller asked for, so that the call would fit.
    pub fn is_lowered(&self) -> bool {
        self.is_lowered
    }

    /// Whether it leaves the call all the output and all the uses of tools that it could want.
    pub fn is_whole(&self) -> bool {
        self.cap >= self.wanted_cap
            && self.metered().all(|tool| self.uses_of(tool) == asked_uses(tool))
    }

    /// The action to authorize. Nothing of the prompt is in it.
    pub fn request(&self) -> Request {
        let args = Json::object([
            ("model", self.model().into()),
            ("max_input_tokens", self.input_tokens().into()),
            ("max_output_tokens", self.output_tokens().into()),
        ]);
        let request = self.call.api.request(&self.call.provider, self.model());
        let mut request = request.amount(self.hold).args(args);
        request.quantities = self.quantities();
        request
    }

    /// The call at its smallest: one use of each tool, and a cap of `floor`.
    #[must_use]
    pub fn least(&self, floor: u64) -> Self {
        self.limited(floor, 1)
    }

    /// The call with the highest cap from `floor` up that `fits`. It gives up uses of tools before
    /// it lets the cap fall below `ample`.
    pub fn lowered(&self, floor: u64, ample: u64, fits: impl Fn(&Self) -> bool) -> Option<Self> {
        let limited = self.metered().filter(|tool| tool.limit_path.is_some());
        let most = limited.map(asked_uses).max().unwrap_or(1);
        let uses = highest(1, most, |uses| fits(&self.limited(ample.max(floor), uses)));
        let uses = uses.unwrap_or(1);
        if fits(&self.limited(self.cap, uses)) {
            return Some(self.limited(self.cap, uses));
        }
        let cap = highest(floor.min(self.wanted_cap), self.wanted_cap, |cap| {
            fits(&self.limited(cap, uses))
        })?;
        Some(self.limited(cap, uses))
    }

    /// The body to send in place of the caller's, if the hold depends on a change to it.
    pub fn rewritten(&self, body: &[u8]) -> Result<Option<String>, QuoteError> {
        let edits = self.edits();
        let rewrite = || edits::apply(&String::from_utf8_lossy(body), &edits);
        (!edits.is_empty()).then(rewrite).transpose().map_err(|error| invalid(&error.to_string()))
    }

    /// The call to send next, if the provider's refusal names a field that we added and that the
    /// hold can do without. It keeps this hold.
    pub fn amended_after(&self, status: u16, answer: &[u8]) -> Option<Self> {
        let output = self.call.demand.output.as_ref().filter(|_| matches!(status, 400 | 422))?;
        let caps = self.cap_paths();
        let is_ours = |path: &&str| output.added.contains(path);
        let options = self.usage_option().map(Edit::field);
        let answer = String::from_utf8_lossy(answer);
        let named = (caps.iter().copied().filter(is_ours).chain(options))
            .filter_map(|path| Some((answer.find(path.rsplit('.').next()?)?, path)));
        let (_, field) = named.min()?;
        let mut amended = self.clone();
        if caps == [field] {
            // The last cap stays. The provider may have refused it only as too high for this model.
            amended.cap = Some(SAFE_CAP).filter(|&safe| safe < self.cap)?;
            amended.is_lowered = true;
        } else {
            amended.refused.push(field.into());
        }
        Some(amended)
    }

    /// The edit that asks a stream for its usage, which the caller then must not see.
    pub(crate) fn usage_option(&self) -> Option<&Edit> {
        self.call.demand.usage_option.as_ref().filter(|edit| !self.is_refused(edit.field()))
    }

    fn is_refused(&self, field: &str) -> bool {
        self.refused.iter().any(|refused| refused == field)
    }

    /// Where our cap is written.
    fn cap_paths(&self) -> Vec<&'static str> {
        let output = self.call.demand.output.iter().filter(|_| self.writes_cap);
        let paths = output.flat_map(|output| output.stated.iter().chain(&output.added)).copied();
        paths.filter(|path| !self.is_refused(path)).collect()
    }

    fn edits(&self) -> Vec<Edit> {
        let mut edits = Vec::from_iter(self.usage_option().cloned());
        edits.extend(self.cap_paths().into_iter().map(|path| Edit::new(path, self.cap)));
        if let Some((path, budget)) = self.thinking_budget()
            && self.is_lowered
            && budget >= self.cap
        {
            edits.push(Edit::new(path, LEAST_THINKING.max(self.cap / 2)));
        }
        for tool in self.metered().filter(|tool| tool.uses != Some(self.uses_of(tool))) {
            edits
                .extend(tool.limit_path.as_deref().map(|path| Edit::new(path, self.uses_of(tool))));
        }
        edits
    }

    fn thinking_budget(&self) -> Option<(&'static str, u64)> {
        self.call.demand.output.as_ref()?.thinking_budget
    }

    /// The same call with at most this cap, and at most so many uses of each tool.
    fn limited(&self, cap: u64, most_uses: u64) -> Self {
        let cap = cap.max(self.thinking_budget().map_or(0, |_| LEAST_THINKING + 1)).min(self.cap);
        let is_lowered = self.is_lowered || cap < self.cap;
        let writes_cap = self.writes_cap || is_lowered;
        let lower = Self { cap, most_uses, is_lowered, writes_cap, ..self.clone() };
        // Less reaches no step or tier that more did not, so it always has a price.
        lower.priced().unwrap_or_else(|_| self.clone())
    }

    pub(crate) fn metered(&self) -> impl Iterator<Item = &Metered> {
        self.call.demand.survey.metered.iter()
    }

    fn uses_of(&self, tool: &Metered) -> u64 {
        let asked = asked_uses(tool);
        if tool.limit_path.is_some() { asked.min(self.most_uses) } else { asked }
    }

    /// The prompt, with what the provider's own tools bring in and make the model read again.
    pub(crate) fn input_tokens(&self) -> u64 {
        let survey = &self.call.demand.survey;
        let uses = self.metered().map(|tool| self.uses_of(tool)).fold(0, u64::saturating_add);
        let (passes, results) = match survey.rereads {
            true => (
                uses.saturating_add(if survey.searches_tools { 1 + TOOL_SEARCH_PASSES } else { 1 }),
                uses.saturating_mul(uses.saturating_add(1)) / 2,
            ),
            false => (1, uses),
        };
        self.prompt_tokens
            .saturating_mul(passes)
            .saturating_add(results.saturating_mul(TOKENS_A_USE))
    }

    pub(crate) fn output_tokens(&self) -> u64 {
        let output = self.call.demand.output.as_ref();
        output.map_or(0, |it| self.cap.saturating_add(it.beyond_cap).saturating_mul(it.choices))
    }

    /// Works out the hold: every token at its dearest rate, and every use of a tool.
    fn priced(mut self) -> Result<Self, QuoteError> {
        let Call { price, demand, model, .. } = &*self.call;
        let lacks = |what: &str| QuoteError::lacks(model, what);
        let (input, output, survey) = (self.input_tokens(), self.output_tokens(), &demand.survey);
        let asked = price.schedule(&demand.service, input).map_err(|what| lacks(&what))?;
        let mut worst = Cost::default();
        // A provider may serve a call at its standard tier, whichever was asked for.
        for rates in asked.up_to(input).chain(price.standard.up_to(input)) {
            if !rates.input.is_zero() && survey.long_cache && rates.cache_write_long.is_none() {
                return Err(lacks("long-lived cache writes (`cache_write_long`)"));
            }
            if !rates.input.is_zero() && survey.writes_cache && rates.cache_write.is_none() {
                return Err(lacks("cache writes (`cache_write`)"));
            }
            worst = rates.worst(input, output, survey.long_cache).max(worst);
        }
        let tokens = price.multiply(worst, &demand.service).map_err(|what| lacks(&what))?;
        let fees = self.metered().filter_map(|tool| price.fee_for(tool.name, self.uses_of(tool)));
        self.hold = fees.fold(tokens, Cost::plus).rounded_up();
        Ok(self)
    }
}

fn asked_uses(tool: &Metered) -> u64 {
    tool.uses.unwrap_or(DEFAULT_USES)
}

/// The highest number from `low` to `high` that passes a test which all lower ones pass too.
fn highest(mut low: u64, mut high: u64, passes: impl Fn(u64) -> bool) -> Option<u64> {
    if low > high || !passes(low) {
        return None;
    }
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if passes(middle) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    Some(low)
}
