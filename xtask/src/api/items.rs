//! The lines that one item promises.
//!
//! Some additions break callers too: a variant of an exhaustive enum, a field of a struct that they
//! may build, a method that implementors must write. Each such set stands whole on one line.

use super::{
    macros,
    spelling::{gate, has_attribute, is_public, signature, spelt},
};
use quote::quote;
use std::collections::BTreeSet;
use syn::{
    Attribute, Fields, Generics, ImplItem, Item, ItemEnum, ItemImpl, ItemStruct, ItemTrait, Token,
    TraitItem, punctuated::Punctuated,
};

pub(super) fn of(name: &str, item: &Item) -> Vec<String> {
    let line = |what: String| vec![format!("{name}: {what}")];
    let (lines, attributes) = match item {
        Item::Const(own) => (line(format!("const {}", spelt(&own.ty))), &own.attrs),
        Item::Enum(own) => (of_enum(name, own), &own.attrs),
        Item::Fn(own) => (signature(name, &own.sig), &own.attrs),
        Item::Mod(own) => (line("mod".into()), &own.attrs),
        Item::Static(own) => (line(format!("static {}", spelt(&own.ty))), &own.attrs),
        Item::Struct(own) => (of_struct(name, own), &own.attrs),
        Item::Trait(own) => (of_trait(name, own), &own.attrs),
        Item::Type(own) => {
            (line(format!("type{} = {}", generics(&own.generics), spelt(&own.ty))), &own.attrs)
        }
        _ => return Vec::new(),
    };
    gate(lines, attributes)
}

/// `called` gathers the macros that it calls.
pub(super) fn of_impl(name: &str, block: &ItemImpl, called: &mut BTreeSet<String>) -> Vec<String> {
    let (bounds, own) = (generics(&block.generics), spelt(&block.self_ty));
    let mut lines = Vec::new();
    if let Some((implemented, _)) = &block.trait_ {
        let header = match implemented.segments.last().map(spelt).unwrap_or_default() {
            // As a derive is spelt, so that one may take the other's place.
            simple if name.rsplit("::").next() == Some(&own) => format!("{name}: impl {simple}"),
            implemented => format!("{name}: impl{bounds} {implemented} for {own}"),
        };
        for item in &block.items {
            if let ImplItem::Type(chosen) = item {
                lines.push(format!("{header} with {} = {}", chosen.ident, spelt(&chosen.ty)));
            }
        }
        lines.push(header);
        return gate(lines, &block.attrs);
    }
    for item in &block.items {
        lines.extend(match item {
            ImplItem::Fn(own) if is_public(&own.vis, &own.attrs) => {
                gate(signature(&format!("{name}::{}", own.sig.ident), &own.sig), &own.attrs)
            }
            ImplItem::Const(own) if is_public(&own.vis, &own.attrs) => {
                gate(vec![format!("{name}::{}: const {}", own.ident, spelt(&own.ty))], &own.attrs)
            }
            ImplItem::Macro(call) => macros::of_call(&format!("{name}: "), &call.mac, called),
            _ => continue,
        });
    }
    if block.generics.type_params().next().is_some() {
        lines.iter_mut().for_each(|line| line.push_str(&format!(" in impl{bounds} {own}")));
    }
    gate(lines, &block.attrs)
}

fn of_struct(name: &str, own: &ItemStruct) -> Vec<String> {
    let mut lines = derives(name, &own.attrs);
    lines.push(format!("{name}: struct{}", generics(&own.generics)));
    lines
        .extend(fields(name, &own.fields, &own.attrs, |field| is_public(&field.vis, &field.attrs)));
    lines
}

fn of_enum(name: &str, own: &ItemEnum) -> Vec<String> {
    let mut lines = derives(name, &own.attrs);
    lines.push(format!("{name}: enum{}", generics(&own.generics)));
    for variant in &own.variants {
        let name = format!("{name}::{}", variant.ident);
        let mut promised = fields(&name, &variant.fields, &variant.attrs, |_| true);
        if promised.is_empty() {
            promised.push(format!("{name}: variant"));
        }
        lines.extend(gate(promised, &variant.attrs));
    }
    if !has_attribute(&own.attrs, "non_exhaustive") {
        let variants = own.variants.iter().map(|variant| variant.ident.to_string());
        lines.push(format!("{name}: has exactly {}", set(variants)));
    }
    lines
}

fn of_trait(name: &str, own: &ItemTrait) -> Vec<String> {
    let colon = if own.supertraits.is_empty() { "" } else { ": " };
    let header = format!("{}{colon}{}", generics(&own.generics), spelt(&own.supertraits));
    let mut lines = vec![format!("{name}: trait{header}")];
    let mut required = Vec::new();
    for item in &own.items {
        let (member, is_provided) = match item {
            TraitItem::Fn(own) => {
                lines.extend(signature(&format!("{name}::{}", own.sig.ident), &own.sig));
                (&own.sig.ident, own.default.is_some())
            }
            TraitItem::Const(own) => {
                lines.push(format!("{name}::{}: const {}", own.ident, spelt(&own.ty)));
                (&own.ident, own.default.is_some())
            }
            TraitItem::Type(own) => {
                let line = format!("{name}::{}: type {}", own.ident, spelt(&own.bounds));
                lines.push(line.trim_end().into());
                (&own.ident, own.default.is_some())
            }
            _ => continue,
        };
        required.extend((!is_provided).then(|| member.to_string()));
    }
    lines.push(format!("{name}: requires exactly {}", set(required.into_iter())));
    lines
}

fn fields(
    name: &str,
    fields: &Fields,
    attributes: &[Attribute],
    is_visible: impl Fn(&syn::Field) -> bool,
) -> Vec<String> {
    let members = || fields.members().map(|member| spelt(&member));
    let visible = members().zip(fields).filter(|(_, field)| is_visible(field));
    let mut lines: Vec<String> = visible
        .flat_map(|(member, field)| {
            gate(vec![format!("{name}.{member}: {}", spelt(&field.ty))], &field.attrs)
        })
        .collect();
    if lines.len() == fields.len() && !has_attribute(attributes, "non_exhaustive") {
        lines.push(match fields {
            Fields::Unit => format!("{name}: has no fields"),
            _ => format!("{name}: has exactly {}", set(members())),
        });
    }
    lines
}

fn derives(name: &str, attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let paths = lists.flat_map(|list| {
        list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated)
            .unwrap_or_default()
    });
    paths.filter_map(|path| Some(format!("{name}: impl {}", path.segments.last()?.ident))).collect()
}

fn generics(own: &Generics) -> String {
    let clause = &own.where_clause;
    spelt(&quote!(#own #clause))
}

fn set(members: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", Vec::from_iter(members.collect::<BTreeSet<_>>()).join(", "))
}
