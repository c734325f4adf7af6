//! The `outlay` command.

/// A fifth of `batch` went to the system allocator, since answers are freed on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    outlay_cli::Program::new().run()
}
