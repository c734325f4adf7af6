//! A real PostgreSQL server on loopback that lasts as long as one test.

#![allow(missing_docs, reason = "it is not published")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    programs: PathBuf,
    folder: tempfile::TempDir,
    as_nobody: bool,
    port: u16,
}

impl Cluster {
    /// `None`, with a word on standard error, when PostgreSQL is not installed; `OUTLAY_TEST_ALL`
    /// makes that a failure.
    pub fn start() -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let named = std::env::var_os("OUTLAY_TEST_POSTGRES_BIN").map(PathBuf::from);
        let Some(programs) = named
            .into_iter()
            .chain(std::env::split_paths(&path))
            // The `initdb` on the path may be only a link into the folder that has the rest.
            .find_map(|dir| Some(dir.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
        else {
            assert!(std::env::var_os("OUTLAY_TEST_ALL").is_none(), "PostgreSQL is needed");
            eprintln!("skipped: no initdb on PATH or in OUTLAY_TEST_POSTGRES_BIN");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let as_nobody = folder.path().metadata().unwrap().uid() == 0;
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self { programs, folder, as_nobody, port };
        cluster.give(cluster.folder.path());
        cluster.run(
            "initdb",
            &[
                "-D",
                "data",
                "-U",
                "outlay",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--no-locale",
                "--no-sync",
            ],
        );
        cluster.configure(&format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''"
        ));
        cluster.resume();
        Some(cluster)
    }

    /// Makes an empty database, and gives its URL.
    pub fn database(&self, name: &str) -> String {
        self.sql("postgres", &format!("CREATE DATABASE {name}"));
        format!("postgres://outlay@127.0.0.1:{}/{name}", self.port)
    }

    pub fn sql(&self, database: &str, sql: &str) -> String {
        self.run(
            "psql",
            &[
                "-XAt",
                "-h",
                "127.0.0.1",
                "-p",
                &self.port.to_string(),
                "-U",
                "outlay",
                "-d",
                database,
                "-c",
                sql,
            ],
        )
    }

    /// Stops at once, as a power cut would.
    pub fn crash(&self) {
        self.run("pg_ctl", &["-D", "data", "-m", "immediate", "-w", "stop"]);
    }

    pub fn resume(&self) {
        self.run("pg_ctl", &["-D", "data", "-l", "log", "-w", "-t", "120", "start"]);
    }

    /// Turns TLS on, with a certificate and key in PEM.
    pub fn serve_tls(&self, certificate: &str, key: &str) {
        for (name, content) in [("data/server.crt", certificate), ("data/server.key", key)] {
            let path = self.folder.path().join(name);
            std::fs::write(&path, content).unwrap();
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
            self.give(&path);
        }
        self.configure("ssl = on");
        self.crash();
        self.resume();
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Runs one of PostgreSQL's programs in the cluster's folder, and gives what it printed.
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        let output = self.command(program).args(args).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path());
        command
    }

    fn configure(&self, settings: &str) {
        let path = self.folder.path().join("data/postgresql.conf");
        std::fs::write(&path, format!("{}\n{settings}\n", std::fs::read_to_string(&path).unwrap()))
            .unwrap();
    }

    fn give(&self, path: &Path) {
        if self.as_nobody {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ =
            self.command("pg_ctl").args(["-D", "data", "-m", "immediate", "-w", "stop"]).output();
    }
}
