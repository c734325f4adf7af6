//! The `server.traces` section of `outlay.yaml`, and the way from it to a collector.

use opentelemetry::KeyValue;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use outlay::Error;
use outlay::types::{Setting, SettingError};
use outlay_client::transport;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

/// Whoever receives the spans, as OTLP over HTTP.
#[derive(Clone, Debug)]
pub(crate) struct Collector {
    url: String,
    service_name: String,
    agent: ureq::Agent,
    is_failing: Arc<AtomicBool>,
}

impl Collector {
    pub(crate) fn read(section: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        section.only_keys(&["url", "service_name", "ca_file"])?;
        let url = section.required("url", |url| {
            transport::address(url.text()?.trim()).map_err(|error| url.error(error))
        })?;
        let ca_file = section.optional("ca_file", Setting::text)?.map(|path| dir.join(path));
        let agent = transport::agent(&url, ca_file.as_deref());
        let is_bare = url.path() == "/" && url.query().is_none();
        Ok(Self {
            url: format!("{url}{}", if is_bare { "v1/traces" } else { "" }),
            service_name: (section.optional("service_name", Setting::text)?)
                .unwrap_or_else(|| "outlay".into()),
            agent: agent.map_err(|error| section.error(error))?,
            is_failing: Arc::default(),
        })
    }

    /// Starts the thread that sends spans in batches. Its queue drops what it has no room for.
    pub(super) fn connect(&self) -> Result<SdkTracerProvider, Error> {
        let exporter = SpanExporter::builder()
            .with_http()
            .with_http_client(self.clone())
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(&self.url)
            .build()
            .map_err(|error| Error::invalid(format!("server.traces: {error}")))?;
        let resource = Resource::builder()
            .with_service_name(self.service_name.clone())
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        Ok(provider.with_batch_exporter(exporter).build())
    }

    fn post(&self, request: &Request<Bytes>) -> Result<Response<Bytes>, ureq::Error> {
        let mut post = self.agent.post(request.uri());
        for (name, value) in request.headers() {
            post = post.header(name, value);
        }
        let post = post.config().timeout_global(Some(TIMEOUT)).build();
        let (head, body) = post.send(request.body().as_ref())?.into_parts();
        let body = body.into_with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
        Ok(Response::from_parts(head, body.into()))
    }
}

/// It blocks, which the exporter's own thread may.
#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = self.post(&request);
        let fault = match &answer {
            Ok(answer) if answer.status().is_success() => None,
            Ok(answer) => Some(format!("the collector answered {}", answer.status())),
            Err(error) => Some(format!("the collector cannot be reached: {error}")),
        };
        match (self.is_failing.swap(fault.is_some(), Relaxed), fault) {
            (false, Some(message)) => tracing::warn!(event = "traces-failing", message),
            (true, None) => tracing::info!(event = "traces-resumed"),
            _ => {}
        }
        Ok(answer?)
    }
}
