//! The interpreter, and its limits. All of these are part of a decision, so none may ever change.

use outlay_guest::wire::{self, Wire};
use std::fmt;
use std::sync::Arc;
use wasmi::{
    CompilationMode, Config, CustomFuelCosts, EnforcedLimits, Engine, Instance, Memory, Module,
    Store, StoreLimits, StoreLimitsBuilder, TrapCode, TypedFunc,
};

/// For one call. An instruction costs about one.
const FUEL: u64 = 10_000_000;
/// A call gets this much more for each byte of its input, which it has to read.
const FUEL_PER_BYTE: u64 = 200;
const BYTES_COPIED_PER_FUEL: u32 = 64;
const MAX_MEMORY_BYTES: usize = 32 << 20;
const MAX_TABLE_ELEMENTS: usize = 10_000;
const MAX_CALL_DEPTH: usize = 1000;
const MAX_STACK_BYTES: usize = 1 << 20;
const MAX_ANSWER_BYTES: usize = 256 << 10;
const PAGE_BYTES: usize = 64 << 10;

/// A compiled module, and the memory with which each of its instances starts.
#[derive(Clone)]
pub(crate) struct Program {
    module: Module,
    memory: Option<Arc<[u8]>>,
}

/// One instance.
pub(crate) struct Machine {
    store: Store<StoreLimits>,
    memory: Memory,
    buffer: TypedFunc<u32, u32>,
    call: TypedFunc<u32, u64>,
}

/// Why a call has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Trap,
    Fuel,
    Memory,
    Stack,
    Nonsense,
    Interface,
}

impl Program {
    pub(crate) fn compile(bytes: &[u8]) -> Result<Self, String> {
        let mut config = Config::default();
        config.compilation_mode(CompilationMode::LazyTranslation).consume_fuel(true).floats(false);
        // A function is translated at its first call, which must cost that decision no more fuel.
        config.fuel_cost(CustomFuelCosts {
            bytes_copied_per_fuel: BYTES_COPIED_PER_FUEL,
            fuel_per_bytes_translated: 0,
            fuel_per_bytes_validated: 0,
        });
        config.set_max_recursion_depth(MAX_CALL_DEPTH).set_max_stack_height(MAX_STACK_BYTES);
        config.ignore_custom_sections(true).enforced_limits(EnforcedLimits::strict());
        let module = Module::new(&Engine::new(&config), bytes).map_err(|error| {
            format!("it is not a WebAssembly module that an engine may be: {error}")
        })?;
        if let Some(import) = module.imports().next() {
            let (from, name) = (import.module(), import.name());
            return Err(format!(
                "an engine imports nothing, and this imports {name:?} from {from:?}: build it for wasm32-unknown-unknown"
            ));
        }
        let newer = |name: &&str| name.starts_with("outlay_v") && !name.starts_with("outlay_v1_");
        if let Some(name) = module
            .exports()
            .map(|export| export.name())
            .find(newer)
            .filter(|_| module.get_export("outlay_v1_call").is_none())
        {
            return Err(format!(
                "it exports {name}, and this outlay has version 1 of the interface: upgrade outlay"
            ));
        }
        Ok(Self { module, memory: None })
    }

    pub(crate) fn start(&self) -> Result<Machine, Failure> {
        let limits = (StoreLimitsBuilder::new().memory_size(MAX_MEMORY_BYTES).memories(1))
            .table_elements(MAX_TABLE_ELEMENTS)
            .tables(1)
            .trap_on_grow_failure(true);
        let mut store = Store::new(self.module.engine(), limits.build());
        store.limiter(|limits| limits);
        store.set_fuel(FUEL)?;
        let instance = Instance::new(&mut store, &self.module, &[])?;
        let memory = instance.get_memory(&store, "memory").ok_or(Failure::Interface)?;
        if let Some(bytes) = &self.memory {
            let lacking = (bytes.len() / PAGE_BYTES) as u64 - memory.size(&store);
            memory.grow(&mut store, lacking).map_err(|_| Failure::Memory)?;
            memory.write(&mut store, 0, bytes).map_err(|_| Failure::Memory)?;
        }
        Ok(Machine {
            buffer: instance
                .get_typed_func(&store, "outlay_v1_buffer")
                .map_err(|_| Failure::Interface)?,
            call: instance
                .get_typed_func(&store, "outlay_v1_call")
                .map_err(|_| Failure::Interface)?,
            memory,
            store,
        })
    }

    /// The same program, whose instances start with the memory that `machine` has now.
    pub(crate) fn starting_as(&self, machine: &Machine) -> Self {
        Self {
            module: self.module.clone(),
            memory: Some(machine.memory.data(&machine.store).into()),
        }
    }
}

impl Machine {
    pub(crate) fn call<T: Wire>(&mut self, call: u32, input: &[u8]) -> Result<T, Failure> {
        let length = u32::try_from(input.len()).map_err(|_| Failure::Memory)?;
        self.store.set_fuel(FUEL + FUEL_PER_BYTE * u64::from(length))?;
        let place = self.buffer.call(&mut self.store, length)?;
        self.memory.write(&mut self.store, place as usize, input).map_err(|_| Failure::Nonsense)?;
        let answer = self.call.call(&mut self.store, call)?;
        let (place, length) = ((answer >> 32) as usize, answer as u32 as usize);
        let bytes = self.memory.data(&self.store).get(place..).and_then(|rest| rest.get(..length));
        bytes.filter(|_| length <= MAX_ANSWER_BYTES).and_then(wire::read).ok_or(Failure::Nonsense)
    }
}

impl From<wasmi::Error> for Failure {
    fn from(error: wasmi::Error) -> Self {
        match error.as_trap_code() {
            Some(TrapCode::OutOfFuel) => Self::Fuel,
            Some(TrapCode::StackOverflow) => Self::Stack,
            // What is no trap is an instance that the limits did not let start.
            Some(TrapCode::GrowthOperationLimited) | None => Self::Memory,
            Some(_) => Self::Trap,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trap => "trapped, as a panic does",
            Self::Fuel => "ran out of fuel",
            Self::Memory => "asked for more memory than an engine may have",
            Self::Stack => "nested its calls too deep",
            Self::Nonsense => "gave an answer that makes no sense",
            Self::Interface => "does not export `memory`, `outlay_v1_buffer` and `outlay_v1_call`: use `outlay_guest::export!`",
        })
    }
}
