//! A server that runs as our child, in a process group of its own, so that whatever `npx` or a shell
//! has started for it ends with it.

use super::{Reached, Upstream};
use crate::{
    Error, lines::next_message, lock, log, message::Message, reply::Reply, session::Session,
};
use std::{
    ffi::OsString,
    io::{BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Arc, Mutex, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

const TIME_TO_EXIT: Duration = Duration::from_secs(3);

pub(super) struct Process {
    child: Arc<Mutex<Group>>,
    input: Mutex<Option<ChildStdin>>,
    reader: JoinHandle<()>,
    session: Weak<Session>,
}

struct Group {
    leader: Child,
    /// How it ended. From then on its id may be another's, and gets no signal.
    status: Option<String>,
}

pub(super) fn start(
    command: &[OsString],
    hidden: &[OsString],
    session: Weak<Session>,
) -> Result<Process, Error> {
    let (program, args) = command.split_first().ok_or(Error::new("no server is named"))?;
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
    for variable in hidden {
        command.env_remove(variable);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let cannot = |error| Error::new(format!("cannot start {}: {error}", program.display()));
    let mut child = command.spawn().map_err(cannot)?;
    let (input, output) = (Mutex::new(child.stdin.take()), child.stdout.take());
    let child = Arc::new(Mutex::new(Group { leader: child, status: None }));
    let reader = thread::Builder::new().spawn({
        let (child, session) = (child.clone(), session.clone());
        move || {
            let why = output.and_then(|output| relay(output, &session).err());
            let status = end(&child);
            if let Some(session) = session.upgrade() {
                session.server_ended(&why.map_or(status, |error| error.to_string()));
            }
        }
    });
    Ok(Process { child, input, reader: reader.map_err(cannot)?, session })
}

impl Upstream for Process {
    fn send(&self, message: &Message, _: Vec<(String, String)>) {
        let line = message.text() + "\n";
        let written = lock(&self.input).as_mut().map(|input| input.write_all(line.as_bytes()));
        if let (Some(id), Some(session)) = (message.request_id(), self.session.upgrade()) {
            match written {
                Some(Ok(())) => {}
                Some(Err(error)) => session.lost(id, Reached::Perhaps, &error.to_string()),
                None => session.lost(id, Reached::No, "the proxy is stopping"),
            }
        }
    }

    fn close(&self) {
        // A writer that holds the lock waits for a server that does not read; the kill frees it.
        if let Ok(mut input) = self.input.try_lock() {
            input.take();
        }
        end(&self.child);
        wait_for(|| self.reader.is_finished());
    }
}

fn relay(output: ChildStdout, session: &Weak<Session>) -> std::io::Result<()> {
    let mut output = BufReader::new(output);
    while let (Some(line), Some(session)) = (next_message(&mut output)?, session.upgrade()) {
        let text = String::from_utf8_lossy(&line);
        match Reply::parse(&text) {
            Some(reply) => session.server_sent(reply, None),
            None => log(&format!("the server wrote something that is not MCP: {text:.200}")),
        }
    }
    Ok(())
}

/// Gives the child a moment to exit, then stops its whole group, and says how it ended.
fn end(group: &Mutex<Group>) -> String {
    let Group { leader, status } = &mut *lock(group);
    let stop = || {
        wait_for(|| !matches!(leader.try_wait(), Ok(None)));
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
            let id = Pid::from_child(leader);
            if kill_process_group(id, Signal::TERM).is_ok() {
                wait_for(|| leader.try_wait().is_ok() && test_kill_process_group(id).is_err());
                let _ = kill_process_group(id, Signal::KILL);
            }
        }
        let status = leader.kill().and_then(|()| leader.wait());
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    };
    status.get_or_insert_with(stop).clone()
}

fn wait_for(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < TIME_TO_EXIT {
        thread::sleep(Duration::from_millis(2));
    }
}
