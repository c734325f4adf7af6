//! The server behind the proxy.

mod http;
mod process;

use crate::{Error, message::Message, session::Session};
use std::{ffi::OsString, sync::Weak};

/// Where the server is.
#[derive(Clone)]
#[non_exhaustive]
pub enum Server {
    /// A program that speaks MCP on its standard input and output. It inherits our environment,
    /// less the variables in `hidden`.
    Process {
        /// The program and its arguments.
        command: Vec<OsString>,
        /// The environment variables that it must not see.
        hidden: Vec<OsString>,
    },
    /// A streamable HTTP endpoint, and headers for each request to it.
    Http {
        /// The server's address.
        url: String,
        /// The headers to send with each request.
        headers: Vec<(String, String)>,
    },
}

/// One connection. What comes back, failures too, goes to its session.
pub(crate) trait Upstream: Send + Sync {
    /// `headers` are for transports that have any.
    fn send(&self, message: &Message, headers: Vec<(String, String)>);

    /// Ends the connection, and returns once it has ended.
    fn close(&self);
}

/// What is known of a request that will get no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reached {
    No,
    Perhaps,
}

impl Server {
    pub(crate) fn connect(&self, session: Weak<Session>) -> Result<Box<dyn Upstream>, Error> {
        Ok(match self {
            Self::Process { command, hidden } => {
                Box::new(process::start(command, hidden, session)?)
            }
            Self::Http { url, headers } => Box::new(http::connect(url, headers, session)?),
        })
    }

    /// Finds what is wrong with an address without calling it.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self {
            Self::Process { .. } => Ok(()),
            Self::Http { .. } => self.connect(Weak::new()).map(drop),
        }
    }
}
