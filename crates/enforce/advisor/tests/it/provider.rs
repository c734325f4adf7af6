//! A provider that answers every request in one scripted way.

use outlay::Json;
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Barrier, Mutex},
};

#[derive(Clone)]
pub(crate) enum Script {
    /// The model says this, for 100 tokens in and 10 out.
    Says(String),
    Answers(u16, &'static str),
    /// It takes the request and waits until the advisor gives up.
    Silent,
    HangsUp,
    /// It hangs up once the test has reached this barrier too.
    WaitsFor(Arc<Barrier>),
    /// Nothing listens.
    Down,
}

pub(crate) fn says(text: &str) -> Script {
    Script::Says(text.into())
}

pub(crate) struct Provider {
    pub(crate) url: String,
    /// Each request's head and body.
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl Provider {
    pub(crate) fn start(script: Script) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        if !matches!(script, Script::Down) {
            let requests = Arc::clone(&provider.requests);
            std::thread::spawn(move || {
                for mut stream in listener.incoming().flatten() {
                    let request = read_request(&stream);
                    requests.lock().unwrap().push(request.clone());
                    answer(&mut stream, &request.0, &script);
                }
            });
        }
        provider
    }

    pub(crate) fn requests(&self) -> Vec<(String, String)> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> (String, String) {
    let (mut reader, mut head, mut body) = (BufReader::new(stream), String::new(), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    (head, body)
}

fn answer(stream: &mut TcpStream, head: &str, script: &Script) {
    let (status, body) = match script {
        Script::Says(text) if head.starts_with("POST /v1/messages ") => {
            let text = Json::from(text.as_str());
            (
                200,
                format!(
                    r#"{{"content":[{{"type":"text","text":{text}}}],"usage":{{"input_tokens":100,"output_tokens":10}}}}"#
                ),
            )
        }
        Script::Says(text) => {
            let text = Json::from(text.as_str());
            (
                200,
                format!(
                    r#"{{"choices":[{{"message":{{"content":{text}}}}}],"usage":{{"prompt_tokens":100,"completion_tokens":10}}}}"#
                ),
            )
        }
        Script::Answers(status, body) => (*status, body.to_string()),
        Script::Silent => return drop(stream.read(&mut [0])),
        Script::WaitsFor(barrier) => {
            barrier.wait();
            return;
        }
        Script::HangsUp | Script::Down => return,
    };
    let _ = write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len());
}
