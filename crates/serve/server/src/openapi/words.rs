//! What the types cannot say about themselves.

pub(super) fn command(name: &str) -> &str {
    match name {
        "authorize" => "Decide an action, and hold its money if it may proceed",
        "claim" => "Take a held action for execution, once",
        "attempt" => "Claim a held action, and record that it is about to run",
        "observe" => "Record what became of an attempt",
        "attempts" => "A page of the attempts whose effect is not known",
        "settle" => "Record what an action really cost",
        "void" => "Free a hold, or withdraw a pending action",
        "dispute" => "Mark a settlement against its counterparty",
        "refund" => "Give a settlement's money back to the budgets",
        "approve" => "Approve a pending action",
        "deny" => "Deny a pending action",
        "show" => "An action as it stands",
        "record" => "An action's AEGS Decision Record",
        "status" => "The envelopes that an action would touch",
        "overview" => "Every envelope's use, the holds, the queue and the latest alerts",
        "reviews" => "A page of what waits for a person, the most urgent first",
        "holds" => "A page of open holds, the oldest first",
        "alerts" => "A page of budget alerts, the oldest first",
        "agents" => "A page of registered agents",
        "intents" => "A page of intents",
        "register_agent" => "Register an agent, or replace its limits",
        "suspend_agent" => "Make an agent and its delegates wait for a person",
        "resume_agent" => "End a suspension",
        "revoke_agent" => "Refuse an agent and its delegates for good",
        "declare_intent" => "Say what an agent is sent to do, and hold it to that",
        "revoke_intent" => "End an intent",
        "freeze" => "Refuse every action until a thaw",
        "thaw" => "End a freeze",
        "apply" => "Put a policy in force",
        "reset_clock" => "Recover from a clock that jumped ahead",
        other => other,
    }
}

pub(super) fn field(owner: &str, field: &str) -> Option<&'static str> {
    Some(match (owner, field) {
        ("Request", "id") => {
            "Made if absent. Sending the same request again is safe, and holds nothing more."
        }
        ("Request", "agent") => "An agent's token fills it in, and allows no other.",
        ("Request", "amount") => "A decimal string such as \"2.50\". Absent for a plain tool call.",
        ("Request", "dry_run") => "Decide, but record nothing and never proceed.",
        ("Request", "sanctioned") => "Marks the counterparty as sanctioned. It cannot clear one.",
        ("Settle", "amount") => "A decimal string. By default, as held.",
        ("Refund", "amount") => "A decimal string. By default, all that is left.",
        ("Refund", "key") => "The same key again changes nothing.",
        (_, "amount_atomic") => "In millionths, in place of `amount`.",
        ("Answer", "by") => "By default, the token's name. A reviewer's token allows no other.",
        ("Answer", "seen") => "The pending outcome's `seen`. A stale one is refused.",
        ("Page", "after") => "The `next` of the page before.",
        ("Page", "limit") => "From 1 to 1,000, which is the default.",
        ("ActionOutcome", "proceed") => {
            "The only permission: true while the action is held and no earlier claim has taken it."
        }
        ("ActionOutcome", "control") => "The control to which the verdict is attributed.",
        ("ActionOutcome", "envelopes") => "As they stood before this action.",
        ("ActionOutcome", "binding") => "The envelope that stopped the action.",
        (_, "repeat") => "The command had already taken effect, and changed nothing now.",
        (_, "next") => "Where the next page begins, or null at the end.",
        _ => return None,
    })
}

/// Whether the server fills in a field that the ledger requires.
pub(super) fn comes_from_token(field: &str) -> bool {
    field == "by"
}
