//! Walks a crate as its users see it: from the root, through public modules and re-exports.

use super::{
    Listing, items, macros,
    modules::{Crate, Place, is_promised, name_of},
    spelling::has_attribute,
};
use std::collections::{BTreeMap, BTreeSet};
use syn::{GenericArgument, Item, ItemImpl, PathArguments, Type};

pub(super) fn of(source: &Crate) -> Listing {
    let mut walk = Walk { source, lines: Listing::new(), names: BTreeMap::new(), open: Vec::new() };
    walk.module(&Place::new(), "");
    let mut called = BTreeSet::new();
    for (place, module) in &source.modules {
        for item in &module.items {
            match item {
                Item::Impl(block) => {
                    for name in walk.owners(place, block) {
                        walk.lines.extend(items::of_impl(&name, block, &mut called));
                    }
                }
                Item::Macro(call) if call.ident.is_none() => {
                    walk.lines.extend(macros::of_call("", &call.mac, &mut called));
                }
                _ => {}
            }
        }
    }
    for item in source.modules.values().flat_map(|module| &module.items) {
        if let Item::Macro(definition) = item {
            walk.lines.extend(macros::of_definition(definition, &called));
        }
    }
    walk.lines
}

struct Walk<'a> {
    source: &'a Crate,
    lines: Listing,
    /// The names under which users reach each definition.
    names: BTreeMap<Place, Vec<String>>,
    /// The modules being walked, since one may re-export another around it.
    open: Vec<Place>,
}

impl Walk<'_> {
    fn module(&mut self, place: &Place, prefix: &str) {
        let Some(module) = self.source.modules.get(place) else { return };
        if self.open.contains(place) {
            return;
        }
        self.open.push(place.clone());
        for name in module.items.iter().filter(|item| is_promised(item)).filter_map(name_of) {
            self.definition(
                &[place.clone(), vec![name.clone()]].concat(),
                &format!("{prefix}{name}"),
            );
        }
        for import in module.imports.iter().filter(|import| import.is_promised) {
            let name = format!("{prefix}{}", import.name);
            match self.source.resolve(place, &import.path) {
                Some(inner) if import.name == "*" && self.source.modules.contains_key(&inner) => {
                    self.module(&inner, prefix);
                }
                Some(defined) if import.name != "*" => self.definition(&defined, &name),
                _ => drop(self.lines.insert(format!("{name}: use {}", import.path.join("::")))),
            }
        }
        self.open.pop();
    }

    fn definition(&mut self, place: &Place, name: &str) {
        let Some((own, parent)) = place.split_last() else { return };
        let siblings = self.source.modules.get(parent).into_iter().flat_map(|own| &own.items);
        for item in siblings.filter(|item| is_promised(item) && name_of(item).as_ref() == Some(own))
        {
            self.lines.extend(items::of(name, item));
            if matches!(item, Item::Mod(_)) {
                self.module(place, &format!("{name}::"));
            }
        }
        self.names.entry(place.clone()).or_default().push(name.into());
    }

    /// The public names to list an `impl` under: its type's, or for a foreign type those of the
    /// trait or its argument. It has none if any of them is private.
    fn owners(&self, module: &Place, block: &ItemImpl) -> Vec<String> {
        let implemented = block.trait_.as_ref().map(|(path, _)| path);
        let arguments = match implemented.and_then(|path| path.segments.last()) {
            Some(syn::PathSegment { arguments: PathArguments::AngleBracketed(list), .. }) => {
                list.args.iter().collect()
            }
            _ => Vec::new(),
        };
        let arguments = arguments.into_iter().filter_map(|argument| match argument {
            GenericArgument::Type(argument) => path_of(argument),
            _ => None,
        });
        let paths = path_of(&block.self_ty).into_iter().chain(implemented).chain(arguments);
        let ours = paths.filter_map(|path| {
            let steps: Vec<_> = path.segments.iter().map(|step| step.ident.to_string()).collect();
            self.source.resolve(module, &steps)
        });
        let names: Option<Vec<_>> = ours.map(|place| self.names.get(&place)).collect();
        let is_hidden = ["cfg(test)", "doc(hidden)"].iter().any(|a| has_attribute(&block.attrs, a));
        let first = names.filter(|_| !is_hidden).and_then(|names| names.first().copied());
        first.cloned().unwrap_or_default()
    }
}

fn path_of(written: &Type) -> Option<&syn::Path> {
    match written {
        Type::Path(named) => Some(&named.path),
        Type::Reference(reference) => path_of(&reference.elem),
        _ => None,
    }
}
