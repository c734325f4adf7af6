//! The worst case of one call, and its charge once the provider has answered.

use crate::{
    Api, Bill, Charge, PriceList,
    body::{self, Edit, count, invalid, rewrite, usage_option, word},
    charge::token_quantities,
    content::Survey,
    features::{check_fields, stated, unpriced},
    members::Members,
    price::{Price, Service},
    usage::Usage,
};
use outlay_core_types::{Amount, Channel, Json, Keyword, Request};
use std::sync::Arc;

/// A request that can be priced, with the most that it can cost.
#[derive(Clone, Debug)]
pub struct Quote {
    pub(crate) api: Api,
    model: String,
    price: Arc<Price>,
    service: Service,
    input_tokens: u64,
    output_tokens: u64,
    hold: Amount,
    rewritten: Option<String>,
    /// Whether usage is in the stream only because we asked for it.
    pub(crate) hides_usage: bool,
}

/// What the operator says of one provider.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Terms {
    /// Fields that we don't know, and that cost nothing but tokens.
    pub allow_fields: Vec<String>,
    /// What the price file puts before this provider's models: `groq/`.
    pub price_prefix: String,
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

impl Quote {
    /// Works out the most that this request can cost.
    pub fn new(
        api: Api,
        body: &[u8],
        prices: &PriceList,
        terms: &Terms,
    ) -> Result<Self, QuoteError> {
        let (text, json) = body::parse(body)?;
        let model = word(&json, "model")?.ok_or_else(|| invalid("model is required"))?;
        Request::check_name("model", &model).map_err(|error| invalid(&error.to_string()))?;
        let price = prices.get(&model, &terms.price_prefix)?;
        check_fields(api, &json, &terms.allow_fields)?;
        let survey = Survey::of(&json)?;
        let service = Service {
            // Anthropic's tiers choose capacity that is already paid for, at the same rates.
            tier: word(&json, "service_tier")?.filter(|_| api != Api::Messages),
            speed: word(&json, "speed")?,
            region: word(&json, "inference_geo")?,
        };
        let lacks = |what: String| {
            QuoteError::Unpriced(format!(
                "this call is unpriced: the price of {model:?} says nothing of {what}"
            ))
        };
        if api != Api::Embeddings && !price.prices_output {
            return Err(lacks("generated text (`output`)".into()));
        }
        let input_tokens = input_bound(body.len() as u64, &survey, &price).map_err(lacks)?;
        let (output_tokens, imposed_cap) = output_bound(api, &json, &price)?;
        let hold =
            worst_case(&price, &service, &survey, input_tokens, output_tokens).map_err(lacks)?;

        let stream_options = usage_option(api, &json)?;
        let hides_usage = stream_options.is_some();
        let edits: Vec<_> = stream_options.into_iter().chain(imposed_cap).collect();
        let rewritten = (!edits.is_empty()).then(|| rewrite(text, &edits)).transpose()?;
        Ok(Self {
            api,
            model,
            price,
            service,
            input_tokens,
            output_tokens,
            hold,
            rewritten,
            hides_usage,
        })
    }

    /// The most that the call can cost.
    pub fn hold(&self) -> Amount {
        self.hold
    }

    /// The action to authorize. Nothing of the prompt is in it.
    pub fn request(&self) -> Request {
        let args = Json::object([
            ("model", self.model.as_str().into()),
            ("max_input_tokens", self.input_tokens.into()),
            ("max_output_tokens", self.output_tokens.into()),
        ]);
        let mut request =
            (Request::new().channel(Channel::Internal).amount(self.hold).asset("USD"))
                .counterparty(self.api.provider().as_str())
                .resource(&format!("llm:{}", self.model))
                .tool(self.api.tool())
                .args(args);
        request.quantities = token_quantities(self.input_tokens, self.output_tokens);
        request.provisional = true;
        request
    }

    /// The body to send in place of the caller's, if the hold depends on a change to it.
    pub fn take_rewritten_body(&mut self) -> Option<String> {
        self.rewritten.take()
    }

    /// The bill for a whole answer with this HTTP status.
    pub fn bill(&self, status: u16, answer: &[u8]) -> Bill {
        match status {
            200..300 => {
                let answer = str::from_utf8(answer).ok().and_then(|text| Members::parse(text).ok());
                self.bill_for(answer.and_then(|answer| Usage::of_answer(self.api, &answer)))
            }
            // A proxy gave up waiting, and the model behind it may have run to the end.
            504 | 524 => self.unknown().into(),
            _ => Charge::Nothing.into(),
        }
    }

    /// The charge for a call that was sent, and whose end we didn't see.
    pub fn unknown(&self) -> Charge {
        Charge::Estimate(self.hold)
    }

    pub(crate) fn bill_for(&self, usage: Option<Usage>) -> Bill {
        let Some(usage) = usage else { return self.unknown().into() };
        let generated = usage.tokens.output.saturating_add(usage.tokens.reasoning);
        let tokens = token_quantities(usage.tokens.prompt(), generated);
        Bill { charge: self.charge_for(usage), tokens }
    }

    fn charge_for(&self, Usage { tokens, service, has_other_fees }: Usage) -> Charge {
        let (price, service) = (&self.price, service.or(&self.service));
        let schedule = price.schedule(&service, tokens.prompt());
        let rates = schedule.as_ref().unwrap_or(&&price.standard).at(tokens.prompt());
        let cost = rates.cost(&tokens);
        let is_listed =
            schedule.is_ok() && (tokens.cache_write_long == 0 || rates.cache_write_long.is_some());
        match price.multiply(cost, &service) {
            Ok(cost) if is_listed && !has_other_fees => Charge::Reported(cost.rounded_up()),
            known => Charge::Estimate(self.hold.max(known.unwrap_or(cost).rounded_up())),
        }
    }
}

/// No token is shorter than a byte, so a request's size bounds the text in it.
fn input_bound(body_bytes: u64, survey: &Survey, price: &Price) -> Result<u64, String> {
    let text = body_bytes.saturating_sub(survey.image_bytes).saturating_add(survey.added_tokens);
    let with_rest = match (&survey.unseen, price.max_image_tokens) {
        (_, None) if survey.images > 0 => return Err("images".into()),
        (Some(what), _) if !price.is_free(1, 0) => price.max_input_tokens.ok_or_else(|| {
            format!(
                "how long its context is (`max_input_tokens`), which is all that bounds {what:?}"
            )
        })?,
        (_, each) => text.saturating_add(survey.images.saturating_mul(each.unwrap_or(0))),
    };
    Ok(text.max(with_rest.min(price.max_input_tokens.unwrap_or(u64::MAX))))
}

/// The most output tokens, and the cap to add to the request so that this holds.
fn output_bound(api: Api, body: &Json, price: &Price) -> Result<(u64, Option<Edit>), QuoteError> {
    let Some(&cap_field) = api.output_caps().first() else { return Ok((0, None)) };
    // Some servers read a cap of 0 as no cap. Anthropic reads it as no output.
    let least = u64::from(api != Api::Messages);
    let mut asked = None;
    for field in api.output_caps() {
        asked = asked.max(count(body, field, least)?);
    }
    let (each, edit) = match (asked, price.max_output_tokens) {
        (Some(cap), _) => (cap, None),
        (None, Some(cap)) => (cap, price.imposes_output_cap.then(|| (cap_field, cap.to_string()))),
        (None, None) if price.is_free(0, 1) => (0, None),
        (None, None) => {
            return Err(unpriced(&format!(
                "a call with no {cap_field}, to a model whose price has no `max_output_tokens`,"
            )));
        }
    };
    // The part of a prediction that the model rejects is billed as output, beyond the cap.
    let predicted = stated(body, "prediction").map_or(0, |text| text.to_string().len() as u64);
    Ok((each.saturating_add(predicted).saturating_mul(count(body, "n", 1)?.unwrap_or(1)), edit))
}

fn worst_case(
    price: &Price,
    service: &Service,
    survey: &Survey,
    input: u64,
    output: u64,
) -> Result<Amount, String> {
    // A provider may serve a call at its standard tier, whichever was asked for.
    let steps = price.schedule(service, input)?.up_to(input).chain(price.standard.up_to(input));
    let mut worst = Default::default();
    for rates in steps {
        if !rates.input.is_zero() && survey.long_cache && rates.cache_write_long.is_none() {
            return Err("long-lived cache writes (`cache_write_long`)".into());
        }
        if !rates.input.is_zero() && survey.writes_cache && rates.cache_write.is_none() {
            return Err("cache writes (`cache_write`)".into());
        }
        worst = rates.worst(input, output, survey.long_cache).max(worst);
    }
    Ok(price.multiply(worst, service)?.rounded_up())
}
