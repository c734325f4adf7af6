//! A model's second opinion on an action, which can only tighten the verdict.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let home = outlay::Home::init(folder.path())?;
//! // In place of `home.open()`.
//! let outlay = outlay_advisor::open(&home)?;
//! assert!(!outlay.has_advisor(), "until outlay.yaml has an `advisor` section");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod client;
mod prompt;
mod settings;

use client::Client;
use outlay::gate::{Admission, Gate, Limit, Reason, Runner, Running};
use outlay::{ActionOutcome, Advisor, Error, Home, Outlay, Request, Verdict, config::Document};
use outlay_core_types::Advice;
use outlay_pricing::{Charge, Quote};
use settings::Settings;
use std::{path::Path, sync::Arc};

/// The most characters of the advisor's words that are journalled.
const MAX_WORDS: usize = 2000;

/// Opens a state directory's ledger, with the advisor that its `outlay.yaml` names, if any.
pub fn open(home: &Home) -> Result<Outlay, Error> {
    attach(home.open()?, home)
}

/// The same, for a ledger that is open already.
pub fn attach(outlay: Outlay, home: &Home) -> Result<Outlay, Error> {
    Ok(match ModelAdvisor::read(&home.settings()?, home.dir())? {
        Some(advisor) => outlay.with_advisor(Arc::new(advisor)),
        None => outlay,
    })
}

/// Asks a model behind an OpenAI-compatible or an Anthropic API.
#[derive(Debug)]
pub struct ModelAdvisor {
    settings: Settings,
    client: Client,
}

impl ModelAdvisor {
    /// The advisor in this `outlay.yaml`, if it has one. Paths start from `dir`.
    pub fn read(document: &Document, dir: &Path) -> Result<Option<Self>, Error> {
        let root = document.root();
        let advisor = root.optional("advisor", |section| {
            let settings = Settings::read(section, &root.section("gateway"), dir)?;
            let client = Client::new(&settings)
                .map_err(|problem| section.section("ca_file").error(problem))?;
            let advisor = Self { settings, client };
            advisor.quote("").map_err(|problem| section.section("model").error(problem))?;
            Ok(advisor)
        });
        advisor.map_err(|error| Error::invalid(document.explain(&error)))
    }

    fn quote(&self, question: &str) -> Result<(String, Quote), String> {
        let Settings { api, prices, upstream, .. } = &self.settings;
        let body = prompt::body(&self.settings, question);
        let quote = Quote::ceiling(api, body.as_bytes(), prices, &upstream.terms);
        let quote = quote.map_err(|error| error.to_string())?;
        let rewritten = quote.rewritten(body.as_bytes()).map_err(|error| error.to_string())?;
        Ok((rewritten.unwrap_or(body), quote))
    }

    /// The model's text, or why there is none.
    fn ask(&self, outlay: &Outlay, question: &str) -> Result<String, String> {
        let key = self.settings.upstream.key()?;
        let (body, quote) = self.quote(question)?;
        let running = (self.admit(outlay, &quote, body.len()))
            .map_err(|why| format!("its cost was not allowed: {why}"))?;
        let timeout = running.limits().at_most(self.settings.timeout);
        let reply = self.client.post(&body, key.as_ref(), timeout);
        let bill = match &reply {
            Ok(reply) => quote.bill(reply.status, reply.body.as_bytes()),
            Err(failure) if failure.was_sent => quote.unknown().into(),
            Err(_) => Charge::Nothing.into(),
        };
        // The gate tries again while the store is away, and the advice is no worse for it.
        drop(running.close(bill.observation()));
        let text = answer::text(&reply.map_err(|failure| failure.cause)?);
        let redact = |text: String| key.iter().fold(text, |text, key| key.redact(&text));
        text.map(redact).map_err(redact)
    }

    /// Holds and claims the call's worst case.
    fn admit(&self, outlay: &Outlay, quote: &Quote, bytes: usize) -> Result<Running, String> {
        let mut request = quote.request().agent(&self.settings.agent).tool("advisor");
        // Paying for advice must not earn the provider trust in the decisions that it advises on.
        request.counterparty = None;
        let runner = Runner::new("the advisor")
            .enforcing(&[Limit::Size, Limit::Time])
            .sending(bytes)
            .one_off();
        // The process may exit right after the decision, which needs the store in any case.
        let gate = outlay.gate().with_patience(Gate::LAST_WAIT);
        let outcome = match gate.admit(request, &runner).map_err(|error| error.message)? {
            Admission::Running(running) => return Ok(*running),
            Admission::Refused(refused) if refused.reason == Reason::NotAllowed => refused.outcome,
            Admission::Refused(refused) => return Err(refused.to_string()),
            Admission::Pending(outcome) => {
                drop(gate.withdraw(&outcome.id));
                *outcome
            }
        };
        Err(format!("{} by {}: {}", outcome.verdict, outcome.control, outcome.reason()))
    }
}

impl Advisor for ModelAdvisor {
    fn advise(
        &self,
        outlay: &Outlay,
        request: &Request,
        preview: &ActionOutcome,
    ) -> (Advice, Option<String>) {
        let question = prompt::question(request, preview, &self.settings.share);
        let (verdict, words): (Option<Verdict>, _) = match self.ask(outlay, &question) {
            Ok(text) => match answer::read(&text) {
                Some((verdict, reason)) => (Some(verdict), reason),
                None => (None, format!("not run: its answer is not a verdict: {text}")),
            },
            Err(why) => (None, format!("not run: {why}")),
        };
        let words = (!words.is_empty()).then(|| words.chars().take(MAX_WORDS).collect());
        (Advice::new(&self.settings.model, verdict), words)
    }
}
