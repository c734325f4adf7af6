//! A mock of whatever the server calls.

use super::{PATIENCE, read_message};
use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

pub(super) struct Receiver {
    pub(super) url: String,
    calls: mpsc::Receiver<Call>,
}

/// A request that waits for its answer.
pub(super) struct Call {
    pub(super) head: String,
    pub(super) body: String,
    stream: TcpStream,
}

impl Receiver {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (sender, calls)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut input = BufReader::new(stream.unwrap());
                if let Some((head, body)) = read_message(&mut input) {
                    let _ = sender.send(Call { head, body, stream: input.into_inner() });
                }
            }
        });
        Self { url, calls }
    }

    #[track_caller]
    pub(super) fn next(&self) -> Call {
        self.calls.recv_timeout(PATIENCE).unwrap()
    }

    pub(super) fn has_more(&self) -> bool {
        self.calls.try_recv().is_ok()
    }
}

impl Call {
    /// `status` may go on with headers.
    pub(super) fn answer(mut self, status: &str) -> Self {
        let _ = write!(
            self.stream,
            "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        );
        self
    }
}
