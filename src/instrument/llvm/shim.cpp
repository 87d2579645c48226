// What LLVM's C interface lacks. shim.rs declares these functions.
#include "device_runtimes.h"
#include "version.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ModRef.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

extern "C" {
void typeart_pipeline_starts(Module* module);
void typeart_optimiser_ends(Module* module);
}

namespace {

template <void (*Run)(Module*)> struct TypeartPass : PassInfoMixin<TypeartPass<Run>> {
  PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    version::readAnnotations(module);
    Run(&module);
    version::writeAnnotations(module);
    version::keepBlocksInOrder(module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct Text {
  const char* start = nullptr;
  size_t length = 0;
  Text() = default;
  Text(StringRef text) : start(text.data()), length(text.size()) {}
};

// The fields of any debug node. Those that its class lacks stay zero.
struct NodeFacts {
  Text name, identifier, file, directory;
  const Metadata *base, *scope, *elements, *templateParameters;
  uint64_t sizeBits, offsetBits, count;
  int64_t lowerBound;
  uint32_t tag, flags, encoding, line, column, argument, alignBits;
};

void describeType(const DIType* type, NodeFacts& facts) {
  facts.sizeBits = type->getSizeInBits();
  facts.offsetBits = type->getOffsetInBits();
  facts.alignBits = type->getAlignInBits();
  facts.flags = type->getFlags();
  facts.line = type->getLine();
  if (const auto* basic = dyn_cast<DIBasicType>(type)) {
    facts.encoding = basic->getEncoding();
  } else if (const auto* string = dyn_cast<DIStringType>(type)) {
    facts.encoding = string->getEncoding();
  } else if (const auto* derived = dyn_cast<DIDerivedType>(type)) {
    facts.base = derived->getRawBaseType();
  } else if (const auto* signature = dyn_cast<DISubroutineType>(type)) {
    facts.elements = signature->getRawTypeArray();
  } else if (const auto* composite = dyn_cast<DICompositeType>(type)) {
    facts.identifier = composite->getIdentifier();
    facts.base = composite->getRawBaseType();
    facts.elements = composite->getRawElements();
    facts.templateParameters = composite->getRawTemplateParams();
  }
}

// Of a template: a number, the name of another template, or a pack.
void describeArgument(Metadata* value, NodeFacts& facts) {
  if (const auto* number = mdconst::dyn_extract_or_null<ConstantInt>(value)) {
    facts.count = number->getValue().getLimitedValue();
    facts.sizeBits = number->getBitWidth();
  } else if (const auto* name = dyn_cast_or_null<MDString>(value)) {
    facts.name = name->getString();
  }
  facts.elements = dyn_cast_or_null<MDTuple>(value);
}

void describeFile(const DIFile* file, NodeFacts& facts) {
  if (file) {
    facts.file = file->getFilename();
    facts.directory = file->getDirectory();
  }
}

// How many operations an expression has, apart from naming a device's address space.
unsigned operations(const DIExpression* expression) {
  unsigned space = 0;
  const DIExpression* rest = DIExpression::extractAddressClass(expression, space);
  return rest ? rest->getNumElements() : 0;
}

void registerPasses(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(TypeartPass<typeart_pipeline_starts>()); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(TypeartPass<typeart_optimiser_ends>()); });
}

// Takes each of the items out of its module, and hands it to `insert`.
template <class Range, class Insert> void moveAll(Range&& items, Insert insert) {
  for (auto& item : make_early_inc_range(items)) {
    item.removeFromParent();
    insert(&item);
  }
}

} // namespace

extern "C" {

PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "typeart", TYPEART_VERSION, registerPasses};
}

unsigned typeart_opcode(LLVMValueRef instruction) { return version::opcode(instruction); }

LLVMTypeKind typeart_type_kind(LLVMTypeRef type) { return version::typeKind(type); }

Function* typeart_named_function(const Module* module, const char* name, size_t length) {
  return module->getFunction({name, length});
}

GlobalVariable* typeart_named_global(Module* module, const char* name, size_t length) {
  return module->getNamedGlobal({name, length});
}

void typeart_node_facts(const Metadata* node, NodeFacts* result) {
  NodeFacts& facts = *result = {};
  if (const auto* tagged = dyn_cast<DINode>(node))
    facts.tag = tagged->getTag();
  if (const auto* scope = dyn_cast<DIScope>(node)) {
    facts.name = scope->getName();
    facts.scope = scope->getScope();
    describeFile(scope->getFile(), facts);
  }
  if (const auto* type = dyn_cast<DIType>(node)) {
    describeType(type, facts);
  } else if (const auto* function = dyn_cast<DISubprogram>(node)) {
    facts.base = function->getRawType();
    facts.line = function->getLine();
    facts.templateParameters = function->getRawTemplateParams();
  } else if (const auto* space = dyn_cast<DINamespace>(node)) {
    facts.flags = space->getExportSymbols() ? DINode::FlagExportSymbols : DINode::FlagZero;
  } else if (const auto* variable = dyn_cast<DIVariable>(node)) {
    facts.name = variable->getName();
    facts.base = variable->getRawType();
    facts.scope = variable->getRawScope();
    facts.line = variable->getLine();
    describeFile(variable->getFile(), facts);
    if (const auto* local = dyn_cast<DILocalVariable>(variable))
      facts.argument = local->getArg();
  } else if (const auto* location = dyn_cast<DILocation>(node)) {
    facts.scope = location->getRawScope();
    facts.line = location->getLine();
    facts.column = location->getColumn();
    describeFile(location->getFile(), facts);
  } else if (const auto* range = dyn_cast<DISubrange>(node)) {
    if (const auto* count = dyn_cast_if_present<ConstantInt*>(range->getCount()))
      facts.count = count->getZExtValue();
    const auto* lower = dyn_cast_if_present<ConstantInt*>(range->getLowerBound());
    facts.lowerBound = lower ? lower->getSExtValue() : range->getLowerBound() ? INT64_MIN : 1;
  } else if (const auto* parameter = dyn_cast<DITemplateParameter>(node)) {
    facts.base = parameter->getRawType();
    if (const auto* valued = dyn_cast<DITemplateValueParameter>(node))
      describeArgument(valued->getValue(), facts);
  }
}

// Fills `operands` if it has room, and returns how many there are.
size_t typeart_node_operands(const MDNode* node, const Metadata** operands, size_t room) {
  for (unsigned index = 0; index < node->getNumOperands() && index < room; index++)
    operands[index] = node->getOperand(index);
  return node->getNumOperands();
}

// `indirections` is how often the address is dereferenced to reach the variable.
using VariableVisitor = void (*)(void* state, Value* address, const Metadata* variable, const Metadata* location,
                                 unsigned indirections);

void typeart_local_variables(Function* function, VariableVisitor visit, void* state) {
  for (BasicBlock& block : *function)
    for (Instruction& instruction : block)
      for (DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange())) {
        if (!record.isDbgDeclare() && !record.isDbgAssign())
          continue;
        const DIExpression* path = record.isDbgAssign() ? record.getAddressExpression() : record.getExpression();
        // The store size of a vector with padding makes it a fragment of itself.
        const auto fragment = record.getFragment();
        if (record.getAddress() && (!fragment || fragment->OffsetInBits == 0) &&
            (operations(path) == 0 || path->isDeref()))
          visit(state, record.getAddress(), record.getVariable(), record.getDebugLoc().get(), operations(path));
      }
}

const Metadata* typeart_global_variable(const GlobalVariable* global) {
  SmallVector<DIGlobalVariableExpression*, 1> all;
  global->getDebugInfo(all);
  return all.size() == 1 && operations(all[0]->getExpression()) == 0 ? all[0]->getVariable() : nullptr;
}

// Visits the variables that lie in a global, each with its offset.
void typeart_variables_within(const GlobalVariable* global, void (*visit)(void*, const Metadata*, uint64_t),
                              void* state) {
  SmallVector<DIGlobalVariableExpression*> all;
  global->getDebugInfo(all);
  for (const DIGlobalVariableExpression* each : all)
    if (int64_t offset = 0; each->getExpression()->extractIfOffset(offset) && offset >= 0)
      visit(state, each->getVariable(), offset);
}

const Metadata* typeart_compile_unit(const Module* module) {
  const NamedMDNode* units = module->getNamedMetadata("llvm.dbg.cu");
  return units && units->getNumOperands() != 0 ? units->getOperand(0) : nullptr;
}

// Leaves only source positions, to be emitted as the given DICompileUnit::DebugEmissionKind.
void typeart_keep_positions(Module* module, unsigned kind) {
  stripNonLineTableDebugInfo(*module);
  NamedMDNode* units = module->getNamedMetadata("llvm.dbg.cu");
  if (kind == DICompileUnit::LineTablesOnly || !units || units->getNumOperands() != 1)
    return;
  const auto* old = cast<DICompileUnit>(units->getOperand(0));
  auto* unit = DICompileUnit::getDistinct(
      module->getContext(), old->getSourceLanguage(), old->getFile(), old->getProducer(), old->isOptimized(),
      old->getFlags(), old->getRuntimeVersion(), old->getSplitDebugFilename(),
      static_cast<DICompileUnit::DebugEmissionKind>(kind), {}, {}, {}, {}, {}, old->getDWOId(),
      old->getSplitDebugInlining(), old->getDebugInfoForProfiling(), old->getNameTableKind(),
      old->getRangesBaseAddress(), old->getSysRoot(), old->getSDK());
  units->setOperand(0, unit);
  for (Function& function : *module)
    if (DISubprogram* described = function.getSubprogram(); described && described->getUnit())
      described->replaceUnit(unit);
  // Each entry has the names of gcov's files, and last the unit that they are for.
  if (NamedMDNode* coverage = module->getNamedMetadata("llvm.gcov"))
    for (MDNode* entry : coverage->operands())
      entry->replaceOperandWith(entry->getNumOperands() - 1, unit);
}

void typeart_remove_module_flag(Module* module, const char* name, size_t length) {
  NamedMDNode* flags = module->getModuleFlagsMetadata();
  if (!flags)
    return;
  const SmallVector<MDNode*> all(flags->operands());
  flags->clearOperands();
  for (MDNode* flag : all)
    if (cast<MDString>(flag->getOperand(1))->getString() != StringRef(name, length))
      flags->addOperand(flag);
}

void typeart_remove_from_used(Module* module, bool (*matches)(Value*)) { removeFromUsedLists(*module, matches); }

void typeart_keep(Module* module, GlobalValue** globals, size_t count) {
  appendToUsed(*module, ArrayRef(globals, count));
}

void typeart_run_at_load(Module* module, Function* constructor, Function* destructor, int priority) {
  appendToGlobalCtors(*module, constructor, priority);
  if (destructor)
    appendToGlobalDtors(*module, destructor, priority);
}

// Tells the optimiser that a function only takes notes about its arguments.
void typeart_only_takes_notes(Function* function) {
  function->setMemoryEffects(MemoryEffects::inaccessibleMemOnly() | MemoryEffects::argMemOnly(ModRefInfo::Ref));
  for (Argument& argument : function->args())
    if (argument.getType()->isPointerTy())
      argument.addAttr(version::capturesNothing(function->getContext()));
}

void typeart_exempt_from_sanitizers(GlobalVariable* global) { global->setNoSanitizeMetadata(); }

bool typeart_may_capture(const CallBase* call, unsigned argument) {
  return !call->doesNotCapture(argument) && !call->isByValArgument(argument);
}

bool typeart_may_unwind(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  return call ? !call->doesNotThrow() : !cast<Function>(value)->doesNotThrow();
}

bool typeart_only_reads(const CallBase* call) { return call->onlyReadsMemory(); }

// Where code that needs an instruction's result goes. Null if there is no one such place.
Instruction* typeart_point_after(Instruction* instruction) {
  auto* invoke = dyn_cast<InvokeInst>(instruction);
  if (!invoke) {
    const auto point = instruction->getInsertionPointAfterDef();
    return point ? &**point : nullptr;
  }
  BasicBlock* next = invoke->getNormalDest();
  if (!next->getSinglePredecessor())
    next = SplitEdge(invoke->getParent(), next);
  return &*next->getFirstInsertionPt();
}

// Gathers the static allocas at the start of the function, and returns what follows them.
Instruction* typeart_point_after_allocas(Function* function) {
  BasicBlock& entry = function->getEntryBlock();
  const auto isStatic = [](Instruction& candidate) {
    return isa<AllocaInst>(candidate) && cast<AllocaInst>(candidate).isStaticAlloca();
  };
  const BasicBlock::iterator point = find_if_not(entry, isStatic);
  for (Instruction& instruction : make_early_inc_range(make_range(point, entry.end())))
    if (isStatic(instruction))
      instruction.moveBefore(entry, point);
  return &*point;
}

// Returns the terminator of a new block that runs, rarely, if the condition holds.
Instruction* typeart_branch_unlikely(Value* condition, Instruction* before) {
  return SplitBlockAndInsertIfThen(condition, before, false,
                                   MDBuilder(before->getContext()).createUnlikelyBranchWeights());
}

// For each block in turn: the first block of the innermost loop around it, or null.
void typeart_loop_headers(Function* function, BasicBlock** headers) {
  const LoopInfo loops{DominatorTree(*function)};
  for (const BasicBlock& block : *function)
    *headers++ = loops.getLoopFor(&block) ? loops.getLoopFor(&block)->getHeader() : nullptr;
}

bool typeart_has_effects(const Instruction* instruction) { return instruction->mayHaveSideEffects(); }

// Ahead of the call, returns the result of a copy of it if the condition holds.
void typeart_tail_call_if(Value* condition, CallInst* call) {
  Instruction* end = SplitBlockAndInsertIfThen(condition, call, /*Unreachable=*/true);
  IRBuilder<> builder(end);
  // The optimiser runs again at link time, and would make one call of the two.
  call->setCannotMerge();
  CallInst* copy = builder.Insert(cast<CallInst>(call->clone()));
  // The optimiser would have made a loop of a recursion, even where arguments on the stack rule out a plain jump.
  const Function* function = call->getFunction();
  const auto isInMemory = [](const Argument& argument) { return argument.hasPointeeInMemoryValueAttr(); };
  if (call->getCalledFunction() == function && !function->isVarArg() && none_of(function->args(), isInMemory))
    copy->setTailCallKind(CallInst::TCK_MustTail);
  builder.CreateRet(function->getReturnType()->isVoidTy() ? nullptr : copy);
  end->eraseFromParent();
}

// Makes every exception leave the function through a resume instruction.
void typeart_unwind_through_resume(Function* function, Function* personality) {
  SmallVector<CallInst*> calls;
  for (BasicBlock& block : *function)
    for (Instruction& instruction : block) {
      if (auto* pad = dyn_cast<LandingPadInst>(&instruction))
        pad->setCleanup(true);
      auto* call = dyn_cast<CallInst>(&instruction);
      if (!call || call->doesNotThrow() || call->isInlineAsm() || isa<IntrinsicInst>(call))
        continue;
      // The frame is popped before a call in tail position.
      if (!call->isMustTailCall() && !(call->isTailCall() && isa<ReturnInst>(call->getNextNode())))
        calls.push_back(call);
    }
  if (calls.empty())
    return;
  if (!function->hasPersonalityFn())
    function->setPersonalityFn(personality);
  IRBuilder<> builder(BasicBlock::Create(function->getContext(), "", function));
  Type* exception = StructType::get(builder.getPtrTy(), builder.getInt32Ty());
  LandingPadInst* pad = builder.CreateLandingPad(exception, 0);
  pad->setCleanup(true);
  builder.CreateResume(pad);
  for (CallInst* call : reverse(calls))
    changeToInvokeAndSplitBasicBlock(call, pad->getParent());
}

// Gives each tail call that jumps to a shared return a return of its own, as the back end would.
void typeart_return_after_tail_calls(Function* function) {
  for (BasicBlock& block : make_early_inc_range(*function)) {
    const Instruction* jump = block.getTerminator();
    const auto* call = dyn_cast_or_null<CallInst>(jump->getPrevNode());
    const bool isJump = jump->getNumOperands() == 1 && isa<BasicBlock>(jump->getOperand(0));
    if (!isJump || !call || !call->isTailCall() || isa<IntrinsicInst>(call))
      continue;
    BasicBlock* next = jump->getSuccessor(0);
    if (auto* exit = dyn_cast<ReturnInst>(next->getFirstNonPHIIt()); exit && !next->getSinglePredecessor())
      FoldReturnIntoUncondBranch(exit, next, &block);
  }
}

Function* typeart_copy_with_parameter(Function* function, Type* type) {
  SmallVector<Type*> parameters(function->getFunctionType()->params());
  parameters.push_back(type);
  Function* copy =
      Function::Create(FunctionType::get(function->getReturnType(), parameters, false), GlobalValue::ExternalLinkage,
                       function->getAddressSpace(), "__typeart_copy_" + function->getName(), function->getParent());
  ValueToValueMapTy values;
  for (Argument& argument : function->args())
    values[&argument] = copy->getArg(argument.getArgNo());
  SmallVector<ReturnInst*> returns;
  CloneFunctionInto(copy, function, values, CloneFunctionChangeType::LocalChangesOnly, returns);
  // A function that the source calls pure now writes to its last argument.
  copy->removeFnAttr(Attribute::Memory);
  return copy;
}

void typeart_redirect(CallInst* call, Function* copy, Value* argument) {
  SmallVector<Value*> arguments(call->args());
  arguments.push_back(argument);
  SmallVector<OperandBundleDef> bundles;
  call->getOperandBundlesAsDefs(bundles);
  CallInst* longer = IRBuilder<>(call).CreateCall(copy, arguments, bundles);
  longer->setCallingConv(call->getCallingConv());
  longer->setAttributes(call->getAttributes().removeFnAttribute(call->getContext(), Attribute::Memory));
  call->replaceAllUsesWith(longer);
  call->eraseFromParent();
}

void typeart_move_before(Instruction* moved, Instruction* instruction) {
  moved->moveBefore(*instruction->getParent(), instruction->getIterator());
  moved->setDebugLoc({});
}

// Takes only code, so that the module keeps its own target, flags and language version.
bool typeart_link_device_runtime(Function* model, const char* target) {
  Module* module = model->getParent();
  auto library = expectedToOptional(parseBitcodeFile({deviceRuntime(target), "typeart"}, module->getContext()));
  if (!library)
    return false;
  for (NamedMDNode& list : make_early_inc_range((*library)->named_metadata()))
    list.eraseFromParent();
  for (Function& function : **library)
    for (const char* name : {"target-cpu", "target-features"}) {
      function.removeFnAttr(name);
      if (!function.isDeclaration() && model->hasFnAttribute(name))
        function.addFnAttr(model->getFnAttribute(name));
    }
  (*library)->setTargetTriple(module->getTargetTriple());
  (*library)->setDataLayout(module->getDataLayout());
  return !Linker::linkModules(*module, std::move(*library));
}

// Leaves `other`, a copy of the module as it once was, without its code and variables.
void typeart_replace_contents(Module* module, Module* other) {
  module->dropAllReferences();
  for (GlobalValue* global : to_vector(make_pointer_range(module->global_values())))
    global->eraseFromParent();
  moveAll(other->globals(), [&](GlobalVariable* variable) { module->insertGlobalVariable(variable); });
  moveAll(other->functions(), [&](Function* function) { module->getFunctionList().push_back(function); });
  moveAll(other->aliases(), [&](GlobalAlias* alias) { module->insertAlias(alias); });
  moveAll(other->ifuncs(), [&](GlobalIFunc* function) { module->insertIFunc(function); });
  for (GlobalObject& object : module->global_objects())
    if (const Comdat* group = object.getComdat()) {
      object.setComdat(module->getOrInsertComdat(group->getName()));
      object.getComdat()->setSelectionKind(group->getSelectionKind());
    }
  for (NamedMDNode& list : make_early_inc_range(module->named_metadata()))
    list.eraseFromParent();
  for (NamedMDNode& list : other->named_metadata()) {
    NamedMDNode* copy = module->getOrInsertNamedMetadata(list.getName());
    for (MDNode* node : list.operands())
      copy->addOperand(node);
  }
}

} // extern "C"
