//! One blocking request to the provider, under one time limit.

use crate::settings::Settings;
use outlay_pricing::{Api, Key};
use std::{path::Path, sync::Arc};
use ureq::{
    Agent, SendBody,
    tls::{PemItem, RootCerts, TlsConfig, parse_pem},
};

const MAX_ANSWER_BYTES: u64 = 4 << 20;
const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Debug)]
pub(crate) struct Client {
    agent: Agent,
    api: Api,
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
        let roots =
            settings.upstream.ca_file.as_deref().map_or(Ok(RootCerts::WebPki), read_roots)?;
        #[expect(deprecated, reason = "ring lacks only ML-KEM, and is light to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots);
        let config = Agent::config_builder()
            .timeout_global(Some(settings.timeout))
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            // No connection outlives its call, so a process that forks shares none.
            .max_idle_connections(0);
        let url = [&settings.upstream.url, settings.api.path()].concat();
        Ok(Self { agent: config.build().into(), api: settings.api, url })
    }

    pub(crate) fn post(&self, body: &str, key: Option<&Key>) -> Result<Reply, Failure> {
        let mut request = (self.agent.post(&self.url).header("content-type", "application/json"))
            .header("content-length", body.len());
        if self.api == Api::Messages {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some((name, value)) = key.map(Key::header) {
            request = request.header(name, value);
        }
        let mut unsent = body.as_bytes();
        let reply = request.send(SendBody::from_reader(&mut unsent)).and_then(|mut response| {
            let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
            Ok(Reply {
                status: response.status().as_u16(),
                body: String::from_utf8_lossy(&body).into(),
            })
        });
        reply.map_err(|error| {
            let cause = match error {
                ureq::Error::Timeout(_) => "the provider did not answer in time".into(),
                error => format!("the provider did not answer: {error}"),
            };
            Failure { cause, was_sent: unsent.is_empty() }
        })
    }
}

fn read_roots(path: &Path) -> Result<RootCerts, String> {
    let pem = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let certificates: Vec<_> = parse_pem(&pem)
        .filter_map(|item| {
            if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None }
        })
        .collect();
    if certificates.is_empty() {
        return Err(format!("{}: it has no certificate in PEM form", path.display()));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
