//! `outlay serve`: puts the server together, and runs it.

use super::forgetting::Forgetting;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use clap::Args;
use outlay::{Command, Error, Home, Json, Outcome};
use outlay_gateway::Providers;
use outlay_server::{Server, Service, Settings, Token};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  outlay token create --role agent --name writer
  outlay serve
  outlay serve --listen 0.0.0.0:8402 --tls-cert cert.pem --tls-key key.pem

Limits, logs and webhooks are set in outlay.yaml. SIGHUP reads it again.
SIGTERM or Ctrl-C stops the server gracefully.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Serve {
    /// Where to listen; port 0 takes a free one [default: 127.0.0.1:8402]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Serve {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (home, outlay) = (context.home()?, context.outlay()?);
        let (settings, providers) = self.configuration(&home)?;
        // A bad policy is no reason not to start: holds must still be settled.
        let warnings = match outlay.execute(Command::Status(Default::default())) {
            Ok(Outcome::Status(status)) => status.warnings,
            Err(error) if error.code == outlay::Code::Invalid => vec![error.message],
            answer => answer.map(|_| Vec::new())?,
        };
        let has_tokens = !outlay.with_ledger(Token::list)?.is_empty();

        let server = Server::bind(&home, outlay.clone(), settings)?;
        let gateway = server.gateway().clone();
        gateway.serve(providers);
        for warning in warnings {
            server.service().warn("ledger", &warning);
        }
        if !has_tokens {
            server.service().warn("no-tokens", "nobody has a token yet: run `outlay token create`");
        }
        let publish = |service: &Service| {
            let service = service.clone();
            home.publish_regularly(move |error| service.warn("anchor", &error.message))
        };
        // Dropped after the server has stopped, so that the last checkpoint covers everything.
        let mut anchors = publish(server.service())?;
        let (plain, store) = (context.unadvised()?, home.database_url()?);
        let service = server.service().clone();
        let _forgetting = Forgetting::start(plain.clone(), move |error| {
            service.warn("retention", &error.message)
        });
        // Everything is read before anything is replaced, so that bad settings change nothing.
        let reload = |service: &Service| {
            if home.database_url()? != store {
                return Err(Error::invalid("store has changed, which needs a restart"));
            }
            let (settings, providers) = self.configuration(&home)?;
            let advised = outlay_advisor::attach(plain.clone(), &home)?;
            let publishers = publish(service)?;
            service.reconfigure(settings, advised)?;
            gateway.serve(providers);
            drop(std::mem::replace(&mut anchors, publishers));
            Ok(())
        };
        let url = server.url();
        context.say(
            || Json::object([("url", url.as_str().into())]),
            || format!("Listening on {url}"),
        )?;
        match server.run(reload) {
            true => Ok(Exit::DONE),
            false => Err(Failure::invalid("the server stopped with requests still under way")),
        }
    }

    /// Reads `outlay.yaml`, with the flags in the place of what it says.
    fn configuration(&self, home: &Home) -> Result<(Settings, Providers), Error> {
        let mut settings = Settings::read(home)?;
        if let Some(address) = &self.listen {
            settings = settings.listen(address);
        }
        if let Some((cert, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            settings = settings.tls(cert, key);
        }
        let gateway = outlay_gateway::Settings::read(&home.settings()?, home.dir())?;
        Ok((settings, gateway.map(Providers::new).transpose()?.unwrap_or_default()))
    }
}
