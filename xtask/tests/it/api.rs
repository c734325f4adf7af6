//! `cargo xtask api`.

use crate::scratch::Scratch;

const ROOT: &str = "crates/treasury/src/lib.rs";
const INNER: &str = "crates/treasury/src/inner.rs";
const LISTING: &str = "api/outlay-treasury.txt";

const ROOT_SOURCE: &str = "
mod inner;
pub use inner::{Budget, ById, Command, Limits, Page, Store, Verdict as Answer, Window};
pub use outlay_core_types::Amount;
pub mod names { pub use crate::inner::words::*; }
";

const INNER_SOURCE: &str = r#"
#[derive(Clone, Debug)]
pub struct Budget { limit: u64, pub name: String }
impl Budget {
    pub const fn new(limit: u64) -> Self {}
    pub fn spend(&self, amount: u64) -> Option<u64> {}
    fn helper(&self) {}
    setters!(agent, tool);
}
impl Default for Budget {}
impl From<Budget> for u64 {}
impl From<Secret> for Budget {}
pub struct Limits { pub daily: u64 }
keywords! { pub enum Verdict { Approve = "a", Reject = "r" } }
#[non_exhaustive]
pub enum Window { Day, Rolling(u64) }
pub trait Store { fn load(&self); fn flush(&self) {} }
pub struct Secret;
pub mod words { pub const DAY: &str = "day"; }
fields! {
    /// Names an action.
    ById { id: Name, }
    Page {
        /// Where to go on.
        #[serde(default)]
        after: Option<String>,
    }
    Unexported { key: u8, }
}
impl ById { pub fn new(id: &str) -> Self {} }
macro_rules! commands { ($($name:literal => $v:ident($f:ty),)+) => { pub enum Command { $($v($f),)+ } } }
commands! { "show" => Show(ById), "holds" => Holds(Page), }
impl Command { pub fn show(id: &str) -> Self {} }
macro_rules! setters { ($($f:ident),+) => { $(pub fn $f(self, text: &str) -> Self {})+ } }
"#;

fn blessed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(ROOT, ROOT_SOURCE);
    scratch.write(INNER, INNER_SOURCE);
    scratch.xtask("api --bless").passes();
    scratch
}

#[test]
fn each_breaking_change_fails_and_names_what_is_lost() {
    let scratch = blessed();
    for (file, from, to, lost) in [
        (INNER, "pub fn spend", "fn spend", "Budget::spend: fn(&self, u64) -> Option<u64>"),
        (INNER, "pub fn spend", "#[doc(hidden)] pub fn spend", "Budget::spend: fn"),
        (INNER, "pub fn spend", "#[cfg(feature = \"x\")] pub fn spend", "Budget::spend: fn"),
        (INNER, "amount: u64", "amount: u32", "Budget::spend: fn"),
        (INNER, "spend(&self", "spend(&mut self", "Budget::spend: fn"),
        (INNER, "const fn", "fn", "Budget::new: is const"),
        (INNER, "pub name", "name", "Budget.name: String"),
        (INNER, "Clone, ", "", "Budget: impl Clone"),
        (INNER, "impl Default for Budget {}", "", "Budget: impl Default"),
        (INNER, "impl From<Budget> for u64 {}", "", "Budget: impl From<Budget> for u64"),
        (INNER, "agent, tool", "agent", "Budget: setters!(tool)"),
        (INNER, "text: &str", "text: String", "setters!: pub fn $f"),
        (INNER, "daily: u64", "daily: u64, weekly: u64", "Limits: has exactly {daily}"),
        (INNER, "Reject =", "Review = \"v\", Reject =", "Answer: has exactly {Approve, Reject}"),
        (INNER, "Day, ", "", "Window::Day: has no fields"),
        (INNER, "Rolling(u64)", "Rolling(u32)", "Window::Rolling.0: u64"),
        (INNER, "flush(&self) {}", "flush(&self);", "Store: requires exactly {load}"),
        (INNER, "pub const DAY", "const DAY", "names::DAY: const &str"),
        (INNER, "id: Name,", "", "ById.id: Name"),
        (INNER, "Option<String>", "String", "Page.after: Option<String>"),
        (INNER, "ById { id: Name, }", "", "ById: struct"),
        (INNER, "pub fn new(id", "fn new(id", "ById::new: fn(&str) -> Self"),
        (INNER, "\"show\" => Show(ById),", "", "commands!(\"show\" => Show(ById))"),
        (INNER, "pub fn show", "fn show", "Command::show: fn(&str) -> Self"),
        (ROOT, "Limits, ", "", "Limits: struct"),
        (ROOT, " as Answer", "", "Answer: enum"),
        (ROOT, "pub use outlay", "use outlay", "Amount: use outlay_core_types::Amount"),
    ] {
        let before = scratch.read(file);
        scratch.replace(file, from, to);
        scratch.xtask("api").fails().saying(&format!("outlay-treasury.txt: lost: {lost}"));
        scratch.write(file, &before);
    }
}

#[test]
fn additions_and_private_changes_pass() {
    let scratch = blessed();
    for (from, to) in [
        ("fn helper(&self)", "pub fn helper(&self, extra: u8)"),
        ("amount: u64", "mut price: u64,"),
        ("pub fn spend", "pub const fn spend"),
        ("{ limit: u64,", "{ ceiling: u128,"),
        ("Day, ", "Day, Week, "),
        ("fn flush", "fn close(&self) {} fn flush"),
        ("impl Default for Budget {}", "impl core::clone::Clone for Budget {}"),
        ("Clone, Debug", "Debug, Default"),
        ("impl From<Secret> for Budget {}", ""),
        ("pub struct Secret;", ""),
        ("id: Name,", "id: Name, note: Option<String>,"),
        ("Unexported { key: u8, }", "Nothing {}"),
        ("Where to go on.", "The `next` of the page before."),
        ("Holds(Page),", "Holds(Page), \"void\" => Void(ById),"),
    ] {
        scratch.replace(INNER, from, to);
    }
    scratch.write("crates/treasury/src/moved/mod.rs", &scratch.read(INNER));
    scratch.replace(ROOT, "inner", "moved");
    scratch.write(LISTING, &format!("\u{feff}{}\r\n", scratch.read(LISTING).replace('\n', "\r\n")));
    scratch.xtask("api").passes().saying("not promised yet");
}

#[test]
fn blessing_only_adds_unless_forced() {
    let scratch = blessed();
    let promised = scratch.read(LISTING);
    scratch.replace(INNER, "fn spend", "fn pay");
    scratch.xtask("api --bless").fails().saying("lost: Budget::spend");
    assert_eq!(scratch.read(LISTING), promised);

    scratch.xtask("api --bless --force").passes();
    assert!(scratch.read(LISTING).contains("Budget::pay"));
    assert!(!scratch.read(LISTING).contains("Budget::spend"));
    scratch.xtask("api").passes();
}

#[test]
fn a_crate_cannot_leave_its_promises_by_changing_tier() {
    let scratch = blessed();
    assert!(!scratch.path("api/outlay-server.txt").exists());
    scratch.replace("docs/stability.md", "`outlay-treasury`, ", "");
    scratch.append("docs/stability.md", "| internal | | `outlay-treasury` |");
    scratch.xtask("api").fails().saying("lost: Budget: struct");
}

#[test]
fn a_missing_or_emptied_listing_fails() {
    let scratch = blessed();
    scratch.write(LISTING, "");
    scratch.xtask("api").fails().saying("outlay-treasury.txt is missing or empty");
    std::fs::remove_file(scratch.path(LISTING)).unwrap();
    scratch.xtask("api").fails().saying("outlay-treasury.txt is missing");
}
