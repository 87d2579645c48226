// All that differs between the supported versions of LLVM. This is compiled once for each, and the Rust code once for
// all, so what Rust sees through the shim is always as LLVM 22 has it.
#pragma once

#include "llvm-c/Core.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/TargetParser/Triple.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace version {
using namespace llvm;

inline Attribute capturesNothing(LLVMContext& context) {
#if LLVM_VERSION_MAJOR >= 21
  return Attribute::getWithCaptureInfo(context, CaptureInfo::none());
#else
  return Attribute::get(context, Attribute::NoCapture);
#endif
}

// LLVM 23 has an opcode for each kind of branch.
inline unsigned opcode(LLVMValueRef instruction) {
  const LLVMOpcode own = LLVMGetInstructionOpcode(instruction);
#if LLVM_VERSION_MAJOR >= 23
  constexpr unsigned branch = 2;
  if (own == LLVMUncondBr || own == LLVMCondBr)
    return branch;
#endif
  return own;
}

// A kind that LLVM 22 lacks counts as a token, which is as opaque.
inline LLVMTypeKind typeKind(LLVMTypeRef type) {
  const LLVMTypeKind own = LLVMGetTypeKind(type);
#if LLVM_VERSION_MAJOR >= 23
  return own == LLVMByteTypeKind ? LLVMTokenTypeKind : own;
#elif LLVM_VERSION_MAJOR < 20
  return own == LLVMX86_MMXTypeKind ? LLVMTokenTypeKind : own;
#else
  return own;
#endif
}

// Before LLVM 22, `!nvvm.annotations` has some or all of what a CUDA kernel's own attributes now say. This visits
// each as (function, key, value).
inline void forEachAnnotation(Module& module, function_ref<void(Function&, StringRef, Metadata*)> visit) {
  const NamedMDNode* all = module.getNamedMetadata("nvvm.annotations");
  if (LLVM_VERSION_MAJOR >= 22 || !all)
    return;
  for (const MDNode* node : all->operands())
    if (auto* function = mdconst::dyn_extract_or_null<Function>(node->getOperand(0)))
      for (unsigned index = 1; index + 1 < node->getNumOperands(); index += 2)
        if (const auto* key = dyn_cast_or_null<MDString>(node->getOperand(index)))
          visit(*function, key->getString(), node->getOperand(index + 1));
}

// Copies the annotations to where LLVM 22 has them. The older back ends take that convention for a kernel too, and
// overlook the attributes.
inline void readAnnotations(Module& module) {
  forEachAnnotation(module, [](Function& function, StringRef key, Metadata* value) {
    if (key == "kernel") {
      function.setCallingConv(CallingConv::PTX_Kernel);
    } else if (const auto* positions = dyn_cast<MDNode>(value); positions && key == "grid_constant") {
      for (const MDOperand& position : positions->operands())
        function.getArg(mdconst::extract<ConstantInt>(position)->getZExtValue() - 1)
            ->addAttr(Attribute::get(function.getContext(), "nvvm.grid_constant"));
    } else if (const auto* number = mdconst::dyn_extract<ConstantInt>(value)) {
      function.addFnAttr(("nvvm." + (key == "maxntidx" ? "maxntid" : key)).str(),
                         std::to_string(number->getZExtValue()));
    }
  });
}

// The other way, for the limits of a function that has no annotations, such as a kernel's twin.
inline void writeAnnotations(Module& module) {
  if (LLVM_VERSION_MAJOR >= 21)
    return;
  SmallPtrSet<const Function*, 8> annotated;
  forEachAnnotation(module, [&](Function& function, StringRef, Metadata*) { annotated.insert(&function); });
  LLVMContext& context = module.getContext();
  for (Function& function : module) {
    if (function.getCallingConv() != CallingConv::PTX_Kernel || annotated.contains(&function))
      continue;
    for (const StringRef key : {"maxntid", "minctasm", "maxnreg", "maxclusterrank"})
      if (const uint64_t limit = function.getFnAttributeAsParsedInteger(("nvvm." + key).str()))
        module.getOrInsertNamedMetadata("nvvm.annotations")
            ->addOperand(MDNode::get(
                context, {ValueAsMetadata::get(&function), MDString::get(context, key == "maxntid" ? "maxntidx" : key),
                          ValueAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), limit))}));
  }
}

// SPIR-V wants each block after its dominator. LLVM 23 sorts the blocks and only then runs CodeGenPrepare, which
// undoes that in the loops of the device runtime.
inline void keepBlocksInOrder(const Module& module) {
  const auto isOurs = [](const Function& function) { return function.getName().starts_with("__typeart_"); };
  if (LLVM_VERSION_MAJOR >= 23 && Triple(module.getTargetTriple()).isSPIRV() && any_of(module, isOurs))
    if (cl::Option* option = cl::getRegisteredOptions().lookup("disable-cgp"))
      option->addOccurrence(0, option->ArgStr, "true");
}

} // namespace version
