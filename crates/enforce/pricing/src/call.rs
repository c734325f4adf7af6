//! A request with its price, and the bounds on its input.

use crate::{
    Api, Conversations, PriceList, Prompt, QuoteError, Terms, content::Survey, members::Members,
    price::Price, protocol::Demand,
};
use outlay_core_types::{Name, Timestamp};
use std::sync::Arc;

/// A request that has a price. It keeps nothing of the prompt.
#[derive(Debug)]
pub struct Call {
    pub(crate) api: Api,
    pub(crate) provider: Name,
    pub(crate) model: String,
    pub(crate) price: Arc<Price>,
    pub(crate) demand: Demand,
    /// Whether a cost that the provider reports replaces our own sum, even when it is lower.
    pub(crate) believes_cost: bool,
    /// Whether a call that nothing caps gets a cap of ours, rather than a refusal.
    pub(crate) may_be_capped: bool,
    /// What its conversation is remembered under.
    pub(crate) fingerprint: Option<u64>,
    body_bytes: u64,
    /// A bound on its input, from the usage of the call that it continues.
    continued: Option<u64>,
}

impl Call {
    /// Finds the model's price at the time `now`, and refuses what that price cannot bound.
    pub fn new(
        prompt: &Prompt,
        prices: &PriceList,
        terms: &Terms,
        now: Timestamp,
    ) -> Result<Self, QuoteError> {
        let model = terms.deployments.get(prompt.model()).map_or(prompt.model(), String::as_str);
        let mut price = prices.get(model, terms, now)?.price;
        let demand = prompt.api.protocol.0.demand(&prompt.api, &prompt.json, terms)?;
        for tool in demand.survey.metered.iter().filter(|tool| tool.has_fee()) {
            if !price.fees.contains_key(tool.name) {
                let fee = prices.fee(tool.name, model, terms, now);
                let what = format!("the tool {} (`per_1000`)", tool.name);
                let fee = fee.ok_or_else(|| QuoteError::lacks(model, &what))?;
                Arc::make_mut(&mut price).fees.insert(tool.name, fee);
            }
        }
        if demand.output.is_some() && !price.prices_output {
            return Err(QuoteError::lacks(model, "generated text (`output`)"));
        }
        Ok(Self {
            api: prompt.api.clone(),
            provider: terms.name.clone(),
            model: model.into(),
            price,
            demand,
            believes_cost: terms.habits.reports_cost,
            may_be_capped: false,
            fingerprint: None,
            body_bytes: prompt.bytes,
            continued: None,
        })
    }

    /// Prepares it for a hold that is fitted to what is left. Its input is then also bounded by the
    /// usage of the call that it continues, if that is among `earlier`.
    #[must_use]
    pub fn to_be_fitted(mut self, prompt: &Prompt, earlier: &Conversations) -> Self {
        let survey = &self.demand.survey;
        let (fingerprint, known) = earlier.find(&self, &prompt.json);
        let by_prefix = known.and_then(|(tokens, new_items)| {
            let bytes = new_items.iter().map(|item| item.to_string().len() as u64).sum();
            let mut new = self.api.protocol.0.survey(new_items).ok()?;
            new.add_framing(false);
            Some(tokens + survey.deferred_bytes + self.visible_tokens(bytes, &new)?)
        });
        let by_id = survey.previous_response.as_ref().and_then(|id| {
            Some(earlier.after_answer(&self, id)? + self.visible_tokens(self.body_bytes, survey)?)
        });
        // A stored conversation grows between calls that look alike.
        let is_stored = survey.unseen.as_deref() == Some("conversation");
        self.continued = by_prefix.into_iter().chain(by_id).min().filter(|_| !is_stored);
        self.fingerprint = Some(fingerprint);
        self.may_be_capped = true;
        self
    }

    /// The target and body of a free request that counts this call's input, if the protocol has one.
    pub fn counting(&self, body: &[u8]) -> Option<(String, String)> {
        self.api.protocol.0.counting(&self.api, Members::parse(str::from_utf8(body).ok()?).ok()?)
    }

    /// The bound on the input that the answer to such a request gives.
    pub fn counted(&self, answer: &[u8]) -> Option<u64> {
        let answer = Members::parse(str::from_utf8(answer).ok()?).ok()?;
        let count: u32 = answer.get(self.api.protocol.0.count_member())?.parse().ok()?;
        let count = Some(u64::from(count)).filter(|&count| count > 0)?;
        // Providers say that a count may be off by a little.
        Some(count + count / 100 + 64 + self.demand.survey.deferred_bytes)
    }

    /// The most tokens in the prompt: the least of all the bounds that are known.
    pub(crate) fn prompt_bound(&self, counted: Option<u64>) -> Result<u64, QuoteError> {
        let Self { price, demand: Demand { survey, .. }, .. } = self;
        if survey.images > 0 && price.max_image_tokens.is_none() {
            return Err(QuoteError::lacks(&self.model, "images"));
        }
        let history = survey.previous_response.as_ref().map(|_| "previous_response_id");
        let unseen = history.or(survey.unseen.as_deref()).filter(|_| !price.is_free(1, 0));
        let text = text_tokens(self.body_bytes, survey);
        let by_size = match unseen {
            Some(_) => price.max_input_tokens,
            None => Some(text.saturating_add(self.image_tokens(survey))),
        };
        let by_size = by_size.map(|all| text.max(all.min(price.max_input_tokens.unwrap_or(all))));
        [by_size, self.continued, counted].into_iter().flatten().min().ok_or_else(|| {
            let what = unseen.unwrap_or_default();
            let lack = format!(
                "how long its context is (`max_input_tokens`), which is all that bounds {what:?}"
            );
            QuoteError::lacks(&self.model, &lack)
        })
    }

    /// The most tokens in so many bytes of a request, unless they refer to something else.
    fn visible_tokens(&self, bytes: u64, survey: &Survey) -> Option<u64> {
        survey.unseen.is_none().then(|| text_tokens(bytes, survey) + self.image_tokens(survey))
    }

    fn image_tokens(&self, survey: &Survey) -> u64 {
        survey.images.saturating_mul(self.price.max_image_tokens.unwrap_or(0))
    }
}

/// No token is shorter than a byte, so a request's size bounds the text in it.
fn text_tokens(bytes: u64, survey: &Survey) -> u64 {
    bytes.saturating_sub(survey.image_bytes).saturating_add(survey.added_tokens)
}
