//! Serves one client on standard input and output.

use crate::{
    Error, Proxy,
    lines::next_message,
    message::Message,
    reply::{INVALID_REQUEST, Reply, Sink},
    session::Session,
    stop_signal,
};
use outlay_core_types::Json;
use std::{
    io::{self, BufRead, ErrorKind, Write},
    sync::{Arc, mpsc},
    thread,
};

pub(crate) fn serve(proxy: &Proxy) -> Result<(), Error> {
    let (end, ended) = mpsc::channel::<Result<(), Error>>();
    let end = move |result| drop(end.send(result));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signal = runtime.block_on(async { stop_signal() })?;
    let (on_signal, on_closed_output, on_server_end) = (end.clone(), end.clone(), end.clone());
    thread::Builder::new().spawn(move || {
        runtime.block_on(signal);
        on_signal(Ok(()));
    })?;

    let client: Sink = Arc::new(move |reply| {
        let mut output = io::stdout().lock();
        let line = [reply.text(), "\n"].concat();
        if output.write_all(line.as_bytes()).and_then(|()| output.flush()).is_err() {
            on_closed_output(Ok(()));
        }
    });
    let server_ended = move |why: &str| on_server_end(Err(Error::new(why)));
    let session = Session::start(proxy, client.clone(), server_ended)?;
    let reading = session.clone();
    let reader = thread::Builder::new().spawn(move || {
        let result = read_client(&reading, &client);
        reading.drain();
        end(result.map_err(Into::into));
    });
    let result = reader.map_err(Error::from).and_then(|_| ended.recv().unwrap_or(Ok(())));
    session.close();
    result
}

fn read_client(session: &Arc<Session>, client: &Sink) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        match next_message(&mut input) {
            Ok(None) => return Ok(()),
            Ok(Some(line)) => match Message::parse(&line) {
                Ok(message) => session.client_sent(message, client.clone()),
                Err(refusal) => client(refusal),
            },
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                input.skip_until(b'\n')?;
                client(Reply::error(&Json::Null, INVALID_REQUEST, &error.to_string()));
            }
            Err(error) => return Err(error),
        }
    }
}
