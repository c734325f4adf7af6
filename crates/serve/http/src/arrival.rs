//! Whether a request that failed can have reached its destination.
//!
//! A hold is freed only when it cannot have. The kind of an error does not tell, since a reset or a
//! time-out looks the same before and after sending, so the answer comes from when it happened.

use std::error::Error;

/// Whether any of the request may have been sent. An error that it does not know counts as sent.
///
/// It knows hyper's errors, and those of an agent made by `agent`.
pub fn may_have_arrived(error: &(dyn Error + 'static)) -> bool {
    #[cfg(feature = "async")]
    if let Some(error) = error.downcast_ref::<hyper_util::client::legacy::Error>() {
        return !error.is_connect();
    }
    if let Some(error) = error.downcast_ref::<ureq::Error>() {
        return !blocking::is_before_sending(error);
    }
    true
}

pub(crate) mod blocking {
    use std::{fmt, io};
    use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
    use ureq::unversioned::transport::{
        ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
    };
    use ureq::{Agent, Error, config::Config, http::Uri};

    /// An agent whose failures [`super::may_have_arrived`] can tell apart.
    pub fn agent(config: Config) -> Agent {
        Agent::with_parts(
            config,
            Marking(DefaultConnector::new()),
            Marking(DefaultResolver::default()),
        )
    }

    pub(super) fn is_before_sending(error: &Error) -> bool {
        match error {
            Error::Io(error) => error.get_ref().is_some_and(|cause| cause.is::<NotConnected>()),
            _ => matches!(error, Error::Http(_) | Error::BadUri(_) | Error::TlsRequired),
        }
    }

    /// Marks every failure of a step that comes before sending. The TLS handshake is such a step.
    #[derive(Debug)]
    struct Marking<Step>(Step);

    #[derive(Debug)]
    struct NotConnected(io::Error);

    fn mark(error: Error) -> Error {
        let cause = error.into_io();
        Error::Io(io::Error::new(cause.kind(), NotConnected(cause)))
    }

    impl Connector for Marking<DefaultConnector> {
        type Out = Box<dyn Transport>;

        fn connect(
            &self,
            details: &ConnectionDetails<'_>,
            chained: Option<()>,
        ) -> Result<Option<Self::Out>, Error> {
            self.0.connect(details, chained).map_err(mark)
        }
    }

    impl Resolver for Marking<DefaultResolver> {
        fn resolve(
            &self,
            uri: &Uri,
            config: &Config,
            timeout: NextTimeout,
        ) -> Result<ResolvedSocketAddrs, Error> {
            self.0.resolve(uri, config, timeout).map_err(mark)
        }
    }

    impl fmt::Display for NotConnected {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0.fmt(f)
        }
    }

    impl std::error::Error for NotConnected {}
}

#[cfg(test)]
mod tests {
    use std::{io::Read, net::TcpListener, thread};

    /// Posts to a server that reads a little and hangs up.
    fn fails_after_sending(scheme: &str) -> bool {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}/", listener.local_addr().unwrap());
        let server =
            thread::spawn(move || listener.accept().unwrap().0.read(&mut [0; 64]).unwrap());
        let agent = crate::agent(crate::config(&url.parse().unwrap(), None).unwrap().build());
        let error = agent.post(&url).send("pay").unwrap_err();
        server.join().unwrap();
        super::may_have_arrived(&error)
    }

    #[test]
    fn the_same_reset_is_unsent_in_a_handshake_and_unknown_after_it() {
        assert!(!fails_after_sending("https"));
        assert!(fails_after_sending("http"));
    }
}
