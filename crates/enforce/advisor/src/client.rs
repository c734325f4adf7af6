//! One blocking request to the provider, under one time limit.

use crate::settings::Settings;
use outlay_pricing::{Key, Protocol};
use std::time::Duration;
use ureq::Agent;

const MAX_ANSWER_BYTES: u64 = 4 << 20;
const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Debug)]
pub(crate) struct Client {
    agent: Agent,
    protocol: Protocol,
    url: String,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) body: String,
}

pub(crate) struct Failure {
    pub(crate) cause: String,
    /// Whether the provider may have had the request.
    pub(crate) was_sent: bool,
}

impl Client {
    pub(crate) fn new(settings: &Settings) -> Result<Self, String> {
        let url = [settings.upstream.url.as_str(), &settings.target].concat();
        let address = url.parse().map_err(|error| format!("upstream: {error}"))?;
        let config = outlay_http::config(&address, settings.upstream.ca_file.as_deref())?
            // No connection outlives its call, so a process that forks shares none.
            .max_idle_connections(0);
        Ok(Self {
            agent: outlay_http::agent(config.build()),
            protocol: settings.upstream.protocol,
            url,
        })
    }

    pub(crate) fn post(
        &self,
        body: &str,
        key: Option<&Key>,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let request = self.agent.post(&self.url).config().timeout_global(Some(timeout)).build();
        let mut request = request.header("content-type", "application/json");
        if self.protocol == Protocol::ANTHROPIC {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some((name, value)) = key.map(Key::header) {
            request = request.header(name, value);
        }
        let reply = request.send(body).and_then(|mut response| {
            let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
            Ok(Reply {
                status: response.status().as_u16(),
                body: String::from_utf8_lossy(&body).into(),
            })
        });
        reply.map_err(|error| {
            let cause = match &error {
                ureq::Error::Timeout(_) => "the provider did not answer in time".into(),
                error => format!("the provider did not answer: {error}"),
            };
            Failure { cause, was_sent: outlay_http::may_have_arrived(&error) }
        })
    }
}
