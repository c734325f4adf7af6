//! What the operating system tells a server, and allows it.

use tokio::sync::mpsc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    Stop,
    Reload,
}

/// Catches the signals from now on. It needs a runtime.
pub(crate) fn catch() -> std::io::Result<mpsc::Receiver<Signal>> {
    #[cfg(unix)]
    let streams = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            (signal(SignalKind::terminate())?, Signal::Stop),
            (signal(SignalKind::interrupt())?, Signal::Stop),
            (signal(SignalKind::hangup())?, Signal::Reload),
        ]
    };
    #[cfg(windows)]
    let streams = [(tokio::signal::windows::ctrl_c()?, Signal::Stop)];
    let (sender, signals) = mpsc::channel(2);
    for (mut stream, signal) in streams {
        let sender = sender.clone();
        tokio::spawn(async move {
            while stream.recv().await.is_some() && sender.send(signal).await.is_ok() {}
        });
    }
    Ok(signals)
}

/// Raises the limit on open files as far as a process may, and gives it. `None` is no limit.
#[cfg(unix)]
pub(crate) fn raise_file_limit() -> Option<u64> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current
}

#[cfg(not(unix))]
pub(crate) fn raise_file_limit() -> Option<u64> {
    None
}
