//! The proxy for an MCP server.

use super::secrets;
use crate::backend::Backend;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output;
use clap::{ArgGroup, Args};
use outlay::types::Name;
use outlay_mcp::{Proxy, Server, Settings};
use std::{env, ffi::OsString, net::TcpListener};

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true)))]
#[command(after_help = "\
Examples:
  outlay mcp --dir /srv/outlay -- npx -y @modelcontextprotocol/server-filesystem /srv/work
  outlay mcp --url https://tools.example/mcp --header-env Authorization=TOOLS_AUTH
  outlay mcp --listen 127.0.0.1:8765 -- python server.py")]
pub(crate) struct Mcp {
    /// The server's command, after --
    #[arg(last = true, group = "server", value_name = "COMMAND")]
    command: Vec<OsString>,
    /// The server's streamable HTTP endpoint, in place of a command
    #[arg(long, group = "server")]
    url: Option<String>,
    /// Send that endpoint a header, whose value is in an environment variable
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "command")]
    header_env: Vec<String>,
    /// Serve streamable HTTP at http://ADDRESS/mcp, in place of standard input and output
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The environment variable with the bearer token that HTTP clients must send
    #[arg(long, value_name = "VARIABLE", requires = "listen")]
    token_env: Option<String>,
    /// Which server this is, for entries of mcp.tools in outlay.yaml that name one
    #[arg(long)]
    name: Option<String>,
    /// Who is acting [default: mcp.agent in outlay.yaml, or "default"]
    #[arg(long)]
    agent: Option<String>,
    /// The run that calls belong to [default: one for each session]
    #[arg(long)]
    run: Option<String>,
}

impl Mcp {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let backend = context.backend()?;
        let (settings, server) = (self.settings(context)?, self.server(&backend)?);
        backend.check_token(settings.agent.as_deref())?;
        let proxy = Proxy::new(backend, settings, server);
        let _anchors = context.publish_regularly()?;
        let served = match &self.listen {
            None => proxy.serve_stdio(),
            Some(address) => {
                let token =
                    self.token_env.as_deref().map(|name| secrets::read("--token-env", name));
                let token = token.transpose()?;
                let cannot =
                    |error| Failure::invalid(format!("cannot listen on {address}: {error}"));
                let listener = TcpListener::bind(address).map_err(cannot)?;
                let address = listener.local_addr().map_err(cannot)?;
                let ready =
                    || output::note(&format!("outlay mcp: listening on http://{address}/mcp"));
                proxy.serve_http(listener, token, ready)
            }
        };
        served.map(|()| Exit::DONE).map_err(Failure::invalid)
    }

    fn settings(&self, context: &Context) -> Result<Settings, Failure> {
        let file = context.settings()?;
        let settings = Settings::read(&file.root().section("mcp")).map_err(|e| file.explain(&e))?;
        let mut settings = settings.for_server(self.name.as_deref()).map_err(Failure::invalid)?;
        settings.agent = self.agent.as_deref().map(Name::new).or(settings.agent);
        settings.run = self.run.as_deref().map(Name::new);
        settings.home = env::home_dir();
        Ok(settings)
    }

    fn server(&self, backend: &Backend) -> Result<Server, Failure> {
        let Some(url) = self.url.clone() else {
            let hidden = self.token_env.as_deref().into_iter().chain(backend.secret_variable());
            let hidden = hidden.map(Into::into).collect();
            return Ok(Server::Process { command: self.command.clone(), hidden });
        };
        let headers = self.header_env.iter().map(|pair| secrets::header(pair));
        Ok(Server::Http { url, headers: headers.collect::<Result<_, _>>()? })
    }
}
