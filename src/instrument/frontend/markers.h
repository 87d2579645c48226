// A marker is a call of a synthetic identity function. The function's name holds facts as text,
// "typeart.KIND.FACTS.UNIQUE", and its further parameters are null pointers to the types that the facts are
// about, so that those get debug information. The pass reads markers and erases them (see source/marker.rs).
// Being constexpr and complete, a marker changes no behaviour even where the pass never runs.
#pragma once

#include "version.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <typeart_names.h> // generated from src/layout/frontend.rs

#include <map>
#include <string>
#include <vector>

namespace typeart {
using namespace clang;

// The part of a marker's name that says something: "KIND.FACTS".
inline std::string factsOf(StringRef kind, const Twine& facts) { return (kind + "." + facts).str(); }

class Markers {
public:
  // `unit` is the name of the C++20 module being built. It goes into each symbol, so that the markers of two modules
  // do not clash in a file that imports both.
  Markers(ASTContext& context, ASTConsumer& code, StringRef unit)
      : context(context), code(code), unit(llvm::utohexstr(llvm::xxh3_64bits(unit))) {}

  static bool isMarker(const FunctionDecl* function) {
    return function && function->getIdentifier() && function->getName().starts_with(identifier);
  }

  static bool isMarker(const Stmt* statement) {
    const auto* call = dyn_cast<CallExpr>(statement);
    return call && isMarker(call->getDirectCallee());
  }

  // Returns `marker(value, (T*)0..., numbers...)`, or `value` itself if that cannot be marked or is marked so already.
  Expr* mark(Expr* value, StringRef facts, ArrayRef<QualType> types, ArrayRef<Expr*> numbers = {}) {
    const QualType type = value->getType().getUnqualifiedType();
    if (numbers.empty() && says(value, facts))
      return value;
    if (!value->isPRValue() || type->isVariablyModifiedType())
      return value;
    std::vector<QualType> parameters = pointersTo(types, type);
    std::vector<Expr*> arguments{value};
    const SourceLocation location = value->getExprLoc();
    for (const QualType pointer : ArrayRef(parameters).drop_front())
      arguments.push_back(
          new (context) CXXScalarValueInitExpr(pointer, context.getTrivialTypeSourceInfo(pointer, location), location));
    for (Expr* number : numbers) {
      parameters.push_back(number->getType());
      arguments.push_back(number);
    }
    FunctionDecl* function = define(facts, parameters, /*kept=*/false);
    Expr* callee = DeclRefExpr::Create(context, {}, {}, function, false, location, function->getType(), VK_LValue);
    callee = ImplicitCastExpr::Create(context, context.getPointerType(function->getType()), CK_FunctionToPointerDecay,
                                      callee, nullptr, VK_PRValue, {});
    return CallExpr::Create(context, callee, arguments, type, VK_PRValue, location, {});
  }

  // As `mark`, with a text in the numbers: eight characters in each, the first in its lowest byte. Were the text among
  // the facts, Clang would have to generate a function for each.
  Expr* markWithText(Expr* value, StringRef facts, QualType type, StringRef text) {
    SmallVector<Expr*> words;
    for (; !text.empty(); text = text.substr(8)) {
      uint64_t word = 0;
      for (const unsigned char character : llvm::reverse(text.take_front(8)))
        word = word << 8 | character;
      words.push_back(
          IntegerLiteral::Create(context, llvm::APInt(64, word), context.getIntTypeForBitwidth(64, false), {}));
    }
    return says(value, facts) ? value : mark(value, facts, {type}, words);
  }

  // As `mark`, for a pointer. After `T* const p = malloc(64)`, __builtin_object_size(p) looks only at the outermost
  // call, so a marker around such a call declares the same size.
  Expr* markPointer(Expr* value, StringRef facts, QualType type) {
    const auto* call = dyn_cast<CallExpr>(value->IgnoreParens());
    const auto bytes = call && !isMarker(call) ? bytesAllocated(call) : std::nullopt;
    if (!bytes)
      return mark(value, facts, {type});
    Expr* marked = mark(value, facts, {type}, IntegerLiteral::Create(context, *bytes, context.getSizeType(), {}));
    FunctionDecl* marker = isMarker(marked) ? cast<CallExpr>(marked)->getDirectCallee() : nullptr;
    if (marker && !marker->hasAttr<AllocSizeAttr>())
      marker->addAttr(AllocSizeAttr::CreateImplicit(context, ParamIdx(marker->getNumParams(), marker), ParamIdx()));
    return marked;
  }

  // Marks the address of an object, as `*marker(&object)`.
  Expr* markObject(Expr* object, StringRef facts, QualType type) {
    const SourceLocation location = object->getExprLoc();
    Expr* address = UnaryOperator::Create(context, object, UO_AddrOf, context.getPointerType(object->getType()),
                                          VK_PRValue, OK_Ordinary, location, false, {});
    return UnaryOperator::Create(context, mark(address, facts, {type}), UO_Deref, object->getType(),
                                 object->getValueKind(), OK_Ordinary, location, false, {});
  }

  // Clang emits no code for an initialiser that it can evaluate, so a marker in one would be lost.
  bool areConstant = true;

  // States facts that belong to no expression.
  void state(StringRef facts, ArrayRef<QualType> types) {
    define(facts, pointersTo(types, context.VoidPtrTy), /*kept=*/true);
  }

  // Debug information has only a vtable slot for a virtual base, so its offset is stated for every class
  // that an object of this type holds.
  void stateVirtualBases(QualType type) {
    const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition() || record->isDependentType() || record->isInvalidDecl())
      return;
    record = record->getDefinition();
    if (!record->isCompleteDefinition() || !seen.insert(record).second)
      return;
    for (const FieldDecl* field : record->fields())
      stateVirtualBases(field->getType());
    for (const CXXBaseSpecifier& base : record->bases())
      stateVirtualBases(base.getType());
    // Raw storage in the library's containers holds its template argument.
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record))
      for (const TemplateArgument& argument : instance->getTemplateArgs().asArray())
        if (argument.getKind() == TemplateArgument::Type &&
            llvm::is_contained(names::STD_STORAGE_CLASSES, record->getName()))
          stateVirtualBases(argument.getAsType());
    if (record->getNumVBases() == 0)
      return;
    std::string facts = factsOf(names::MARKER_BASES, "");
    std::vector<QualType> types{version::typeOf(context, record)};
    for (const CXXBaseSpecifier& base : record->vbases()) {
      const CharUnits offset =
          context.getASTRecordLayout(record).getVBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      facts += std::to_string(offset.getQuantity()) + "_";
      types.push_back(base.getType());
    }
    state(facts, types);
  }

private:
  static constexpr StringRef identifier = "__typeart_marker";

  static StringRef name(const Expr* marker) {
    return cast<CallExpr>(marker)->getDirectCallee()->getAttr<AsmLabelAttr>()->getLabel();
  }

  // By the callee's `alloc_size` attribute, if the arguments that it names are constant.
  std::optional<llvm::APInt> bytesAllocated(const CallExpr* call) const {
    const auto* sizes = call->getCalleeDecl() ? call->getCalleeDecl()->getAttr<AllocSizeAttr>() : nullptr;
    if (!sizes)
      return std::nullopt;
    llvm::APInt bytes(context.getTypeSize(context.getSizeType()), 1);
    for (const ParamIdx index : {sizes->getElemSizeParam(), sizes->getNumElemsParam()}) {
      if (!index.isValid())
        continue;
      Expr::EvalResult factor;
      if (!call->getArg(index.getASTIndex())->EvaluateAsInt(factor, context, Expr::SE_AllowSideEffects) ||
          factor.Val.getInt().isNegative() || !factor.Val.getInt().isIntN(bytes.getBitWidth()))
        return std::nullopt;
      bool overflows = false;
      bytes = bytes.umul_ov(factor.Val.getInt().zextOrTrunc(bytes.getBitWidth()), overflows);
      if (overflows)
        return std::nullopt;
    }
    return bytes;
  }

  static bool says(const Expr* value, StringRef facts) {
    return isMarker(value) && name(value).starts_with((names::MARKER_PREFIX + facts + ".").str());
  }

  std::vector<QualType> pointersTo(ArrayRef<QualType> types, QualType first) {
    std::vector<QualType> parameters{first};
    for (QualType type : types) {
      type = context.getBaseElementType(type.getNonReferenceType());
      stateVirtualBases(type);
      parameters.push_back(context.getPointerType(type->isVariablyModifiedType() ? context.VoidPtrTy : type));
    }
    return parameters;
  }

  // Defines `T marker(T value, ...) { return value; }`. A `kept` marker is emitted although nothing calls it.
  FunctionDecl* define(StringRef facts, ArrayRef<QualType> parameters, bool kept) {
    FunctionProtoType::ExtProtoInfo prototype;
    const QualType type = context.getFunctionType(parameters.front(), parameters, prototype);
    FunctionDecl*& known = functions[{facts.str() + (areConstant ? "" : "!"), type.getAsOpaquePtr()}];
    if (known)
      return known;
    const std::string unique = unit + "_" + std::to_string(functions.size());
    // In C too, since Clang evaluates the arguments of an allocator for __builtin_object_size.
    const bool isConstexpr = !kept && areConstant;
    FunctionDecl* function = FunctionDecl::Create(
        context, context.getTranslationUnitDecl(), {}, {}, &context.Idents.get(identifier.str() + unique), type,
        context.getTrivialTypeSourceInfo(type), SC_Static, false, /*isInlineSpecified=*/!kept, true,
        isConstexpr ? ConstexprSpecKind::Constexpr : ConstexprSpecKind::Unspecified);
    known = function;
    std::vector<ParmVarDecl*> variables;
    for (const QualType parameter : parameters) {
      variables.push_back(ParmVarDecl::Create(context, function, {}, {}, nullptr, parameter,
                                              context.getTrivialTypeSourceInfo(parameter), SC_None, nullptr));
      variables.back()->setScopeInfo(0, variables.size() - 1);
    }
    function->setParams(variables);
    Expr* value =
        DeclRefExpr::Create(context, {}, {}, variables.front(), false, SourceLocation(), parameters.front(), VK_LValue);
    value = ImplicitCastExpr::Create(context, parameters.front(), CK_LValueToRValue, value, nullptr, VK_PRValue, {});
    Stmt* body = ReturnStmt::Create(context, {}, value, nullptr);
    function->setBody(CompoundStmt::Create(context, body, {}, {}, {}));
    function->setImplicit();
    function->setIsUsed();
    variables.front()->setIsUsed();
    const std::string label = (names::MARKER_PREFIX + facts + "." + unique).str();
    function->addAttr(AsmLabelAttr::CreateImplicit(context, label));
    function->addAttr(NoThrowAttr::CreateImplicit(context));
    function->addAttr(NoProfileFunctionAttr::CreateImplicit(context));
    if (context.getLangOpts().CUDAIsDevice)
      function->addAttr(CUDADeviceAttr::CreateImplicit(context));
    if (kept)
      function->addAttr(UsedAttr::CreateImplicit(context));
    code.HandleTopLevelDecl(DeclGroupRef(function));
    return function;
  }

  ASTContext& context;
  ASTConsumer& code;
  std::string unit;
  std::map<std::pair<std::string, void*>, FunctionDecl*> functions;
  llvm::DenseSet<const CXXRecordDecl*> seen;
};

} // namespace typeart
