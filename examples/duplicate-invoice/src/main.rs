//! The whole `outlay` command, with one more engine in it.

fn main() -> std::process::ExitCode {
    outlay_cli::Program::new().engine(duplicate_invoice::DuplicateInvoice::default()).run()
}
