//! Imports run one way: `api -> runtime -> {vulkan, compiler}`, and no circle of them crosses a folder's boundary.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// Each layer, and the modules and crates that it must not name.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("api", &["vulkan", "ash", "gpu_allocator", "parking_lot"]),
    ("runtime", &["api", "ash", "gpu_allocator", "parking_lot"]),
    ("vulkan", &["api", "runtime", "opencl_sys"]),
    ("compiler", &["api", "runtime", "vulkan", "settings", "ash", "gpu_allocator", "opencl_sys"]),
];

/// The folders of a layer, each of which may import only those before it.
const ORDER: &[(&str, &[&str])] = &[
    ("runtime", &["error", "schedule", "memory", "object", "launch", "enqueue", "rust"]),
    ("api", &["abi", "core", "extensions", "table"]),
    ("compiler", COMPILER_ORDER),
];

#[rustfmt::skip]
const COMPILER_ORDER: &[&str] = &[
    "image", "assumptions", "kernel", "ir", "analysis", "binary", "data", "options", "system", "target", "transform",
    "front", "printf", "spirv_in", "link", "opt", "lower", "emulate", "quirks", "back", "summary", "pipeline", "program",
    "tests",
];

/// A path from the crate's root, or one that starts with the name of another crate.
type Name = Vec<String>;

/// What one file says, outside its tests.
#[derive(Default)]
struct Module {
    path: Name,
    children: BTreeSet<String>,
    defined: BTreeSet<String>,
    mentioned: Vec<Name>,
    /// What `use` brings in, by its name here. A glob is under `*`.
    imported: Vec<(String, Name)>,
    /// How many modules inside the file surround the place that is being read.
    depth: usize,
}

impl Module {
    fn parse(path: Name, source: &str) -> Self {
        let (file, mut module) = (syn::parse_file(source).unwrap(), Self { path, ..Self::default() });
        for item in &file.items {
            match item {
                syn::Item::Mod(item) if item.content.is_none() => {
                    _ = module.children.insert(item.ident.to_string())
                }
                syn::Item::Const(syn::ItemConst { ident, .. })
                | syn::Item::Enum(syn::ItemEnum { ident, .. })
                | syn::Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
                | syn::Item::Struct(syn::ItemStruct { ident, .. })
                | syn::Item::Trait(syn::ItemTrait { ident, .. })
                | syn::Item::Type(syn::ItemType { ident, .. }) => {
                    _ = module.defined.insert(ident.to_string())
                }
                _ => {}
            }
        }
        module.visit_file(&file);
        module
    }

    fn absolute(&self, written: &[String]) -> Name {
        let supers = written.iter().take_while(|segment| *segment == "super").count();
        match written[0].as_str() {
            "crate" => written[1..].to_vec(),
            "super" => {
                [&self.path[..self.path.len() - supers.saturating_sub(self.depth)], &written[supers..]]
                    .concat()
            }
            first if self.children.contains(first) => [&self.path, written].concat(),
            _ => written.to_vec(),
        }
    }

    fn add_use(&mut self, tree: &syn::UseTree, prefix: &[String], is_reexport: bool) {
        let with = |ident: &syn::Ident| [prefix, &[ident.to_string()]].concat();
        let (name, written) = match tree {
            syn::UseTree::Path(path) => return self.add_use(&path.tree, &with(&path.ident), is_reexport),
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(tree, prefix, is_reexport));
            }
            syn::UseTree::Name(name) => (name.ident.to_string(), with(&name.ident)),
            syn::UseTree::Rename(rename) => (rename.rename.to_string(), with(&rename.ident)),
            syn::UseTree::Glob(_) => ("*".into(), prefix.to_vec()),
        };
        let target = self.absolute(&written);
        // A folder that only hands on what is in it depends on nothing by that.
        if !(is_reexport && target.starts_with(&self.path)) {
            self.mentioned.push(target.clone());
        }
        self.imported.push((name, target));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, &[], !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.depth += 1;
            visit::visit_item_mod(self, item);
            self.depth -= 1;
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written: Name = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        if written.len() > 1 {
            self.mentioned.push(self.absolute(&written));
        }
        visit::visit_path(self, path);
    }
}

struct Crate(BTreeMap<Name, Module>);

impl Crate {
    fn new<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let module = |(file, source): (&str, &str)| {
            let segments =
                file.trim_end_matches(".rs").split('/').filter(|name| !["mod", "lib"].contains(name));
            let path: Name = segments.map(String::from).collect();
            (path.clone(), Module::parse(path, source))
        };
        Self(files.map(module).collect())
    }

    fn library() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../src");
        let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        let files: Vec<(String, String)> = paths
            .filter(|path| {
                path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs")
            })
            .map(|path| {
                (path.strip_prefix(&root).unwrap().display().to_string(), fs::read_to_string(&path).unwrap())
            })
            .collect();
        Self::new(files.iter().map(|(file, source)| (&**file, &**source)))
    }

    /// The file that defines what `name` stands for, behind any re-exports. Other crates have none.
    fn home(&self, name: &[String]) -> Option<&Module> {
        let length = (1..=name.len()).rev().find(|&length| self.0.contains_key(&name[..length]))?;
        let module = &self.0[&name[..length]];
        let Some(item) = name.get(length) else { return Some(module) };
        for (imported, target) in &module.imported {
            if imported == item {
                return self.home(&[target, &name[length + 1..]].concat());
            }
        }
        let globs = module.imported.iter().filter(|(imported, _)| imported == "*");
        let mut sources = globs.filter_map(|(_, target)| self.0.get(target));
        Some(sources.find(|source| source.defined.contains(item)).unwrap_or(module))
    }

    /// For each file or subfolder of `folder`, the others that it imports. The folder's own file is `mod`.
    fn graph(&self, folder: &[String]) -> BTreeMap<String, BTreeSet<String>> {
        let member = |module: &Module| {
            module.path.strip_prefix(folder).map(|rest| rest.first().cloned().unwrap_or("mod".into()))
        };
        let mut graph = BTreeMap::<_, BTreeSet<_>>::new();
        for module in self.0.values() {
            let Some(from) = member(module) else { continue };
            let targets = module.mentioned.iter().filter_map(|name| member(self.home(name)?));
            graph.entry(from.clone()).or_default().extend(targets.filter(|to| *to != from));
        }
        graph
    }

    /// A sentence for each folder that is on a circle of imports.
    fn circles(&self) -> Vec<String> {
        let mut found = Vec::new();
        for folder in self.0.values().filter(|module| !module.children.is_empty()) {
            let Some((name, parent)) = folder.path.split_last() else { continue };
            let graph = self.graph(parent);
            let (mut paths, mut seen) = (vec![vec![name]], BTreeSet::new());
            while let Some(path) = paths.pop() {
                for next in &graph[*path.last().unwrap()] {
                    if next == name {
                        found.push(format!("in {parent:?}: {path:?} and back"));
                    } else if seen.insert(next) {
                        paths.push([&path[..], &[next]].concat());
                    }
                }
            }
        }
        found
    }
}

#[test]
fn every_form_of_import_is_seen() {
    for source in [
        "use crate::{x, top::b::Thing};",
        "use super::super::b as other;",
        "fn f() { crate::top::b::g() }",
        "use crate::top::Thing;",
        "use crate::top::b::*;",
    ] {
        let files = |source| {
            [
                ("top/mod.rs", "mod a; mod b; pub use b::Thing;"),
                ("top/a/mod.rs", "mod inner; pub struct A;"),
                ("top/a/inner.rs", source),
                ("top/b.rs", "use super::a::A; pub struct Thing;"),
            ]
        };
        assert_eq!(Crate::new(files(source).into_iter()).circles().len(), 1, "{source}");
        assert!(Crate::new(files("// crate::top::b::g()").into_iter()).circles().is_empty());
    }
}

#[test]
fn layers_keep_to_what_is_theirs() {
    let mut faults = Vec::new();
    for module in Crate::library().0.values() {
        let rules =
            FORBIDDEN.iter().find(|(layer, _)| module.path.first().is_some_and(|first| first == layer));
        let Some((_, forbidden)) = rules else { continue };
        let found = module
            .mentioned
            .iter()
            .filter(|name| name.first().is_some_and(|first| forbidden.contains(&&**first)));
        faults.extend(found.map(|name| format!("{} uses {}", module.path.join("::"), name.join("::"))));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn folders_import_only_those_before_them() {
    let library = Crate::library();
    for (layer, order) in ORDER {
        for (from, targets) in library.graph(&[layer.to_string()]).iter().filter(|(from, _)| *from != "mod") {
            let position = order.iter().position(|name| name == from);
            let before =
                &order[..position.unwrap_or_else(|| panic!("{layer}/{from} has no place in the order"))];
            assert!(targets.iter().all(|to| before.contains(&&**to)), "{layer}/{from} imports {targets:?}");
        }
    }
}

#[test]
fn no_circle_crosses_a_folder() {
    let circles = Crate::library().circles();
    assert!(circles.is_empty(), "{circles:#?}");
}
