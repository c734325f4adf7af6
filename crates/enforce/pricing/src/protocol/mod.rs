//! The providers' protocols. Each is one module that implements [`Wire`], and a row in [`Protocol::ALL`].

mod anthropic;
mod azure;
mod gemini;
mod openai;

use crate::{
    QuoteError, Terms, content::Survey, edits::Edit, features::stated, members::Members,
    price::Service, rates::Cost, rates::Tokens,
};
use outlay_core_types::{Channel, Json, Keyword, Request};
use std::{collections::BTreeMap, fmt};

/// All that differs between protocols.
pub(crate) trait Wire: Sync {
    /// Its name in `outlay.yaml`.
    fn name(&self) -> &'static str;

    /// The billable paths, as an error lists them.
    fn served(&self) -> &'static str;

    /// What a request is for. `path` is what follows the provider's name. `None` is not served.
    fn route(&self, method: &str, path: &str, query: &str) -> Option<Route>;

    /// What people often add to `upstream`, although the paths bring it themselves.
    fn needless_suffixes(&self) -> &'static [&'static str] {
        &[]
    }

    /// The name and value of the header that carries a key.
    fn key_header(&self, secret: &str) -> (&'static str, String);

    /// One of our errors, in the shape that the provider's SDK reads.
    fn error(&self, status: u16, code: &str, message: &str) -> Json;

    /// What comes before the `data` line of an error in a stream.
    fn error_event_line(&self) -> &'static str {
        "event: error\n"
    }

    /// Reads all in a request that bears on its cost, or refuses what can't be priced.
    fn demand(&self, api: &Api, body: &Json, terms: &Terms) -> Result<Demand, QuoteError>;

    /// Surveys some of a conversation's items.
    fn survey(&self, items: &[Json]) -> Result<Survey, QuoteError> {
        Survey::of_items(items)
    }

    /// The target and body of a free request that counts this one's input.
    fn counting(&self, _api: &Api, _body: Members<'_>) -> Option<(String, String)> {
        None
    }

    /// The member of that request's answer that holds the count.
    fn count_member(&self) -> &'static str {
        "input_tokens"
    }

    /// Reads a whole answer.
    fn read_answer(&self, api: &Api, answer: &Members<'_>, progress: &mut Progress);

    /// Reads one event of a streamed answer.
    fn read_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress);
}

/// A wire protocol, whoever serves it.
#[derive(Clone, Copy)]
pub struct Protocol(pub(crate) &'static dyn Wire);

impl Protocol {
    /// OpenAI's, which most other servers speak too.
    pub const OPENAI: Self = Self(&openai::OpenAi);
    /// Anthropic's.
    pub const ANTHROPIC: Self = Self(&anthropic::Anthropic);
    /// Google's own, for Gemini.
    pub const GEMINI: Self = Self(&gemini::Gemini);
    /// OpenAI's, with Azure's URLs and keys.
    pub const AZURE: Self = Self(&azure::Azure);

    /// What a request is for, or `None` if it is not served. `path` follows the provider's name.
    pub fn route(self, method: &str, path: &str, query: &str) -> Option<Route> {
        self.0.route(method, path, query)
    }

    /// The billable paths, for an error message.
    pub fn served(self) -> &'static str {
        self.0.served()
    }

    /// An error's body, in the shape that the provider's SDK reads.
    pub fn error(self, status: u16, code: &str, message: &str) -> Json {
        self.0.error(status, code, message)
    }

    /// The same as an event, for a stream whose status has been sent.
    pub fn error_event(self, status: u16, code: &str, message: &str) -> String {
        format!("{}data: {}\n\n", self.0.error_event_line(), self.error(status, code, message))
    }
}

impl Keyword for Protocol {
    const ALL: &'static [Self] = &[Self::OPENAI, Self::ANTHROPIC, Self::GEMINI, Self::AZURE];

    fn as_str(self) -> &'static str {
        self.0.name()
    }
}

impl PartialEq for Protocol {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A request that the gateway serves.
#[derive(Clone, Debug)]
pub struct Route {
    /// `None` for a route that costs nothing.
    pub api: Option<Api>,
    /// The path and query, from the provider's base URL.
    pub target: String,
}

/// A kind of call that can be priced.
#[derive(Clone, Debug)]
pub struct Api {
    pub(crate) protocol: Protocol,
    /// The `tool` of its actions, such as `openai.chat`.
    pub tool: &'static str,
    /// The model, where the URL names it and the body does not.
    pub(crate) model: Option<String>,
    pub(crate) target: String,
}

impl Api {
    /// The action of a call to this model, with no amount yet.
    pub fn request(&self, provider: &str, model: &str) -> Request {
        let mut request = (Request::new().channel(Channel::Internal).asset("USD"))
            .counterparty(provider)
            .resource(&format!("llm:{model}"))
            .tool(self.tool);
        request.provisional = true;
        request
    }
}

impl Route {
    fn free(path: &str, query: &str) -> Self {
        let separator = if query.is_empty() { "" } else { "?" };
        Self { api: None, target: [path, separator, query].concat() }
    }

    fn billed_as(self, protocol: Protocol, tool: &'static str, model: Option<&str>) -> Self {
        let (model, target) = (model.map(Into::into), self.target.clone());
        Self { api: Some(Api { protocol, tool, model, target }), ..self }
    }
}

/// Whether what follows `/models` lists models or names one. A name may have slashes, as in
/// `acme/chat-7b`, but no part of it can lead to another route.
fn is_model_path(rest: &str) -> bool {
    let rest = rest.replace("%2F", "/").replace("%2f", "/");
    rest.is_empty() || rest.strip_prefix('/').is_some_and(|name| name.split('/').all(is_plain_name))
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@".contains(c))
}

/// What a request asks of the provider.
#[derive(Debug, Default)]
pub(crate) struct Demand {
    pub(crate) survey: Survey,
    pub(crate) service: Service,
    /// `None` for a call that generates nothing.
    pub(crate) output: Option<Output>,
    /// The member that lists the conversation, to which a later call adds.
    pub(crate) conversation: &'static str,
    /// The edit that makes a stream report its usage, where it would not otherwise.
    pub(crate) usage_option: Option<Edit>,
}

/// How much a request may generate, and where a cap on that is written. Paths are dotted.
#[derive(Debug, Default)]
pub(crate) struct Output {
    /// The caller's cap on each choice.
    pub(crate) cap: Option<u64>,
    /// The paths at which the caller has stated a cap.
    pub(crate) stated: Vec<&'static str>,
    /// The paths that a cap of ours needs besides.
    pub(crate) added: Vec<&'static str>,
    /// Whether the provider is known to ignore the caller's cap where it stands.
    pub(crate) is_ignored: bool,
    /// The most that this protocol's models generate, for a model whose price does not say.
    pub(crate) usual_limit: u64,
    /// A budget for thinking, which must stay below the cap.
    pub(crate) thinking_budget: Option<(&'static str, u64)>,
    pub(crate) choices: u64,
    /// Tokens that may be billed as output beyond the cap.
    pub(crate) beyond_cap: u64,
}

/// What an answer has said so far.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub(crate) usage: Option<Usage>,
    /// Counts that arrive in parts, of which a later one replaces an earlier one.
    counts: BTreeMap<String, Json>,
    /// How often each tool with a fee was used.
    pub(crate) uses: BTreeMap<&'static str, u64>,
    /// The provider's id of the answer, and its name for the model that served it.
    pub(crate) id: Option<String>,
    pub(crate) model: Option<String>,
    /// Whether `usage` covers the whole answer, and not only what had been generated so far.
    pub(crate) is_final: bool,
    pub(crate) has_output: bool,
    /// Whether the provider has reported an error.
    pub(crate) failed: bool,
    /// Whether the model declined, in a way that is not billed if it has generated nothing.
    pub(crate) declined_for_free: bool,
    /// Whether the protocol's last event has come.
    pub(crate) ended: bool,
}

impl Progress {
    fn note_names(&mut self, answer: &Members<'_>, id: &str, model: &str) {
        self.id = self.id.take().or_else(|| answer.text(id));
        self.model = self.model.take().or_else(|| answer.text(model));
    }

    /// A provider may tell of the same uses twice, so the larger count stands.
    fn note_uses(&mut self, tool: &'static str, uses: u64) {
        let known = self.uses.entry(tool).or_default();
        *known = uses.max(*known);
    }
}

/// A provider's report of usage, in disjoint counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) tokens: Tokens,
    pub(crate) service: Service,
    /// Whether it reports something that no rate covers, such as audio.
    pub(crate) has_other_fees: bool,
    /// What the provider says that the call cost.
    pub(crate) cost: Option<Cost>,
}

fn whole(report: &Json, key: &str) -> Option<u64> {
    report.get(key)?.as_number()?.to_u64()
}

/// A count that may be left out, and is then zero.
fn part(report: &Json, path: &str) -> Option<u64> {
    path.split('.').try_fold(report, stated).map_or(Some(0), |count| count.as_number()?.to_u64())
}
