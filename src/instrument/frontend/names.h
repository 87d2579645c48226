// Watches the length of templates' names. After `using T1 = pair<T0, T0>; using T2 = pair<T1, T1>; ...` it doubles at
// each level, and debug information would spell every name out. Once one is too long, Clang is told to leave the
// arguments out of all further names, and the pass puts them back as far as is of use (see llvm/templates.rs).
#pragma once

#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/CodeGenOptions.h"

namespace typeart {
using namespace clang;

class LongNames : public ASTMutationListener {
public:
  explicit LongNames(CodeGenOptions& options) : options(options) {}

  using ASTMutationListener::AddedCXXTemplateSpecialization;
  void AddedCXXTemplateSpecialization(const ClassTemplateDecl* /*pattern*/,
                                      const ClassTemplateSpecializationDecl* instance) override {
    const size_t count = std::min(1 + partsOf(instance->getTemplateArgs().asArray()), maxParts);
    parts[instance->getCanonicalDecl()] = count;
    if (count == maxParts) {
      options.setDebugSimpleTemplateNames(llvm::codegenoptions::DebugTemplateNamesKind::Simple);
      options.DebugFwdTemplateParams = true;
    }
  }

private:
  // How many types and values a name may have in it.
  static constexpr size_t maxParts = 4096;

  size_t partsOf(ArrayRef<TemplateArgument> arguments) const {
    size_t sum = 0;
    for (const TemplateArgument& argument : arguments)
      sum += argument.getKind() == TemplateArgument::Pack   ? partsOf(argument.pack_elements())
             : argument.getKind() == TemplateArgument::Type ? partsOf(argument.getAsType().getNonReferenceType())
                                                            : 1;
    return sum;
  }

  size_t partsOf(QualType type) const {
    while (type->isPointerType() || type->isArrayType())
      type = QualType(type->getPointeeOrArrayElementType(), 0);
    const CXXRecordDecl* record = type->getAsCXXRecordDecl();
    return std::max<size_t>(1, record ? parts.lookup(record->getCanonicalDecl()) : 0);
  }

  CodeGenOptions& options;
  llvm::DenseMap<const Decl*, size_t> parts;
};

} // namespace typeart
