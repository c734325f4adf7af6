//! What macros promise. They are not expanded: each argument of a call is a line, and so is each
//! `impl`, derive and public function that the macro writes.

use super::spelling::{has_attribute, spelt};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeSet;
use syn::{Item, ItemMacro, Macro};

/// The items in a call such as `keywords! { pub enum .. }`.
pub(super) fn wrapped_items(call: &Macro) -> Vec<Item> {
    syn::parse2::<syn::File>(call.tokens.clone()).map(|file| file.items).unwrap_or_default()
}

pub(super) fn of_call(prefix: &str, call: &Macro, called: &mut BTreeSet<String>) -> Vec<String> {
    let name = call.path.segments.last().map(spelt).unwrap_or_default();
    let is_check = name.contains("assert") || name == "thread_local";
    called.insert(name.clone());
    if is_check || !wrapped_items(call).is_empty() {
        return Vec::new();
    }
    let trees: Vec<TokenTree> = without_attributes(call.tokens.clone());
    let arguments = trees.split(|tree| is(tree, ",") || is(tree, ";"));
    (arguments.filter(|argument| !argument.is_empty()))
        .map(|argument| format!("{prefix}{name}!({})", joined(argument)))
        .collect()
}

pub(super) fn of_definition(definition: &ItemMacro, called: &BTreeSet<String>) -> Vec<String> {
    let Some(name) = &definition.ident else { return Vec::new() };
    let mut written = Vec::new();
    if has_attribute(&definition.attrs, "macro_export") {
        written.push("macro".into());
    }
    if called.contains(&name.to_string()) {
        headers(definition.mac.tokens.clone(), &mut written);
    }
    written.into_iter().map(|what| format!("{name}!: {what}")).collect()
}

fn headers(stream: TokenStream, out: &mut Vec<String>) {
    let trees: Vec<TokenTree> = stream.into_iter().collect();
    for (at, tree) in trees.iter().enumerate() {
        let rest = trees.split_at(at).1;
        match rest {
            [TokenTree::Group(group), ..] => headers(group.stream(), out),
            [_, TokenTree::Group(list), ..] if is(tree, "derive") => {
                out.extend(spelt(&list.stream()).split(", ").map(|own| format!("impl {own}")));
            }
            [_, next, ..]
                if is(tree, "impl") || is(tree, "pub") && (is(next, "fn") || is(next, "const")) =>
            {
                let is_body = |tree: &TokenTree| matches!(tree, TokenTree::Group(body) if body.delimiter() == Delimiter::Brace);
                let mut parts = rest.split(|tree| is_body(tree) || is(tree, ";"));
                out.extend(parts.next().map(joined));
            }
            _ => {}
        }
    }
}

/// Doc comments arrive as attributes, and may change freely.
fn without_attributes(stream: TokenStream) -> Vec<TokenTree> {
    let mut kept = Vec::new();
    let mut trees = stream.into_iter();
    while let Some(tree) = trees.next() {
        if is(&tree, "#") {
            trees.next();
        } else {
            kept.push(tree);
        }
    }
    kept
}

fn is(tree: &TokenTree, text: &str) -> bool {
    !matches!(tree, TokenTree::Group(_)) && tree.to_string() == text
}

fn joined(trees: &[TokenTree]) -> String {
    spelt(&trees.iter().cloned().collect::<TokenStream>())
}
