//! Sets of points, kept as decision diagrams whose edges are intervals.
//!
//! A point gives each variable a whole number. Equal sets are the same node, so a set is empty
//! exactly when it is [`Set::NONE`]. All work is counted. Once the count is spent, every operation
//! gives nonsense at once, and whoever draws a conclusion must ask [`Diagram::is_spent`] first.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// Bounds the memory, at 32 bytes for an edge.
const MAX_EDGES: usize = 5_000_000;
/// What one remembered result costs, in steps.
const STEPS_TO_REMEMBER: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Set(usize);

impl Set {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(1);
}

/// Variables are asked about in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Variable {
    pub(crate) order: (u8, usize),
    pub(crate) lowest: i128,
    pub(crate) highest: i128,
    /// The value that a sample takes where it may.
    pub(crate) usual: i128,
    /// Whether each of an action's targets and commands has a value of its own.
    pub(crate) per_target: bool,
}

/// Each edge runs from its value up to the next edge's.
#[derive(PartialEq, Eq, Hash)]
struct Node {
    variable: Variable,
    edges: Vec<(i128, Set)>,
}

impl Node {
    fn intervals(&self) -> impl Iterator<Item = (i128, i128, Set)> {
        let ends = self.edges.iter().skip(1).map(|edge| edge.0 - 1).chain([self.variable.highest]);
        self.edges.iter().zip(ends).map(|(&(first, set), last)| (first, last, set))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Point(BTreeMap<Variable, i128>);

impl Point {
    pub(crate) fn get(&self, variable: Variable) -> i128 {
        self.0.get(&variable).copied().unwrap_or(variable.usual)
    }

    /// The variables that had to be chosen, with their values.
    pub(crate) fn chosen(&self) -> impl Iterator<Item = (Variable, i128)> {
        self.0.iter().map(|(variable, value)| (*variable, *value))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    And,
    Or,
    Without,
}

#[derive(Default)]
pub(crate) struct Diagram {
    nodes: RefCell<Vec<Rc<Node>>>,
    known: RefCell<HashMap<Rc<Node>, Set>>,
    results: RefCell<HashMap<(Operation, Set, Set), Set>>,
    edges: Cell<usize>,
    steps_left: Cell<usize>,
}

impl Diagram {
    /// Allows so many steps from now on.
    pub(crate) fn allow(&self, steps: usize) {
        self.steps_left.set(steps);
        self.results.borrow_mut().clear();
    }

    pub(crate) fn charge(&self, steps: usize) {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.steps_left.get() == 0 || self.edges.get() > MAX_EDGES
    }

    /// The points whose value lies in one of these intervals, which are sorted and include both ends.
    pub(crate) fn within(
        &self,
        variable: Variable,
        intervals: impl IntoIterator<Item = (i128, i128)>,
    ) -> Set {
        let mut edges = BTreeMap::from([(variable.lowest, Set::NONE)]);
        for (first, last) in intervals {
            let (first, last) = (first.max(variable.lowest), last.min(variable.highest));
            if first <= last {
                edges.insert(first, Set::ALL);
                edges.extend((last < variable.highest).then(|| (last + 1, Set::NONE)));
            }
        }
        self.make(variable, edges.into_iter().collect())
    }

    pub(crate) fn range(&self, variable: Variable, first: i128, last: i128) -> Set {
        self.within(variable, [(first, last)])
    }

    pub(crate) fn is(&self, variable: Variable, value: i128) -> Set {
        self.range(variable, value, value)
    }

    pub(crate) fn and(&self, one: Set, other: Set) -> Set {
        self.apply(Operation::And, one.min(other), one.max(other))
    }

    pub(crate) fn or(&self, one: Set, other: Set) -> Set {
        self.apply(Operation::Or, one.min(other), one.max(other))
    }

    pub(crate) fn without(&self, one: Set, other: Set) -> Set {
        self.apply(Operation::Without, one, other)
    }

    pub(crate) fn not(&self, set: Set) -> Set {
        self.without(Set::ALL, set)
    }

    pub(crate) fn meets(&self, one: Set, other: Set) -> bool {
        self.and(one, other) != Set::NONE
    }

    pub(crate) fn is_within(&self, inner: Set, outer: Set) -> bool {
        self.without(inner, outer) == Set::NONE
    }

    pub(crate) fn all(&self, sets: impl IntoIterator<Item = Set>) -> Set {
        self.in_halves(&Vec::from_iter(sets), Self::and).unwrap_or(Set::ALL)
    }

    pub(crate) fn any(&self, sets: impl IntoIterator<Item = Set>) -> Set {
        self.in_halves(&Vec::from_iter(sets), Self::or).unwrap_or(Set::NONE)
    }

    /// The points that some change of target or command would bring into the set.
    pub(crate) fn for_some_target(&self, set: Set) -> Set {
        self.forget_targets(set, &mut HashMap::new())
    }

    pub(crate) fn contains(&self, mut set: Set, point: &Point) -> bool {
        while let Some(node) = self.node(set) {
            self.charge(1);
            let value = point.get(node.variable);
            let after = node.edges.partition_point(|edge| edge.0 <= value);
            set = node.edges.get(after.saturating_sub(1)).map_or(Set::NONE, |edge| edge.1);
        }
        set == Set::ALL
    }

    /// A point of the set, with each variable in turn as near to its usual value as can be.
    pub(crate) fn sample(&self, mut set: Set) -> Option<Point> {
        let mut point = Point::default();
        while let Some(node) = self.node(set) {
            self.charge(node.edges.len());
            let usual = node.variable.usual;
            let open = node.intervals().filter(|interval| interval.2 != Set::NONE);
            let (value, next) = open
                .map(|(first, last, next)| (usual.clamp(first, last), next))
                .min_by_key(|(value, _)| (*value < usual, value.abs_diff(usual)))?;
            point.0.insert(node.variable, value);
            set = next;
        }
        (set == Set::ALL).then_some(point)
    }

    /// The last value of each interval of a variable that the set tells apart and has points in.
    pub(crate) fn ends(&self, set: Set, variable: Variable) -> BTreeSet<i128> {
        self.intervals_of(set, variable).into_iter().map(|interval| interval.1).collect()
    }

    /// The lowest and the highest value that a variable has in the set.
    pub(crate) fn extent(&self, set: Set, variable: Variable) -> Option<(i128, i128)> {
        let intervals = self.intervals_of(set, variable).into_iter();
        intervals.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
    }

    /// The lowest value from which every value up to the highest is that of some point in the set.
    pub(crate) fn start_of_top(&self, set: Set, variable: Variable) -> Option<i128> {
        let mut intervals = self.intervals_of(set, variable);
        intervals.sort_unstable_by_key(|interval| std::cmp::Reverse(interval.1));
        let join = |start: i128, (first, last): &(i128, i128)| {
            if last + 1 >= start { start.min(*first) } else { start }
        };
        Some(intervals.iter().fold(intervals.first()?.0, join))
    }

    fn intervals_of(&self, set: Set, variable: Variable) -> Vec<(i128, i128)> {
        let (mut found, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![set]);
        while let Some(set) = waiting.pop() {
            if set == Set::NONE || !seen.insert(set) {
                continue;
            }
            let node = self.node(set).filter(|node| node.variable <= variable);
            self.charge(node.as_ref().map_or(0, |node| node.edges.len()));
            match node {
                None => found.push((variable.lowest, variable.highest)),
                Some(node) if node.variable == variable => {
                    let open = node.intervals().filter(|interval| interval.2 != Set::NONE);
                    found.extend(open.map(|(first, last, _)| (first, last)));
                }
                Some(node) => waiting.extend(node.edges.iter().map(|edge| edge.1)),
            }
        }
        found
    }

    fn in_halves(&self, sets: &[Set], join: fn(&Self, Set, Set) -> Set) -> Option<Set> {
        if sets.len() < 2 {
            return sets.first().copied();
        }
        let (left, right) = sets.split_at(sets.len() / 2);
        Some(join(self, self.in_halves(left, join)?, self.in_halves(right, join)?))
    }

    fn forget_targets(&self, set: Set, done: &mut HashMap<Set, Set>) -> Set {
        let Some(node) = self.node(set).filter(|_| !self.is_spent()) else { return set };
        if let Some(result) = done.get(&set) {
            return *result;
        }
        let edges =
            node.edges.iter().map(|&(first, next)| (first, self.forget_targets(next, done)));
        let result = match node.variable.per_target {
            true => self.any(edges.map(|edge| edge.1)),
            false => self.make(node.variable, edges.collect()),
        };
        done.insert(set, result);
        result
    }

    fn apply(&self, operation: Operation, one: Set, other: Set) -> Set {
        match (operation, one, other) {
            (Operation::And | Operation::Without, Set::NONE, _) => return Set::NONE,
            (Operation::Without, _, Set::ALL) => return Set::NONE,
            (Operation::Or, Set::ALL, _) => return Set::ALL,
            (Operation::And, Set::ALL, set) | (Operation::Or, Set::NONE, set) => return set,
            (Operation::Without, set, Set::NONE) => return set,
            (Operation::Without, ..) if one == other => return Set::NONE,
            _ if one == other || self.is_spent() => return one,
            _ => {}
        }
        if let Some(result) = self.results.borrow().get(&(operation, one, other)) {
            return *result;
        }
        let nodes = [self.node(one), self.node(other)];
        let Some(variable) = nodes.iter().flatten().map(|node| node.variable).min() else {
            return Set::NONE;
        };
        let whole = [[(variable.lowest, one)], [(variable.lowest, other)]];
        let [mut left, mut right] = whole.each_ref().map(|edges| edges.as_slice());
        for (node, edges) in nodes.iter().zip([&mut left, &mut right]) {
            if let Some(node) = node.as_ref().filter(|node| node.variable == variable) {
                *edges = &node.edges;
            }
        }
        let mut edges = Vec::new();
        while let ([(first, a), left_rest @ ..], [(second, b), right_rest @ ..]) = (left, right) {
            let next = match operation {
                Operation::And => self.and(*a, *b),
                Operation::Or => self.or(*a, *b),
                Operation::Without => self.without(*a, *b),
            };
            edges.push((*first.max(second), next));
            let start = |rest: &[(i128, Set)]| rest.first().map_or(i128::MAX, |edge| edge.0);
            let (left_next, right_next) = (start(left_rest), start(right_rest));
            left = if left_next <= right_next { left_rest } else { left };
            right = if right_next <= left_next { right_rest } else { right };
        }
        let result = self.make(variable, edges);
        self.charge(STEPS_TO_REMEMBER);
        self.results.borrow_mut().insert((operation, one, other), result);
        result
    }

    fn make(&self, variable: Variable, mut edges: Vec<(i128, Set)>) -> Set {
        self.charge(edges.len());
        edges.dedup_by_key(|edge| edge.1);
        if let [(_, only)] = edges.as_slice() {
            return *only;
        }
        edges.shrink_to_fit();
        let node = Rc::new(Node { variable, edges });
        *self.known.borrow_mut().entry(node).or_insert_with_key(|node| {
            let mut nodes = self.nodes.borrow_mut();
            self.edges.set(self.edges.get() + node.edges.len() + STEPS_TO_REMEMBER);
            nodes.push(node.clone());
            Set(nodes.len() + 1)
        })
    }

    fn node(&self, set: Set) -> Option<Rc<Node>> {
        self.nodes.borrow().get(set.0.checked_sub(2)?).cloned()
    }
}
