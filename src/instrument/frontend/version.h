// All that differs between the supported versions of Clang.
#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Basic/CodeGenOptions.h"
#include "llvm/Config/llvm-config.h"

namespace typeart::version {
using namespace clang;

inline QualType typeOf(const ASTContext& context, const RecordDecl* record) {
#if LLVM_VERSION_MAJOR >= 22
  return context.getCanonicalTagType(record);
#else
  return context.getRecordType(record);
#endif
}

// With those of a pack, which came with Clang 21.
inline auto bindings(const DecompositionDecl* decomposition) {
#if LLVM_VERSION_MAJOR >= 21
  return decomposition->flat_bindings();
#else
  return decomposition->bindings();
#endif
}

inline void omitLinkageNamesOfStructors([[maybe_unused]] CodeGenOptions& options) {
#if LLVM_VERSION_MAJOR >= 22
  options.DebugStructorDeclLinkageNames = false;
#endif
}

} // namespace typeart::version
