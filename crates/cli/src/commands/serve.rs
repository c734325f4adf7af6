//! `outlay serve`: puts the server together, and runs it.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use clap::Args;
use outlay::{Code, Command, Error, Home, Json, Outcome};
use outlay_gateway::Gateway;
use outlay_server::{Server, Settings, Token};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  outlay token create --role agent --name writer
  outlay serve
  outlay serve --listen 0.0.0.0:8402 --tls-cert cert.pem --tls-key key.pem

Limits, logs and webhooks are set in outlay.yaml. SIGTERM or Ctrl-C stops it gracefully.";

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
        let mut settings = Settings::read(&home)?;
        if let Some(address) = &self.listen {
            settings = settings.listen(address);
        }
        if let Some((cert, key)) = self.tls_cert.zip(self.tls_key) {
            settings = settings.tls(cert, key);
        }
        // A bad policy is no reason not to start: holds must still be settled.
        let warnings = match outlay.execute(Command::Status(Default::default())) {
            Ok(Outcome::Status(status)) => status.warnings,
            Err(error) if error.code == outlay::Code::Invalid => vec![error.message],
            answer => answer.map(|_| Vec::new())?,
        };
        let has_tokens = !outlay.with_ledger(Token::list)?.is_empty();

        let mut server = Server::bind(&home, outlay.clone(), settings)?;
        mount_gateway(&mut server, &home)?;
        for warning in warnings {
            server.service().warn("ledger", &warning);
        }
        if !has_tokens {
            server.service().warn("no-tokens", "nobody has a token yet: run `outlay token create`");
        }
        let service = server.service().clone();
        // Dropped after the server has stopped, so that the last checkpoint covers everything.
        let _anchors =
            home.publish_regularly(move |error| service.warn("anchor", &error.message))?;
        let url = server.url();
        context.say(
            || Json::object([("url", url.as_str().into())]),
            || format!("Listening on {url}"),
        )?;
        match server.run() {
            true => Ok(Exit::DONE),
            false => Err(Failure::invalid("the server stopped with requests still under way")),
        }
    }
}

fn mount_gateway(server: &mut Server, home: &Home) -> Result<(), Error> {
    let Some(settings) = outlay_gateway::Settings::read(&home.settings()?, home.dir())? else {
        return Ok(());
    };
    let (tokens, log) = (server.service().clone(), server.service().clone());
    let agent_of = move |secret: &str| match tokens.authenticate_blocking(secret)? {
        token if token.may("authorize") => Ok(token.name().clone()),
        token => Err(Error::new(
            Code::Forbidden,
            format!("the role {} may not call models", token.role()),
        )),
    };
    let warn = move |message: &str| log.warn("gateway", message);
    let gateway = Gateway::new(server.service().outlay().clone(), settings, agent_of, warn)?;
    server.merge(gateway.router());
    server.before_exit(gateway.settled());
    Ok(())
}
