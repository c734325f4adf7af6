"""Writes Rust that names every public item of a release with its type, from rustdoc's JSON.

Usage: surface.py FOLDER_OF_JSON > surface.rs
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

# No stable program can name these, or ask for them as a bound.
UNASKED_TRAITS = {"Drop", "Freeze", "StructuralPartialEq", "UnsafeUnpin"}

# For each item's place of definition, the shortest path by which a program names it.
PUBLIC: dict[tuple[str, ...], str] = {}


class Unnameable(Exception):
    """A hidden or sealed item, which is no part of the promise."""


class Crate:
    """One crate's rustdoc, and the spelling of the types in it."""

    def __init__(self, file: Path) -> None:
        self.doc = json.loads(file.read_text())
        self.root = self.item(self.doc["root"])
        self.self_type = "Self"

    def item(self, id: int) -> Node:
        item = self.doc["index"][str(id)]
        [(kind, inner)] = item["inner"].items()
        return item | inner | {"is": kind}

    def definition(self, id: int) -> tuple[str, ...]:
        if str(id) not in self.doc["paths"]:
            raise Unnameable
        return tuple(self.doc["paths"][str(id)]["path"])

    def members(self, module: Node, path: str) -> Iterator[tuple[str, int]]:
        """Each public path under a module, with the id of what it names."""
        for id in module["items"]:
            item = self.item(id)
            yield f"{path}::{item['name']}", item["id"]
            if item["is"] == "module":
                yield from self.members(item, f"{path}::{item['name']}")

    def name(self, id: int) -> str:
        crate, *rest = definition = self.definition(id)
        if crate in ("core", "alloc", "std"):
            return "::".join(["std", *rest[: 2 if "atomic" in rest else 1], rest[-1]])
        if crate.startswith("serde"):
            return "::".join(["serde", *rest])
        if definition not in PUBLIC:
            raise Unnameable
        return PUBLIC[definition]

    def path(self, path: Node, *more: str) -> str:
        [(kind, args)] = (path["args"] or {"none": {}}).items()
        if kind == "parenthesized":
            inputs = ", ".join(map(self.type, args["inputs"]))
            return f"{self.name(path['id'])}({inputs}){self.output(args)}"
        listed = [arg.get("lifetime") or self.type(arg["type"]) for arg in args.get("args", [])]
        for constraint in args.get("constraints", []):
            value = self.type(constraint["binding"]["equality"]["type"])
            listed.append(f"{constraint['name']} = {value}")
        return self.name(path["id"]) + angled([*listed, *more])

    def type(self, type: Node) -> str:
        [(kind, of)] = type.items()
        match kind:
            case "resolved_path":
                return self.path(of)
            case "generic" | "primitive":
                return self.self_type if of == "Self" else of
            case "borrowed_ref":
                lifetime = f"{of['lifetime']} " if of["lifetime"] else ""
                return f"&{lifetime}{'mut ' * of['is_mutable']}{self.type(of['type'])}"
            case "tuple":
                return f"({', '.join(map(self.type, of))})"
            case "slice":
                return f"[{self.type(of)}]"
            case "array":
                return f"[{self.type(of['type'])}; {of['len']}]"
            case "impl_trait":
                return f"impl {self.bounds(of)}"
            case "dyn_trait":
                traits = [self.path(each["trait"]) for each in of["traits"]]
                return f"(dyn {' + '.join(filter(None, [*traits, of['lifetime']]))})"
            case "function_pointer":
                inputs = ", ".join(self.type(input) for _, input in of["sig"]["inputs"])
                return f"fn({inputs}){self.output(of['sig'])}"
        raise ValueError(f"a kind of type that this script cannot spell: {type}")

    def output(self, signature: Node) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def bounds(self, bounds: list[Node]) -> str:
        def spelt(bound: Node) -> str:
            if trait := bound.get("trait_bound"):
                return "?" * (trait["modifier"] == "maybe") + self.path(trait["trait"])
            return bound.get("outlives") or "use<>"

        return " + ".join(map(spelt, bounds))

    def parameters(self, item: Node) -> list[str]:
        """An item's generic parameters, with what its `where` clause asks of them."""
        listed = []
        for parameter in item["generics"]["params"]:
            [(kind, about)] = parameter["kind"].items()
            name, bounds = parameter["name"], list(about.get("bounds", []))
            for predicate in item["generics"]["where_predicates"]:
                if predicate["bound_predicate"]["type"] == {"generic": name}:
                    bounds += predicate["bound_predicate"]["bounds"]
            if kind == "const":
                listed.append(f"const {name}: {self.type(about['type'])}")
            elif not about.get("is_synthetic"):
                listed.append(f"{name}: {self.bounds(bounds)}" if bounds else name)
        return listed


def angled(words: list[str]) -> str:
    return f"<{', '.join(words)}>" if words else ""


def check(generics: list[str], rest: str, qualifier: str = "") -> str:
    """A function that compiles only while a promise holds."""
    lifetimes_first = sorted(generics, key=lambda generic: not generic.startswith("'"))
    return f"const _: () = {{ {qualifier}fn f{angled(lifetimes_first)}{rest} }};"


def call(crate: Crate, function: Node, path: str, outer: list[str]) -> str:
    """Calls a function with its released parameters, and returns its released result."""
    generics = outer + crate.parameters(function)
    types = [crate.type(type) for _, type in function["sig"]["inputs"]]
    output = crate.output(function["sig"])
    if types and function["sig"]["inputs"][0][0] == "self" and re.match(r"&(?!')", types[0]):
        # Outside its `impl`, a method no longer lends the lifetime of `self` to its result.
        generics.append("'this")
        types[0] = "&'this " + types[0][1:]
        output = re.sub(r"&(?!')", "&'this ", output).replace("'_", "'this")
    names = [f"p{index}" for index in range(len(types))]
    inputs = ", ".join(f"{name}: {type}" for name, type in zip(names, types, strict=True))
    body = f"({inputs}){output} {{ {path}({', '.join(names)}) }}"
    return check(generics, body, "const " * function["header"]["is_const"])


def members(crate: Crate, ids: list[int], owner: str, generics: list[str]) -> Iterator[str]:
    for item in map(crate.item, ids):
        path = f"<{owner}>::{item['name']}"
        if item["is"] == "function":
            yield call(crate, item, path, generics)
        elif item["is"] == "assoc_const":
            yield check(generics, f"() -> {crate.type(item['type'])} {{ {path} }}")


def implementations(crate: Crate, ids: list[int], seen: set[int]) -> Iterator[str]:
    traits = defaultdict(list)
    for impl in map(crate.item, ids):
        if impl["id"] in seen or impl["blanket_impl"] or impl["is_negative"]:
            continue
        seen.add(impl["id"])
        try:
            crate.self_type = owner = crate.type(impl["for"]).replace("'_", "'any")
            generics = crate.parameters(impl) + ["'any"] * ("'any" in owner)
            if impl["trait"] is None:
                yield from members(crate, impl["items"], owner, generics)
            elif crate.definition(impl["trait"]["id"])[-1] not in UNASKED_TRAITS:
                types = [
                    item for item in map(crate.item, impl["items"]) if item["is"] == "assoc_type"
                ]
                bindings = [f"{item['name']} = {crate.type(item['type'])}" for item in types]
                bound = re.sub(r"&(?!')", "&'static ", crate.path(impl["trait"], *bindings))
                traits[owner, tuple(generics)].append(bound)
        except Unnameable:
            continue
    for (owner, parameters), bounds in traits.items():
        yield check(list(parameters), f"(it: {owner}) -> impl {' + '.join(bounds)} {{ it }}")


def pattern(crate: Crate, item: Node, path: str) -> tuple[str, str]:
    """A pattern that takes a struct or variant apart, and statements that state each field's type."""
    [(kind, shape)] = item["kind"].items() if isinstance(item["kind"], dict) else [("unit", [])]
    ids = shape["fields"] if kind in ("plain", "struct") else shape
    is_open = "non_exhaustive" in item["attrs"] or None in ids
    is_open |= isinstance(shape, dict) and shape["has_stripped_fields"]
    names, statements = [], []
    for field in (crate.doc["index"][str(id)] for id in ids if id is not None):
        names.append(f"{field['name']}: f_{field['name']}")
        type = crate.type(field["inner"]["struct_field"])
        statements.append(f"let _: *const {type} = f_{field['name']}; ")
    return f"{path} {{ {', '.join(names + ['..'] * is_open)} }}", "".join(statements)


def data(crate: Crate, item: Node, path: str) -> str:
    """Matches on a struct or an enum, with a wildcard only where the release demands one."""
    names = [parameter["name"] for parameter in item["generics"]["params"]]
    crate.self_type = path + angled(names)
    if item["is"] == "struct":
        arms = [pattern(crate, item, path)]
    else:
        variants = map(crate.item, item["variants"])
        arms = [pattern(crate, variant, f"{path}::{variant['name']}") for variant in variants]
        if "non_exhaustive" in item["attrs"] or item["has_stripped_variants"]:
            arms.append(("_", ""))
    body = " ".join(f"{taken} => {{ {statements}}}" for taken, statements in arms)
    return check(crate.parameters(item), f"(it: &{crate.self_type}) {{ match it {{ {body} }} }}")


def trait(crate: Crate, item: Node, path: str) -> Iterator[str]:
    """Calls each method, and implements the trait with its required items and with all of them."""
    crate.self_type = "Any"
    yield from members(crate, item["items"], f"Any as {path}", [f"Any: {path}"])
    if item["is_dyn_compatible"]:
        yield check([], f"(_: &dyn {path}) {{}}")
    crate.self_type = "Self"
    if item["bounds"]:
        yield check([f"Any: {path}"], f"(it: Any) -> impl {crate.bounds(item['bounds'])} {{ it }}")
    required, provided = [], []
    for member in map(crate.item, item["items"]):
        if member["is"] == "assoc_const":
            required.append(f"const {member['name']}: {crate.type(member['type'])} = panic!();")
            continue
        inputs = ", ".join(f"{name}: {crate.type(type)}" for name, type in member["sig"]["inputs"])
        head = f"fn {member['name']}{angled(crate.parameters(member))}"
        method = f"{head}({inputs}){crate.output(member['sig'])} {{ panic!() }}"
        (provided if member["has_body"] else required).append(method)
    for body in dict.fromkeys([" ".join(required), " ".join(required + provided)]):
        yield f"const _: () = {{ #[derive(Clone, Copy)] struct Own; impl {path} for Own {{ {body} }} }};"


def promises(crate: Crate, path: str, id: int, seen: set[int]) -> Iterator[str]:
    yield f"use {path} as _;"
    entry = crate.doc["paths"][str(id)]
    if entry["kind"] == "module":
        return
    if PUBLIC[crate.definition(id)] != path:
        if entry["kind"] in ("struct", "enum"):
            yield check([], f"(it: {crate.name(id)}) -> {path} {{ it }}")
        return
    item = crate.item(id)
    match item["is"]:
        case "struct" | "enum":
            yield data(crate, item, path)
            yield from implementations(crate, item["impls"], seen)
        case "trait":
            yield from trait(crate, item, path)
            yield from implementations(crate, item["implementations"], seen)
        case "function":
            yield call(crate, item, path, [])
        case "constant":
            yield f"const _: {crate.type(item['type'])} = {path};"
        case "type_alias":
            yield check([], f"(it: {crate.type(item['type'])}) -> {path} {{ it }}")


def main(folder: Path) -> None:
    crates = {file.stem: Crate(file) for file in sorted(folder.glob("*.json"))}
    listings = {name: list(crate.members(crate.root, name)) for name, crate in crates.items()}
    for name, listing in listings.items():
        for path, id in sorted(listing, key=lambda member: len(member[0])):
            if (definition := crates[name].definition(id))[0] == name:
                PUBLIC.setdefault(definition, path)

    print("//! Every public item of the release, with its type. Each line is one promise.")
    for name, listing in listings.items():
        crate, seen = crates[name], set[int]()
        print(f"\n// {name}")
        for path, id in sorted(listing):
            try:
                for line in promises(crate, path, id, seen):
                    print(line)
            except Unnameable:
                print(f"{path} is sealed or names a hidden item", file=sys.stderr)
            match crate.definition(id):
                case (whole,):
                    inside = [own.removeprefix(f"{whole}::") for own, _ in listings[whole]]
                    print(f"use {path}::{{{', '.join(f'{own} as _' for own in inside)}}};")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
