//! What macros promise. They are not expanded: each argument of a call is an item or a line, and
//! each `impl`, derive and public function that the macro writes is a line.

use super::spelling::{has_attribute, spelt};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use std::collections::BTreeSet;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, FieldsNamed, Ident, Item, ItemMacro, Macro, Visibility};

/// The items that a macro's call or definition stands for, as far as they can be told.
pub(super) fn items_inside(item: &ItemMacro) -> Vec<Item> {
    match item.ident {
        None => wrapped_items(&item.mac),
        Some(_) => named_types(item.mac.tokens.clone()),
    }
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

/// The items in a call such as `keywords! { pub enum .. }` or `fields! { ById { id: Name } }`.
fn wrapped_items(call: &Macro) -> Vec<Item> {
    let whole = syn::parse2::<syn::File>(call.tokens.clone()).map(|file| file.items);
    whole.or_else(|_| bare_structs.parse2(call.tokens.clone())).unwrap_or_default()
}

fn bare_structs(input: ParseStream<'_>) -> syn::Result<Vec<Item>> {
    let mut structs = Vec::new();
    while !input.is_empty() {
        let attributes = input.call(Attribute::parse_outer)?;
        let (name, mut fields): (Ident, FieldsNamed) = (input.parse()?, input.parse()?);
        fields
            .named
            .iter_mut()
            .for_each(|field| field.vis = Visibility::Public(Default::default()));
        structs
            .push(syn::parse2(quote!(#(#attributes)* #[non_exhaustive] pub struct #name #fields))?);
    }
    Ok(structs)
}

/// The public types that a macro's body names itself. Their members are its call's arguments.
fn named_types(stream: TokenStream) -> Vec<Item> {
    let trees: Vec<TokenTree> = stream.into_iter().collect();
    let found = (0..trees.len()).flat_map(|at| match trees.split_at(at).1 {
        [TokenTree::Group(group), ..] => named_types(group.stream()),
        [public, kind, TokenTree::Ident(name), ..]
            if is(public, "pub") && (is(kind, "enum") || is(kind, "struct")) =>
        {
            Vec::from_iter(syn::parse2(quote!(#[non_exhaustive] pub #kind #name {})).ok())
        }
        _ => Vec::new(),
    });
    found.collect()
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
