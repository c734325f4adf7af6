//! The commands and the flags that they share.

use crate::commands::agents::Signed;
use crate::commands::{
    action, aegs, agents, analyze, anchor, audit, backup, batch, bundle, effects, exec, grants,
    hook, import, journal, key, listing, mcp, migrate, policy, replay, report, retention, setup,
    simulate, tesoro, verify, witness,
};
use crate::context::Context;
use crate::exit::Ended;
use clap::{Args, Parser, Subcommand};
use outlay::Command as Ask;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  outlay authorize --init --amount 0.25 --counterparty acme --resource /data/quote
  outlay settle ID --amount 0.20
  outlay status && outlay analyze
  outlay reviews && outlay approve ID --by finance
  outlay audit

Exit codes:
  0 done, and for authorize: may proceed    1 invalid input or policy
  2 may not proceed    3 the journal fails verification    4 usage";

/// A governor for AI agents: it decides, holds the budget, and leaves evidence.
#[derive(Parser)]
#[command(name = "outlay", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
pub(crate) struct Global {
    /// The state directory [default: $OUTLAY_DIR, or the nearest one from here up]
    #[arg(long, global = true)]
    pub(crate) dir: Option<PathBuf>,
    /// Make the state directory first, if there is none
    #[arg(long, global = true)]
    pub(crate) init: bool,
    /// Answer in JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Use this server's ledger, in place of a state directory's
    #[arg(long = "server", global = true, value_name = "URL", env = "OUTLAY_SERVER")]
    pub(crate) server_url: Option<String>,
    /// The token for --server [default: $OUTLAY_TOKEN, which other users cannot see]
    #[arg(long, global = true)]
    pub(crate) token: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a state directory with a starter policy; overwrites nothing
    Init(setup::Init),
    /// Validate a policy
    Check(policy::Check),
    /// Prove the most that can be spent with no person, and what an edit newly allows
    #[command(alias = "analyse")]
    Analyze(analyze::Analyze),
    /// Test an engine in WebAssembly for the laws that every engine must keep
    #[cfg(feature = "wasm")]
    CheckEngine(crate::commands::check_engine::CheckEngine),
    /// Put a policy in force
    Apply(policy::Apply),
    /// Decide an action, and hold its money if it may proceed
    #[command(visible_alias = "decide")]
    Authorize(Box<action::Authorize>),
    /// Take a held action for execution, once
    Claim(action::Id),
    /// Record what an action really cost
    Settle(action::Settle),
    /// Free a hold, or withdraw a pending action
    Void(action::Id),
    /// Give a settlement's money back to the budgets
    Refund(Signed<action::Refund>),
    /// Mark a settlement against its counterparty
    Dispute(action::Id),
    /// Show an action as it stands, with every engine's reading
    Show(action::Id),
    /// Print an action's record in the form of AEGS, an open standard for evidence
    Record(aegs::Record),
    /// Check that the journal's records show what an AEGS profile requires
    Conformance(aegs::Conformance),
    /// Print outlay's AEGS conformance declaration, with what it lacks
    Declaration,
    /// Show budgets, holds and reviews; or, given an action, the budgets that it would touch
    Status(Box<action::Status>),
    /// List what waits for a person
    Reviews(tesoro::Reviews),
    /// Approve a pending action
    Approve(action::Answer),
    /// Deny a pending action
    Deny(action::Answer),
    /// List open holds
    Holds(listing::Page),
    /// List budget alerts
    Alerts(listing::Page),
    /// Give one bucket of a budget another limit, or add to its limit
    Grant(Box<grants::Give>),
    /// End a grant
    #[command(alias = "revoke_grant")]
    RevokeGrant(grants::Revoke),
    /// List grants
    Grants(listing::Page),
    /// List registered agents
    Agents(listing::Page),
    /// Register an agent, or replace its team and all its limits
    #[command(alias = "register_agent")]
    RegisterAgent(agents::Register),
    /// Make an agent and its delegates wait for a person
    #[command(alias = "suspend_agent")]
    SuspendAgent(Signed<agents::Agent>),
    /// End a suspension
    #[command(alias = "resume_agent")]
    ResumeAgent(Signed<agents::Agent>),
    /// Refuse an agent and its delegates for good
    #[command(alias = "revoke_agent")]
    RevokeAgent(Signed<agents::Agent>),
    /// List intents
    Intents(listing::Page),
    /// Say what an agent is sent to do, and hold it to that
    #[command(alias = "declare_intent")]
    DeclareIntent(Signed<agents::Declare>),
    /// End an intent
    #[command(alias = "revoke_intent")]
    RevokeIntent(Signed<agents::Intent>),
    /// Refuse every action until `thaw`
    Freeze(Signed<agents::Why>),
    /// End a freeze
    Thaw(Signed<agents::Why>),
    /// Recover from a clock that jumped ahead: future-dated spend counts as spent now
    #[command(alias = "reset_clock")]
    ResetClock(Signed<agents::Why>),
    /// Authorize a command, run exactly that, and settle or void it
    Exec(Box<exec::Exec>),
    /// Find out what became of effects whose outcome is unknown, or say so yourself
    Reconcile(effects::Reconcile),
    /// Write operations, attempts, observations and effects as JSON lines
    Effects,
    /// Run commands given as JSON lines, and answer each on a line as soon as it is durable
    Batch(batch::Batch),
    /// Stand between an MCP client and a server, and decide each tool call
    Mcp(mcp::Mcp),
    /// Decide a coding agent's tool calls, or install the hook that does
    Hook(hook::Hook),
    /// Run scenarios in memory, on a scripted clock
    Simulate(simulate::Simulate),
    /// Verify the journal, derive its decisions again, and check every total
    Audit(audit::Audit),
    /// Publish a signed checkpoint to a witness, or to a folder on other storage
    Anchor(anchor::Publish),
    /// Run a witness, which cosigns checkpoints and refuses a fork or a rollback
    Witness(witness::Witness),
    /// Show, rotate or retire the keys that sign checkpoints and bundles
    #[command(alias = "keys")]
    Key(key::Key),
    /// Write one signed file with everything about an action
    Bundle(bundle::Bundle),
    /// Check a bundle offline, under your own trust policy
    Verify(verify::Verify),
    /// Derive every decision again, or ask what another policy would have done
    Replay(replay::Replay),
    /// Write the journal as JSON lines
    Export(journal::Export),
    /// Write the dashboard as one HTML file, or the decisions as CSV
    Report(report::Report),
    /// Repair totals, holds and queues from the journal
    Rebuild(journal::Rebuild),
    /// Remove the arguments, notes and other sealed values of actions, on the record
    Erase(retention::Erase),
    /// Move old entries into compressed files
    Archive(retention::Archive),
    /// Copy the state directory consistently, while it is in use
    Backup(backup::Backup),
    /// Move the ledger from SQLite to PostgreSQL
    Migrate(migrate::Migrate),
    /// Serve every command over HTTP
    #[cfg(feature = "server")]
    Serve(crate::commands::serve::Serve),
    /// Show what the gateway charges for each model, or update the built-in prices
    #[cfg(feature = "server")]
    Prices(crate::commands::prices::Prices),
    /// Make, list and revoke the server's tokens
    #[cfg(feature = "server")]
    #[command(subcommand)]
    Token(crate::commands::token::Tokens),
    /// Bring over the policy and history of tesoro, a Python library for budgets
    Import(import::Import),
    /// Declare, list or revoke intents, in tesoro's spelling
    #[command(hide = true)]
    Intent(tesoro::Intent),
    /// Register, list or disclose agents, in tesoro's spelling
    #[command(hide = true)]
    Identity(tesoro::Identity),
    /// Print a shell's completion script
    Completions(setup::Completions),
}

impl Command {
    /// Whether it is run for one action, so often that it must not read all of a long policy.
    pub(crate) fn is_brief(&self) -> bool {
        matches!(
            self,
            Self::Authorize(_)
                | Self::Claim(_)
                | Self::Settle(_)
                | Self::Void(_)
                | Self::Show(_)
                | Self::Approve(_)
                | Self::Deny(_)
                | Self::Exec(_)
                | Self::Hook(_)
                | Self::Status(_)
        )
    }

    pub(crate) fn run(self, context: &Context) -> Ended {
        match self {
            Self::Init(init) => init.run(context),
            Self::Check(check) => check.run(context),
            #[cfg(feature = "wasm")]
            Self::CheckEngine(check) => check.run(context),
            Self::Analyze(analyze) => analyze.run(context),
            Self::Apply(apply) => apply.run(context),
            Self::Authorize(authorize) => authorize.run(context),
            Self::Claim(id) => context.answer(Ask::Claim(id.into())),
            Self::Settle(settle) => context.answer(settle.try_into()?),
            Self::Void(id) => context.answer(Ask::Void(id.into())),
            Self::Refund(it) => it.by.answer(context, it.flags.into()),
            Self::Dispute(id) => context.answer(Ask::Dispute(id.into())),
            Self::Show(id) => context.answer(Ask::Show(id.into())),
            Self::Record(record) => context.answer(record.into()),
            Self::Conformance(conformance) => conformance.run(context),
            Self::Declaration => aegs::declaration(context),
            Self::Status(status) => status.run(context),
            Self::Reviews(reviews) => context.answer(reviews.into()),
            Self::Import(import) => import.run(context),
            Self::Intent(intent) => context.answer(intent.into()),
            Self::Identity(identity) => identity.run(context),
            Self::Approve(answer) => answer.run(context, Ask::Approve),
            Self::Deny(answer) => answer.run(context, Ask::Deny),
            Self::Holds(page) => context.answer(Ask::Holds(page.into())),
            Self::Alerts(page) => context.answer(Ask::Alerts(page.into())),
            Self::Grant(give) => context.answer((*give).into()),
            Self::RevokeGrant(revoke) => context.answer(revoke.into()),
            Self::Grants(page) => context.answer(Ask::Grants(page.into())),
            Self::Agents(page) => context.answer(Ask::Agents(page.into())),
            Self::RegisterAgent(register) => register.run(context),
            Self::SuspendAgent(it) => it.by.answer(context, Ask::SuspendAgent(it.flags.into())),
            Self::ResumeAgent(it) => it.by.answer(context, Ask::ResumeAgent(it.flags.into())),
            Self::RevokeAgent(it) => it.by.answer(context, Ask::RevokeAgent(it.flags.into())),
            Self::Intents(page) => context.answer(Ask::Intents(page.into())),
            Self::DeclareIntent(it) => it.by.answer(context, it.flags.into()),
            Self::RevokeIntent(it) => it.by.answer(context, Ask::RevokeIntent(it.flags.into())),
            Self::Freeze(it) => it.by.answer(context, Ask::Freeze(it.flags.into())),
            Self::Thaw(it) => it.by.answer(context, Ask::Thaw(it.flags.into())),
            Self::ResetClock(it) => it.by.answer(context, Ask::ResetClock(it.flags.into())),
            Self::Exec(exec) => exec.run(context),
            Self::Reconcile(reconcile) => reconcile.run(context),
            Self::Effects => effects::export(context),
            Self::Batch(batch) => batch.run(context),
            Self::Mcp(mcp) => mcp.run(context),
            Self::Hook(hook) => hook.run(context),
            Self::Simulate(simulate) => simulate.run(context),
            Self::Audit(audit) => audit.run(context),
            Self::Anchor(anchor) => anchor.run(context),
            Self::Witness(witness) => witness.run(context),
            Self::Key(key) => key.run(context),
            Self::Bundle(bundle) => bundle.run(context),
            Self::Verify(verify) => verify.run(context),
            Self::Replay(replay) => replay.run(context),
            Self::Export(export) => export.run(context),
            Self::Report(report) => report.run(context),
            Self::Rebuild(rebuild) => rebuild.run(context),
            Self::Erase(erase) => erase.run(context),
            Self::Archive(archive) => archive.run(context),
            Self::Backup(backup) => backup.run(context),
            Self::Migrate(migrate) => migrate.run(context),
            #[cfg(feature = "server")]
            Self::Serve(serve) => serve.run(context),
            #[cfg(feature = "server")]
            Self::Prices(prices) => prices.run(context),
            #[cfg(feature = "server")]
            Self::Token(tokens) => tokens.run(context),
            Self::Completions(completions) => completions.run(),
        }
    }
}
