//! Many connections from one thread, since the load shares the machine with the server.

use crate::http::{self, Served};
use std::sync::Arc;
use std::time::Instant;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

/// Each connection sends the next request when it has the answer to the last.
pub(crate) struct Load {
    connections: Vec<TcpStream>,
    requests: Arc<[String]>,
    expected: &'static str,
    runtime: Runtime,
}

impl Load {
    /// The connections are dealt out among the servers, which take the same token.
    pub(crate) fn new(servers: &[Served], connections: usize, bodies: &[String]) -> Self {
        let head = http::head("POST", "/v1/authorize", &servers.first().unwrap().token);
        let requests = bodies.iter().map(|body| http::message(&head, body)).collect();
        let addresses: Vec<_> = servers.iter().map(|served| served.address.as_str()).collect();
        Self::of(&addresses, connections, requests, r#""proceed":true"#)
    }

    /// Any requests, each of whose answers must hold the text `expected`.
    pub(crate) fn of(
        addresses: &[&str],
        connections: usize,
        requests: Vec<String>,
        expected: &'static str,
    ) -> Self {
        let runtime = Builder::new_current_thread().enable_io().build().unwrap();
        let connect = |address: &&str| {
            let stream = runtime.block_on(TcpStream::connect(address)).unwrap();
            stream.set_nodelay(true).unwrap();
            stream
        };
        Self {
            connections: addresses.iter().cycle().take(connections).map(connect).collect(),
            requests: requests.into(),
            expected,
            runtime,
        }
    }

    /// Sends every request on every connection, and gives the seconds that each took.
    pub(crate) fn run(&mut self) -> Vec<f64> {
        let mut clients = JoinSet::new();
        for (number, mut stream) in self.connections.drain(..).enumerate() {
            let (requests, expected) = (self.requests.clone(), self.expected);
            let client = async move {
                let (mut latencies, mut answer) = (Vec::new(), Vec::with_capacity(4096));
                // Each starts at another place, so that one commit has many counterparties.
                for request in requests.iter().cycle().skip(number).take(requests.len()) {
                    let start = Instant::now();
                    stream.write_all(request.as_bytes()).await.unwrap();
                    answer.clear();
                    while !is_whole(&answer, expected) {
                        assert_ne!(stream.read_buf(&mut answer).await.unwrap(), 0);
                    }
                    latencies.push(start.elapsed().as_secs_f64());
                }
                (stream, latencies)
            };
            clients.spawn_on(client, self.runtime.handle());
        }
        let (connections, latencies): (_, Vec<_>) =
            self.runtime.block_on(clients.join_all()).into_iter().unzip();
        self.connections = connections;
        latencies.concat()
    }
}

fn is_whole(answer: &[u8], expected: &str) -> bool {
    let Some((head, body)) = str::from_utf8(answer).unwrap().split_once("\r\n\r\n") else {
        return false;
    };
    let is_whole = Some(body.len() as u64) == head.lines().find_map(http::stated_length);
    assert!(!is_whole || body.contains(expected), "{body}");
    is_whole
}
