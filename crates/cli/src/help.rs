//! `outlay --help`, with the commands in groups. clap lists them only in one row.

use crate::cli::Cli;
use clap::builder::styling::Styles;
use clap::{Command, CommandFactory};

const GROUPS: [(&str, &str); 9] = [
    ("Start", "init authorize settle status show"),
    ("Write a policy", "check analyze simulate replay apply check-engine"),
    ("Stand before an agent", "serve hook mcp exec batch token prices"),
    ("Answer and step in", "reviews approve deny freeze thaw grant revoke-grant grants alerts"),
    ("Follow the money", "report holds claim void refund dispute reconcile effects"),
    (
        "Agents and their tasks",
        "agents register-agent suspend-agent resume-agent revoke-agent intents declare-intent revoke-intent",
    ),
    ("Audit", "audit bundle verify export anchor witness key record conformance declaration"),
    ("Keep the ledger", "backup erase archive rebuild migrate import reset-clock"),
    ("Other", "completions"),
];

/// The command line, with its help grouped. Making it takes longer than a decision does, so it is
/// made only once parsing has failed.
pub(crate) fn grouped() -> Command {
    let command = Cli::command();
    let styles = Styles::default();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for found in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{:<16}{literal:#}{about}\n", found.get_name());
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
