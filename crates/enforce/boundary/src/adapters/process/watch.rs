//! Keeps a running command within its time and its size of output.

use std::{
    io::{self, IsTerminal, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

const INTERRUPT: usize = 2;
const KILL: usize = 9;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Watch<'a> {
    pub(super) timeout: Option<Duration>,
    pub(super) max_bytes: Option<u64>,
    pub(super) stdout_to_stderr: bool,
    pub(super) signal: &'a AtomicUsize,
}

pub(super) struct Ended {
    pub(super) status: ExitStatus,
    /// `timeout`, `size` or `interrupted`.
    pub(super) stopped: Option<&'static str>,
}

impl Ended {
    pub(super) fn signal(&self) -> Option<i32> {
        #[cfg(unix)]
        return std::os::unix::process::ExitStatusExt::signal(&self.status);
        #[cfg(not(unix))]
        None
    }
}

impl Watch<'_> {
    pub(super) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        if self.signal.load(SeqCst) != 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if self.max_bytes.is_some() {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        } else if self.stdout_to_stderr {
            command.stdout(io::stderr());
        }
        #[cfg(unix)]
        if self.has_own_group() {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        command.spawn()
    }

    pub(super) fn wait(&self, mut child: Child) -> io::Result<Ended> {
        let began = Instant::now();
        let written = Arc::new(AtomicU64::new(0));
        let copiers = self.copy_output(&mut child, &written);
        let (mut status, mut stopped, mut interrupted) = (None, None, false);
        let mut pause = Duration::from_micros(200);
        loop {
            if status.is_none() {
                status = child.try_wait()?;
                // What a limited command leaves running would outlive its limits.
                if status.is_some() && self.has_own_group() {
                    self.send(&mut child, KILL);
                }
            }
            let copied = copiers.iter().all(JoinHandle::is_finished);
            if self.max_bytes.is_some_and(|most| written.load(SeqCst) > most) {
                stopped = stopped.or(Some("size"));
            }
            let late = self.timeout.is_some_and(|timeout| began.elapsed() >= timeout);
            let signal = self.signal.swap(0, SeqCst);
            interrupted |= signal != 0;
            match status {
                Some(status) if copied || late || signal != 0 => {
                    let cut_short = (interrupted && !status.success()) || !copied;
                    let stopped = stopped.or(cut_short.then_some("interrupted"));
                    return Ok(Ended { status, stopped });
                }
                Some(_) => {}
                None if late || stopped.is_some() => {
                    stopped = stopped.or(Some("timeout"));
                    self.send(&mut child, KILL);
                }
                // A terminal sends its Ctrl-C to all of our group, and a second would mean more.
                None if signal == INTERRUPT
                    && !self.has_own_group()
                    && io::stderr().is_terminal() => {}
                None if signal != 0 => self.send(&mut child, signal),
                None => {}
            }
            thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// A group of its own lets us stop all that it starts, but takes it off the terminal's input.
    fn has_own_group(&self) -> bool {
        self.timeout.is_some() || self.max_bytes.is_some()
    }

    fn copy_output(&self, child: &mut Child, written: &Arc<AtomicU64>) -> Vec<JoinHandle<()>> {
        let (Some(most), Some(out), Some(err)) =
            (self.max_bytes, child.stdout.take(), child.stderr.take())
        else {
            return Vec::new();
        };
        let stdout: Box<dyn Write + Send> =
            if self.stdout_to_stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        vec![
            copy(out, stdout, most, written.clone()),
            copy(err, io::stderr(), most, written.clone()),
        ]
    }

    /// The command may be gone already, which is what was wanted.
    #[cfg(unix)]
    fn send(&self, child: &mut Child, signal: usize) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        let signal = i32::try_from(signal).ok().and_then(Signal::from_named_raw);
        let (pid, signal) = (Pid::from_child(child), signal.unwrap_or(Signal::KILL));
        if self.has_own_group() {
            let _ = kill_process_group(pid, signal);
        }
        if (!self.has_own_group() || signal == Signal::KILL) && matches!(child.try_wait(), Ok(None))
        {
            let _ = kill_process(pid, signal);
        }
    }

    #[cfg(not(unix))]
    fn send(&self, child: &mut Child, _: usize) {
        let _ = child.kill();
    }
}

/// Passes on no more than `most` bytes over all streams, and counts what was offered.
fn copy(
    mut from: impl Read + Send + 'static,
    mut to: impl Write + Send + 'static,
    most: u64,
    written: Arc<AtomicU64>,
) -> JoinHandle<()> {
    thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        loop {
            let count = match from.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(count) => count,
            };
            let room = most.saturating_sub(written.fetch_add(count as u64, SeqCst));
            let allowed = count.min(usize::try_from(room).unwrap_or(usize::MAX));
            let passed = to.write_all(buffer.get(..allowed).unwrap_or_default());
            if passed.and_then(|()| to.flush()).is_err() || allowed < count {
                return;
            }
        }
    })
}
