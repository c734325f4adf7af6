//! A crate's modules, and what each name in them stands for.

use super::spelling::{has_attribute, is_public};
use crate::{Result, files};
use std::{collections::BTreeMap, path::Path};
use syn::{Item, ItemMod, UseTree};

/// A path from the crate's root, which is the empty one.
pub(super) type Place = Vec<String>;

pub(super) struct Crate {
    pub(super) modules: BTreeMap<Place, Module>,
}

#[derive(Default)]
pub(super) struct Module {
    pub(super) items: Vec<Item>,
    pub(super) imports: Vec<Import>,
}

/// One leaf of a `use`.
pub(super) struct Import {
    /// The name that it brings in, or `*`.
    pub(super) name: String,
    pub(super) path: Vec<String>,
    pub(super) is_promised: bool,
}

/// Imports may name each other in a circle.
const MAX_HOPS: usize = 8;

impl Crate {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let mut own = Self { modules: BTreeMap::new() };
        own.add(Place::new(), parse(root)?, &files::module_folder(root))?;
        Ok(own)
    }

    /// Where the thing is defined that `path` names in `module`. `None` is another crate.
    pub(super) fn resolve(&self, module: &[String], path: &[String]) -> Option<Place> {
        self.follow(module, path, MAX_HOPS)
    }

    fn follow(&self, module: &[String], path: &[String], hops: usize) -> Option<Place> {
        path.iter().try_fold(module.to_vec(), |place, step| match step.as_str() {
            "crate" => Some(Place::new()),
            "self" => Some(place),
            "super" => Some(place.split_last()?.1.into()),
            _ => self.look_up(&place, step, hops.checked_sub(1)?),
        })
    }

    fn look_up(&self, place: &[String], name: &String, hops: usize) -> Option<Place> {
        let module = self.modules.get(place)?;
        if module.items.iter().any(|item| name_of(item).as_ref() == Some(name)) {
            return Some([place, std::slice::from_ref(name)].concat());
        }
        if let Some(import) = module.imports.iter().find(|import| import.name == *name) {
            return self.follow(place, &import.path, hops);
        }
        let mut globs = module.imports.iter().filter(|import| import.name == "*");
        globs.find_map(|glob| {
            let hops = hops.checked_sub(1)?;
            self.look_up(&self.follow(place, &glob.path, hops)?, name, hops)
        })
    }

    fn add(&mut self, place: Place, items: Vec<Item>, folder: &Path) -> Result {
        let mut module = Module::default();
        for mut item in items.into_iter().flat_map(with_items_inside) {
            match &mut item {
                Item::Use(import) => {
                    let is_promised = is_public(&import.vis, &import.attrs);
                    leaves(&import.tree, Vec::new(), &mut |name, path| {
                        module.imports.push(Import { name, path, is_promised });
                    });
                }
                Item::Mod(child) if has_attribute(&child.attrs, "cfg(test)") => continue,
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let items = content(child, folder)?;
                    let folder = folder.join(&name);
                    self.add([place.clone(), vec![name]].concat(), items, &folder)?;
                }
                _ => {}
            }
            module.items.push(item);
        }
        self.modules.insert(place, module);
        Ok(())
    }
}

pub(super) fn name_of(item: &Item) -> Option<String> {
    header(item).map(|(name, ..)| name.to_string())
}

pub(super) fn is_promised(item: &Item) -> bool {
    header(item).is_some_and(|(_, visibility, attributes)| is_public(visibility, attributes))
}

fn header(item: &Item) -> Option<(&syn::Ident, &syn::Visibility, &[syn::Attribute])> {
    Some(match item {
        Item::Const(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Enum(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Fn(item) => (&item.sig.ident, &item.vis, &item.attrs),
        Item::Mod(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Static(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Struct(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Trait(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Type(item) => (&item.ident, &item.vis, &item.attrs),
        _ => return None,
    })
}

/// The item, and if it is a macro, the items that it stands for.
fn with_items_inside(item: Item) -> Vec<Item> {
    let mut items = match &item {
        Item::Macro(own) => super::macros::items_inside(own),
        _ => Vec::new(),
    };
    items.push(item);
    items
}

fn content(module: &mut ItemMod, folder: &Path) -> Result<Vec<Item>> {
    if let Some((_, items)) = module.content.take() {
        return Ok(items);
    }
    let name = module.ident.to_string();
    let name = name.trim_start_matches("r#");
    let file = folder.join(format!("{name}.rs"));
    parse(&if file.exists() { file } else { folder.join(name).join("mod.rs") })
}

fn parse(file: &Path) -> Result<Vec<Item>> {
    let parsed = syn::parse_file(&files::read(file)?)
        .map_err(|error| format!("{}:{}: {error}", file.display(), error.span().start().line))?;
    Ok(parsed.items)
}

fn leaves(tree: &UseTree, mut path: Vec<String>, found: &mut impl FnMut(String, Vec<String>)) {
    let (own, alias) = match tree {
        UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return leaves(&step.tree, path, found);
        }
        UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| leaves(tree, path.clone(), found));
        }
        UseTree::Glob(_) => return found("*".into(), path),
        UseTree::Name(leaf) => (&leaf.ident, None),
        UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
    };
    if own != "self" {
        path.push(own.to_string());
    }
    if let Some(name) = alias.or_else(|| path.last().cloned()) {
        found(name, path);
    }
}
