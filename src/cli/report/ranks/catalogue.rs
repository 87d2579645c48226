//! The calls and signatures of all ledgers, each once. The id 0 stands for "unknown".

use std::collections::{BTreeMap, HashMap};
use typeart_layout::finding::{Location, RawCall};
use typeart_layout::ledger::{self, Call, Id, Object, hash, mix};
use typeart_layout::signature::Signature;
use typeart_stacks::{Callers, Module};

pub type CallId = u32;
pub type SignatureId = u32;

#[derive(Default)]
pub struct Catalogue {
    objects: Vec<Object>,
    calls: Vec<Call>,
    signatures: Vec<Signature>,
    object_ids: HashMap<Object, u32>,
    /// By a hash of a call as a ledger has it, and of the same with this catalogue's objects.
    call_ids: HashMap<u64, CallId>,
    signature_ids: HashMap<Signature, SignatureId>,
    modules: HashMap<u32, Module>,
}

fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32
}

fn item<T>(list: &[T], id: u32) -> Option<&T> {
    list.get((id as usize).checked_sub(1)?)
}

impl Catalogue {
    pub fn add_object(&mut self, object: Object) -> u32 {
        *self.object_ids.entry(object).or_insert_with_key(|object| push(&mut self.objects, object.clone()))
    }

    pub fn add_signature(&mut self, signature: Signature) -> Option<SignatureId> {
        let entry = self.signature_ids.entry(Some(signature).filter(Signature::is_sound)?);
        Some(*entry.or_insert_with_key(|signature| push(&mut self.signatures, signature.clone())))
    }

    /// `objects` leads from the ledger's ids to the catalogue's.
    pub fn add_call(&mut self, json: &str, objects: &BTreeMap<Id, u32>) -> Option<CallId> {
        let key = objects.iter().fold(hash(json.as_bytes()), |key, (&id, &object)| {
            mix(key, u64::from(id) << 32 | u64::from(object))
        });
        if let Some(&id) = self.call_ids.get(&key) {
            return Some(id);
        }
        let mut call: Call = serde_json::from_str(json).ok()?;
        for RawCall { at, ways } in &mut call.stack {
            for (object, _) in ways.iter_mut().flatten().chain([at]) {
                *object = objects.get(object).copied().unwrap_or(0);
            }
        }
        let entry = self.call_ids.entry(!hash(&serde_json::to_vec(&call).ok()?));
        let id = *entry.or_insert_with(|| push(&mut self.calls, call));
        self.call_ids.insert(key, id);
        Some(id)
    }

    pub fn signature(&self, id: SignatureId) -> Option<&Signature> {
        item(&self.signatures, id)
    }

    /// As in `8 x MPI_INT`.
    pub fn describe(&self, id: SignatureId, length: u64) -> String {
        match self.signature(id) {
            Some(signature) => signature.describe(length),
            None if length == 0 => "no data".into(),
            None => format!("{length} bytes"),
        }
    }

    pub fn function(&self, id: CallId) -> &str {
        item(&self.calls, id).map_or("a call", |call| &call.function)
    }

    pub fn operation(&self, id: CallId) -> &str {
        ledger::operation(self.function(id))
    }

    /// Reads the program's files, which must still be those that ran.
    pub fn callers(&mut self, id: CallId) -> Callers {
        let Some(call) = item(&self.calls, id) else { return Callers::none(Location::default()) };
        Callers::find(call.site.clone(), &call.stack, true, |(id, address)| match item(&self.objects, id) {
            Some(object) => self.modules.entry(id).or_insert_with(|| Module::open(object, None)).at(address),
            None => Vec::new(),
        })
    }
}
