// Marks the places where a pointer's type is evidence of what it points to (see witness/mod.rs). Each marker goes
// around the converted pointer, carries the type that it pointed to before, and has the pointer's name as its text.
//
//   argument   a buffer of an MPI call
//   lend       an argument of another call, as a void* or cast to characters, or beside a datatype
//   view       any other pointer that is kept as a void*, or is kept after a conversion from another type
//
// A statement is marked after its operands, so that the other kinds of marker are placed as if these did not exist.
#pragma once

#include "markers.h"

#include "clang/Basic/SourceManager.h"
#include "llvm/Support/Path.h"

namespace typeart {

class Witnesses {
public:
  // `owner` is the function, or the variable whose initialiser is marked.
  Witnesses(ASTContext& context, Markers& markers, const Decl* owner)
      : context(context), markers(markers), isActive(!context.getLangOpts().CUDAIsDevice && !isInCxxLibrary(owner)),
        isTemplateInstance(isa<FunctionDecl>(owner) && cast<FunctionDecl>(owner)->isTemplateInstantiation()) {}

  void mark(Stmt* statement) {
    if (!isActive)
      return;
    if (auto* call = dyn_cast<CallExpr>(statement))
      return markArguments(call);
    if (auto* assignment = dyn_cast<BinaryOperator>(statement); assignment && assignment->getOpcode() == BO_Assign) {
      const VarDecl* variable = localVariable(assignment->getLHS());
      if (variable && (isDatatype(variable->getType()) || isParameter(assignment->getRHS())))
        setByCaller.insert(variable);
      assignment->setRHS(viewed(assignment->getRHS()));
    } else if (isa<ReturnStmt, InitListExpr, CXXParenListInitExpr, CXXConstructExpr, MaterializeTemporaryExpr,
                   ConditionalOperator>(statement)) {
      for (Stmt*& child : statement->children())
        markKept(child);
    }
  }

  // For a value that initialises something.
  void markKept(Stmt*& slot) {
    if (auto* full = dyn_cast_or_null<ExprWithCleanups>(slot))
      return markKept(*full->child_begin());
    if (auto* value = dyn_cast_or_null<Expr>(slot); value && isActive)
      slot = viewed(value);
  }

private:
  static bool isInCxxLibrary(const Decl* declaration) {
    for (const DeclContext* scope = declaration->getDeclContext(); scope; scope = scope->getParent())
      if (const auto* space = dyn_cast<NamespaceDecl>(scope);
          space && llvm::is_contained(names::STD_NAMESPACES, space->getName()))
        return true;
    return false;
  }

  bool isInCLibrary(const FunctionDecl* function) const {
    const SourceManager& sources = context.getSourceManager();
    const SourceLocation place = sources.getExpansionLoc(function->getFirstDecl()->getLocation());
    return sources.isInSystemHeader(place) &&
           llvm::is_contained(names::C_LIBRARY_HEADERS, llvm::sys::path::filename(sources.getFilename(place)));
  }

  // Such as `void pool_free(pool*, void*)` or `void hypre_Free(void*, enum place)`. Without a count it sends nothing.
  static bool onlyFrees(const FunctionDecl* function) {
    const auto isCount = [](const ParmVarDecl* it) {
      return it->getType()->isIntegerType() && !it->getType()->isEnumeralType();
    };
    return function->getIdentifier() && function->getName().ends_with_insensitive(names::FREE_SUFFIX) &&
           function->getReturnType()->isVoidType() && function->getNumParams() <= 2 && !function->isVariadic() &&
           llvm::none_of(function->parameters(), isCount);
  }

  // Whether the function is known to pass no pointer on to a check.
  bool takesNoLoans(const FunctionDecl* function) const {
    const auto needsExpression = [](const ParmVarDecl* it) { return it->hasAttr<PassObjectSizeAttr>(); };
    return function->getBuiltinID() || function->isReplaceableGlobalAllocationFunction() ||
           function->hasAttr<CUDAGlobalAttr>() || isInCxxLibrary(function) || isInCLibrary(function) ||
           llvm::any_of(function->parameters(), needsExpression);
  }

  static bool isBytes(QualType type) { return type->isVoidType() || type->isCharType() || type->isStdByteType(); }

  // The pointer before its conversions: all of them, or only those to void* and to characters.
  static const Expr* beforeCasts(const Expr* pointer, bool all) {
    pointer = pointer->IgnoreParens();
    if (Markers::isMarker(pointer))
      return beforeCasts(cast<CallExpr>(pointer)->getArg(0), all);
    const auto* conversion = dyn_cast<CastExpr>(pointer);
    if (!conversion || !llvm::is_contained({CK_BitCast, CK_NoOp}, conversion->getCastKind()) ||
        !conversion->getSubExpr()->getType()->isPointerType() ||
        !(all || isBytes(pointer->getType()->getPointeeType())))
      return pointer;
    return beforeCasts(conversion->getSubExpr(), all);
  }

  // What the pointer points to, without arrays. Null if that says nothing.
  QualType elementOf(const Expr* pointer) const {
    const QualType element = context.getBaseElementType(pointer->getType()->getPointeeType());
    const bool isData = !element->isIncompleteType() && !element->isFunctionType() && !element.hasAddressSpace();
    return isData ? element.getUnqualifiedType() : QualType();
  }

  bool canBeSent(QualType element) const {
    return !element.isNull() && (!element->isRecordType() || element.isTriviallyCopyableType(context));
  }

  static bool isBytePointer(const Expr* value) {
    const QualType type = value->getType();
    return value->isPRValue() && type->isPointerType() && isBytes(type->getPointeeType()) &&
           !type->getPointeeType().hasAddressSpace();
  }

  // `p` for `p + i` and `&p[i]`.
  static const Expr* withoutOffset(const Expr* pointer) {
    pointer = pointer->IgnoreParenImpCasts();
    if (const auto* sum = dyn_cast<BinaryOperator>(pointer); sum && sum->isAdditiveOp())
      return withoutOffset(sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS());
    if (const auto* address = dyn_cast<UnaryOperator>(pointer); address && address->getOpcode() == UO_AddrOf)
      if (const auto* element = dyn_cast<ArraySubscriptExpr>(address->getSubExpr()->IgnoreParens()))
        return withoutOffset(element->getBase());
    return pointer;
  }

  static bool hasOffset(const Expr* pointer) { return withoutOffset(pointer) != pointer->IgnoreParenImpCasts(); }

  static StringRef nameOf(const Expr* pointer) {
    pointer = withoutOffset(pointer);
    const NamedDecl* named = nullptr;
    if (const auto* reference = dyn_cast<DeclRefExpr>(pointer))
      named = reference->getDecl();
    else if (const auto* member = dyn_cast<MemberExpr>(pointer))
      named = member->getMemberDecl();
    return named && named->getIdentifier() ? named->getName() : "";
  }

  static const VarDecl* localVariable(const Expr* value) {
    const auto* reference = dyn_cast<DeclRefExpr>(value->IgnoreParenCasts());
    const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    return variable && variable->hasLocalStorage() ? variable : nullptr;
  }

  // Whether this is a variable, or a member or an element of one.
  static bool isInVariable(const Expr* object) {
    object = object->IgnoreParenImpCasts();
    if (const auto* member = dyn_cast<MemberExpr>(object))
      return !member->isArrow() && isInVariable(member->getBase());
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(object))
      return isOwnAddress(element->getBase());
    const auto* reference = dyn_cast<DeclRefExpr>(object);
    return reference && !reference->getDecl()->getType()->isReferenceType();
  }

  static bool isOwnAddress(const Expr* pointer) {
    pointer = withoutOffset(pointer);
    if (const auto* address = dyn_cast<UnaryOperator>(pointer); address && address->getOpcode() == UO_AddrOf)
      return isInVariable(address->getSubExpr());
    return pointer->getType()->isArrayType() && isInVariable(pointer);
  }

  // Whether the pointer is a parameter of the function, or a copy of one.
  bool isParameter(const Expr* pointer, unsigned depth = 0) const {
    if (!pointer->getType()->isPointerType() || depth == maxCopies)
      return false;
    const VarDecl* variable = localVariable(withoutOffset(beforeCasts(pointer, true)));
    return variable && variable->getType()->isPointerType() &&
           (isa<ParmVarDecl>(variable) || setByCaller.contains(variable) ||
            (variable->hasInit() && isParameter(variable->getInit(), depth + 1)));
  }

  // Whether the function's caller may have a say in this datatype. One that is assigned or chosen counts.
  bool varies(const Stmt* datatype, unsigned depth = 0) const {
    if (!datatype || depth == maxCopies)
      return false;
    if (const VarDecl* variable = isa<DeclRefExpr>(datatype) ? localVariable(cast<Expr>(datatype)) : nullptr)
      return isa<ParmVarDecl>(variable) || setByCaller.contains(variable) || varies(variable->getInit(), depth + 1);
    return isa<AbstractConditionalOperator>(datatype) ||
           llvm::any_of(datatype->children(), [&](const Stmt* child) { return varies(child, depth); });
  }

  // Also for an array of them.
  static bool isDatatype(QualType type) {
    for (; const auto* alias = type->getAs<TypedefType>(); type = alias->desugar())
      if (alias->getDecl()->getName() == names::MPI_DATATYPE)
        return true;
    return type->isPointerType() && isDatatype(type->getPointeeType());
  }

  // Whether the argument's type may be only what a prototype had to say, as in `void bcast_(int* buffer, int* count,
  // int* datatype)`. It is not if the function itself names the datatype that goes with it.
  bool isPlaceholder(const CallExpr* call, unsigned buffer) const {
    if (isTemplateInstance || !isParameter(call->getArg(buffer)))
      return false;
    const FunctionDecl* callee = call->getDirectCallee();
    const unsigned count = call->getNumArgs();
    const bool hasPrototype = callee && callee->getNumParams() == count;
    for (unsigned step = 1; step < count; step++) {
      const unsigned index = (buffer + step) % count;
      if (isDatatype(hasPrototype ? callee->getParamDecl(index)->getType() : call->getArg(index)->getType()))
        return varies(call->getArg(index));
    }
    return true;
  }

  // Whether the argument is like `(int*)(values + n)`. That may be where the values end, so neither type is evidence.
  bool carves(const Expr* argument) const {
    const Expr *converted = beforeCasts(argument, false), *own = beforeCasts(argument, true);
    return hasOffset(own) && !context.hasSimilarType(converted->getType(), own->getType());
  }

  // `seen` has the classes that need no second look.
  static bool holdsPointer(QualType type, llvm::DenseSet<const CXXRecordDecl*>& seen) {
    const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition())
      return type->getBaseElementTypeUnsafe()->isPointerType() || type->isReferenceType();
    record = record->getDefinition();
    if (!seen.insert(record).second)
      return false;
    return record->isDynamicClass() ||
           llvm::any_of(record->bases(),
                        [&](const CXXBaseSpecifier& it) { return holdsPointer(it.getType(), seen); }) ||
           llvm::any_of(record->fields(), [&](const FieldDecl* it) { return holdsPointer(it->getType(), seen); });
  }

  // Many classes are not trivially copyable only in name, as `std::pair<int, double>` is.
  bool isOwning(QualType element) const {
    llvm::DenseSet<const CXXRecordDecl*> seen;
    return !canBeSent(element) && holdsPointer(element, seen);
  }

  Expr* marked(Expr* value, StringRef kind, const Expr* pointer) {
    const QualType element = elementOf(pointer);
    StringRef detail = hasOffset(pointer) ? names::WITNESS_OFFSET : "";
    if (isOwning(element))
      detail = names::WITNESS_OWNING;
    else if (value == pointer && kind == names::MARKER_VIEW)
      detail = names::WITNESS_CAST;
    return markers.markWithText(value, factsOf(kind, detail), element, nameOf(pointer));
  }

  // Whether the value is like `(int*)work` for a `double* work`, or like `int* ids = scratch` for a `void* scratch`.
  bool changesElement(const Expr* value) const {
    const auto* conversion = dyn_cast<CastExpr>(value->IgnoreParens());
    if (!conversion || conversion->getCastKind() != CK_BitCast || !value->isPRValue() ||
        !value->getType()->isPointerType() || !conversion->getSubExpr()->getType()->isPointerType())
      return false;
    const Expr* source = conversion->getSubExpr();
    const QualType from = elementOf(source), to = elementOf(value);
    if (!canBeSent(to) || isBytes(to))
      return false;
    if (isBytes(source->getType()->getPointeeType()))
      return to->isArithmeticType() && !isNewBlock(source);
    return isa<ExplicitCastExpr>(conversion) && !from.isNull() && !context.hasSameType(from, to);
  }

  static bool isNewBlock(const Expr* pointer) {
    const auto* call = dyn_cast<CallExpr>(beforeCasts(pointer, true));
    const FunctionDecl* callee = call ? call->getDirectCallee() : nullptr;
    return callee && (callee->getBuiltinID() || callee->hasAttr<RestrictAttr>() || callee->hasAttr<AllocSizeAttr>());
  }

  Expr* viewed(Expr* value) {
    if (changesElement(value))
      return marked(value, names::MARKER_VIEW, value);
    if (!isBytePointer(value) || !value->getType()->isVoidPointerType())
      return value;
    const Expr* pointer = beforeCasts(value, false);
    const QualType element = elementOf(pointer);
    return canBeSent(element) && !isBytes(element) && !isOwnAddress(pointer)
               ? marked(value, names::MARKER_VIEW, pointer)
               : value;
  }

  // Inside `void forward(int* data, int count, MPI_Datatype type)` the pointer is a placeholder. A caller that passes
  // an `int*` with no cast knows better.
  bool keepsItsType(const CallExpr* call, unsigned index) const {
    const Expr* argument = call->getArg(index);
    if (!argument->isPRValue() || !argument->getType()->isPointerType() || Markers::isMarker(argument))
      return false;
    const QualType element = elementOf(argument);
    return !element.isNull() && element->isArithmeticType() && !isDatatype(argument->getType()) &&
           beforeCasts(argument, true)->getType()->getPointeeType()->getUnqualifiedDesugaredType() ==
               argument->getType()->getPointeeType()->getUnqualifiedDesugaredType() &&
           !isPlaceholder(call, index);
  }

  void markArguments(CallExpr* call) {
    const FunctionDecl* callee = call->getDirectCallee();
    const bool takesDatatype =
        callee && llvm::any_of(callee->parameters(), [](const ParmVarDecl* it) { return isDatatype(it->getType()); });
    if (Markers::isMarker(call) || (!takesDatatype && llvm::none_of(call->arguments(), isBytePointer)))
      return;
    if (callee && takesNoLoans(callee))
      return;
    const bool isMpi = callee && callee->getIdentifier() && callee->getName().starts_with(names::MPI_PREFIX);
    for (unsigned index = 0; index < call->getNumArgs(); index++) {
      Expr* argument = call->getArg(index);
      if (!isBytePointer(argument)) {
        if (takesDatatype && !isMpi && keepsItsType(call, index))
          call->setArg(index, marked(argument, names::MARKER_LEND, argument));
        continue;
      }
      const Expr* pointer = beforeCasts(argument, isMpi);
      const QualType element = elementOf(pointer);
      if (element.isNull() || (isBytes(element) && !argument->getType()->isVoidPointerType()))
        continue;
      // A cast to another type must be heard of all the same.
      if (!isMpi && callee && onlyFrees(callee) && pointer == beforeCasts(argument, true))
        continue;
      if (isMpi) {
        if (!isPlaceholder(call, index) && !carves(argument))
          call->setArg(index, marked(argument, names::MARKER_ARGUMENT, pointer));
      } else if ((canBeSent(element) || (takesDatatype && isOwning(element))) && !Markers::isMarker(argument)) {
        // Characters say nothing against a call, so it does no harm if they are a placeholder.
        const bool isLent = isBytes(element) || !isPlaceholder(call, index);
        call->setArg(index, marked(argument, isLent ? names::MARKER_LEND : names::MARKER_VIEW, pointer));
      }
    }
  }

  // How many initialisers are followed. A variable may be its own.
  static constexpr unsigned maxCopies = 4;

  ASTContext& context;
  Markers& markers;
  bool isActive, isTemplateInstance;
  // The local pointers that were assigned a parameter, and the local datatypes that were assigned anything.
  llvm::DenseSet<const VarDecl*> setByCaller;
};

} // namespace typeart
