// Puts markers into one function body or initialiser. Their kinds, and the types that they carry:
//
//   convert    the operand of a pointer conversion                  the new pointee
//   size       an argument with a sizeof in it (see sizes.h)        the pointee of the call's result, then more
//              or else the first integer of a call that returns void*
//   out        an argument through which a call may return a block  what the block would hold
//   place      the address that placement new is given              the new object's, and a count follows
//              or the memory that a typed pool hands out            the same, with a count of 0
//   count      that count, where it has effects                     none
//   end        where make_shared ends an array, for its own data    none
//   temporary  the address of a temporary or compound literal       its own
//
// witnesses.h has three more, and held.h and captures.h have one each.
#pragma once

#include "captures.h"
#include "held.h"
#include "markers.h"
#include "sizes.h"
#include "witnesses.h"

#include "clang/AST/ExprConcepts.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/SourceManager.h"

namespace typeart {

class Rewriter {
public:
  // `owner` is the function or the variable. `reach` is shown the functions that the code refers to.
  Rewriter(ASTContext& context, Markers& markers, const Decl* owner, llvm::function_ref<void(FunctionDecl*)> reach)
      : context(context), markers(markers), reach(reach), held(context, markers, sizes, owner),
        witnesses(context, markers, owner) {}

  void rewrite(Stmt* statement) {
    if (!statement || isa<UnaryExprOrTypeTraitExpr, ConstantExpr, CXXNoexceptExpr, RequiresExpr>(statement) ||
        measured.contains(statement))
      return;
    if (const auto* call = dyn_cast<CallExpr>(statement); call && call->isUnevaluatedBuiltinCall(context))
      return;
    stateCaptures(statement, markers, context.getLangOpts());
    if (auto* declarations = dyn_cast<DeclStmt>(statement))
      rewriteDeclarations(declarations);
    else if (auto* lambda = dyn_cast<LambdaExpr>(statement))
      rewriteLambda(lambda);
    else if (Stmt* hidden = hiddenChild(statement))
      rewriteHidden(statement, hidden);
    else
      rewriteChildren(statement);
    held.follow(statement, measured);
    sizes.follow(statement);
    witnesses.mark(statement);
  }

  void rewriteInitialiser(CXXCtorInitializer*& initialiser) {
    Stmt* value = initialiser->getInit();
    rewrite(value);
    if (!initialiser->isMemberInitializer())
      return;
    witnesses.markKept(value);
    if (value == initialiser->getInit())
      return;
    // An initialiser has no way to change its expression.
    initialiser =
        new (context) CXXCtorInitializer(context, initialiser->getMember(), initialiser->getMemberLocation(),
                                         initialiser->getLParenLoc(), cast<Expr>(value), initialiser->getRParenLoc());
  }

  void rewriteBody(const FunctionDecl* function) {
    handedOut = typeHandedOut(function);
    rewrite(function->getBody());
    handedOut = {};
  }

  void rewriteVariable(VarDecl* variable) {
    markers.stateVirtualBases(variable->getType());
    // A declaration gets no debug information.
    if (context.getLangOpts().CUDAIsDevice && variable->hasAttr<CUDASharedAttr>() && variable->hasExternalStorage())
      markers.state(factsOf(names::MARKER_DYNAMIC, variable->getName()), {variable->getType()});
    const bool isConstant =
        variable->isConstexpr() ||
        (variable->hasGlobalStorage() && (!context.getLangOpts().CPlusPlus || variable->hasConstantInitialization()));
    if (!variable->hasInit())
      return;
    if (isConstant)
      return reachLambdas(variable->getInit());
    // `struct message m = {(int*)(work + 8), 8}`, where `work` is a global. Nothing else in C evaluates such a
    // variable.
    const bool mustRun = !context.getLangOpts().CPlusPlus && isa<InitListExpr>(variable->getInit()) &&
                         !variable->getType().isConstant(context);
    const bool wereConstant = std::exchange(markers.areConstant, !mustRun);
    rewrite(variable->getInit());
    markers.areConstant = wereConstant;
    // C lets a static variable's initialiser read a constant one.
    if (!variable->getType().isConstQualified() || !variable->getInit()->isConstantInitializer(context, false))
      witnesses.markKept(*variable->getInitAddress());
    if (variable->hasLocalStorage() && variable->getType()->isReferenceType())
      markTemporary(*variable->getInitAddress());
    if (auto* decomposition = dyn_cast<DecompositionDecl>(variable); decomposition && variable->hasLocalStorage())
      for (BindingDecl* binding : version::bindings(decomposition))
        if (VarDecl* part = binding->getHoldingVar())
          rewriteVariable(part);
  }

private:
  void rewriteDeclarations(DeclStmt* declarations) {
    for (Decl* declaration : declarations->decls())
      if (auto* variable = dyn_cast<VarDecl>(declaration))
        rewriteVariable(variable);
  }

  // The body is a function of its own, and may be a template.
  void rewriteLambda(LambdaExpr* lambda) {
    reach(lambda->getCallOperator());
    for (Expr* capture : lambda->capture_inits())
      rewrite(capture);
  }

  // A constant stays as it is, but may hold a lambda's address.
  void reachLambdas(Stmt* constant) {
    if (auto* lambda = dyn_cast_or_null<LambdaExpr>(constant))
      reach(lambda->getCallOperator());
    else if (constant && context.getLangOpts().CPlusPlus)
      for (Stmt* child : constant->children())
        reachLambdas(child);
  }

  static Stmt* hiddenChild(Stmt* statement) {
    if (auto* captured = dyn_cast<CapturedStmt>(statement))
      return captured->getCapturedStmt();
    if (auto* argument = dyn_cast<CXXDefaultArgExpr>(statement))
      return argument->getExpr();
    if (auto* initialiser = dyn_cast<CXXDefaultInitExpr>(statement))
      return initialiser->getExpr();
    if (auto* coroutine = dyn_cast<CoroutineBodyStmt>(statement))
      return coroutine->getBody();
    return nullptr;
  }

  // Temporaries get no marker in a default argument or initialiser, which Sema may check again, and would then
  // refuse `&temporary`. Nor do they in a coroutine, where other nodes refer to them.
  void rewriteHidden(const Stmt* parent, Stmt* child) {
    const bool before = std::exchange(marksTemporaries, marksTemporaries && isa<CapturedStmt>(parent));
    rewrite(child);
    marksTemporaries = before;
  }

  void rewriteChildren(Stmt* statement) {
    reachFrom(statement);
    // Markers go around the operands as they are, and the walk then passes through them.
    if (auto* conversion = dyn_cast<CastExpr>(statement))
      markConversion(conversion);
    else if (auto* call = dyn_cast<CallExpr>(statement))
      markArguments(call);
    else if (auto* creation = dyn_cast<CXXNewExpr>(statement))
      markPlacement(creation);
    else if (auto* assignment = dyn_cast<BinaryOperator>(statement))
      markAssignment(assignment);
    const bool branches =
        isa<IfStmt, SwitchStmt, ForStmt, WhileStmt, DoStmt, CXXForRangeStmt, CXXTryStmt, AbstractConditionalOperator>(
            statement);
    const bool exposes = exposesAddresses(statement);
    for (Stmt*& child : statement->children()) {
      const size_t entered = sizes.enterBranch();
      rewrite(child);
      if (branches)
        sizes.leaveBranch(entered);
      if (exposes && child)
        markTemporary(child);
    }
  }

  void reachFrom(Stmt* statement) {
    if (auto* reference = dyn_cast<DeclRefExpr>(statement)) {
      reach(dyn_cast<FunctionDecl>(reference->getDecl()));
    } else if (auto* member = dyn_cast<MemberExpr>(statement)) {
      reach(dyn_cast<FunctionDecl>(member->getMemberDecl()));
    } else if (auto* construction = dyn_cast<CXXConstructExpr>(statement)) {
      reach(construction->getConstructor());
    } else if (auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(statement)) {
      reach(inherited->getConstructor());
    } else if (auto* creation = dyn_cast<CXXNewExpr>(statement)) {
      reach(creation->getOperatorNew());
      markers.stateVirtualBases(creation->getAllocatedType());
    }
  }

  // Empty for null, and for what has no plain name, such as an operator.
  static StringRef nameOf(const NamedDecl* declaration) {
    return declaration && declaration->getIdentifier() ? declaration->getName() : "";
  }

  static bool pointsToData(QualType type) {
    return type->isPointerType() && !type->isFunctionPointerType() && !type->getPointeeType().hasAddressSpace();
  }

  // Whether a pointer may come straight from a call, or from one through a local void*.
  static bool mayComeFromCall(const Expr* value) {
    value = value->IgnoreParenCasts();
    if (const auto* choice = dyn_cast<AbstractConditionalOperator>(value))
      return mayComeFromCall(choice->getTrueExpr()) || mayComeFromCall(choice->getFalseExpr());
    if (const auto* binary = dyn_cast<BinaryOperator>(value))
      return mayComeFromCall(binary->isAdditiveOp() && binary->getLHS()->getType()->isPointerType() ? binary->getLHS()
                                                                                                    : binary->getRHS());
    if (const auto* reference = dyn_cast<DeclRefExpr>(value)) {
      const auto* variable = dyn_cast<VarDecl>(reference->getDecl());
      return variable && variable->hasLocalStorage() && variable->getType()->isVoidPointerType();
    }
    const auto* call = dyn_cast<CallExpr>(value);
    if (call && returnsItsArgument(call))
      return mayComeFromCall(call->getArg(0));
    return call ? !isOtherBuiltin(call) : isa<CXXNewExpr, StmtExpr, OpaqueValueExpr>(value);
  }

  static bool returnsItsArgument(const CallExpr* call) {
    return call->getNumArgs() != 0 && call->getBuiltinCallee() &&
           llvm::is_contained(names::PASS_THROUGH_BUILTINS, nameOf(call->getDirectCallee()));
  }

  // A builtin that is no allocator. Its arguments and its result may have to stay constant expressions.
  static bool isOtherBuiltin(const CallExpr* call) {
    const StringRef name = nameOf(call->getDirectCallee());
    if (!call->getBuiltinCallee() || name.empty())
      return false;
    const auto isInName = [&](StringRef part) { return name.contains(part); };
    return llvm::none_of(names::ALLOCATING_BUILTIN_PARTS, isInName) || isInName(names::CONSTANT_BUILTIN_PART);
  }

  bool mentionsSizeof(const Stmt* statement, QualType type) const {
    if (const auto* trait = dyn_cast_or_null<UnaryExprOrTypeTraitExpr>(statement))
      return trait->getKind() == UETT_SizeOf && context.hasSameUnqualifiedType(trait->getTypeOfArgument(), type);
    return statement &&
           llvm::any_of(statement->children(), [&](const Stmt* child) { return mentionsSizeof(child, type); });
  }

  // The T of a function such as `T* Pool::get(size_t count)`, which works out the size itself. No argument shows
  // its callers that it hands out memory.
  QualType typeHandedOut(const FunctionDecl* function) const {
    const QualType result = function->getReturnType();
    const auto isCount = [](const ParmVarDecl* parameter) { return parameter->getType()->isIntegerType(); };
    if (!pointsToData(result) || result->getPointeeType()->isIncompleteType() ||
        result->getPointeeType()->isCharType() || llvm::none_of(function->parameters(), isCount))
      return {};
    // An alias is a definition without a body.
    const Stmt* body = function->getBody();
    const bool isPool = body && !inLibrary(body) && mentionsSizeof(body, result->getPointeeType());
    return isPool ? result->getPointeeType() : QualType();
  }

  // Whether this cast is where such a function hands out its memory, as in `return (T*)free_list;`. Two casts are
  // not: `(T*)malloc(size)`, which gets its type anyway, and `(T*)(bytes + offset)`, by which any container finds
  // an element.
  bool handsOut(const CastExpr* conversion) const {
    if (handedOut.isNull() || conversion->getCastKind() != CK_BitCast || !pointsToData(conversion->getType()) ||
        !context.hasSameUnqualifiedType(conversion->getType()->getPointeeType(), handedOut))
      return false;
    const Expr* source = conversion->getSubExpr()->IgnoreParenCasts();
    if (const auto* call = dyn_cast<CallExpr>(source))
      return !Markers::isMarker(call) && call->getNumArgs() == 0;
    return pointsToData(conversion->getSubExpr()->getType()) && pointsToData(source->getType()) &&
           !source->getType()->getPointeeType()->isCharType();
  }

  Expr* number(uint64_t value) const {
    const QualType size = context.getSizeType();
    return IntegerLiteral::Create(context, llvm::APInt(context.getIntWidth(size), value), size, {});
  }

  void markConversion(CastExpr* conversion) {
    const bool isHandedOut = handsOut(conversion);
    const QualType type = conversion->getType();
    Expr* operand = conversion->getSubExpr();
    if (conversion->getCastKind() == CK_BitCast && pointsToData(type) && !type->isVoidPointerType() &&
        pointsToData(operand->getType()) && mayComeFromCall(operand))
      conversion->setSubExpr(markers.markPointer(operand, names::MARKER_CONVERT, type->getPointeeType()));
    if (isHandedOut) {
      const std::string facts =
          factsOf(names::MARKER_PLACE, Twine(context.getTypeSizeInChars(handedOut).getQuantity()));
      conversion->setSubExpr(markers.mark(conversion->getSubExpr(), facts, {handedOut}, number(0)));
    }
  }

  // For `p`, `(void*&)p` and `*(void**)&p`, as a void* that can be assigned to: what `p` points to.
  static QualType pointeeOfPunned(const Expr* object) {
    if (!object->isLValue() || !object->getType()->isVoidPointerType() || object->getType().isConstQualified() ||
        object->getType().hasAddressSpace() || !pointsToData(object->getType()))
      return {};
    const Expr* own = object->IgnoreParenCasts();
    const auto* unary = dyn_cast<UnaryOperator>(own);
    QualType pointer = own->getType();
    if (unary && unary->getOpcode() == UO_Deref)
      pointer = Markers::isMarker(unary->getSubExpr()) ? QualType() : pointerBehind(unary->getSubExpr(), false);
    return !pointer.isNull() && pointsToData(pointer) ? pointer->getPointeeType() : QualType();
  }

  void markAssignment(BinaryOperator* assignment) {
    if (assignment->getOpcode() != BO_Assign)
      return;
    const QualType pointee = pointeeOfPunned(assignment->getLHS());
    if (!pointee.isNull() && !pointee->isVoidType() && mayComeFromCall(assignment->getRHS()))
      assignment->setRHS(markers.mark(assignment->getRHS(), names::MARKER_CONVERT, {pointee}));
  }

  // For `(void**)&p` and the like, the type of `p`.
  static QualType pointerBehind(const Expr* argument, bool evenIfTyped) {
    const QualType passed = argument->getType(), own = argument->IgnoreParenCasts()->getType();
    if (!pointsToData(passed) || passed->getPointeeType().isConstQualified() || !pointsToData(own) ||
        !pointsToData(own->getPointeeType()) || own->getPointeeType().isConstQualified())
      return {};
    const QualType slot = passed->getPointeeType();
    const bool isUntyped = slot->isVoidType() || slot->isVoidPointerType() ||
                           (slot->isPointerType() && slot->getPointeeType()->isCharType());
    return isUntyped || evenIfTyped ? own->getPointeeType() : QualType();
  }

  // CUDA's and HIP's allocators are known by name, since they need not take a `void**`: the C++ overloads take a
  // `T**`, and `cuMemAlloc` takes the address of an integer.
  static bool sizesGpuMemory(const FunctionDecl* callee) {
    const StringRef name = nameOf(callee);
    const auto startsName = [&](StringRef prefix) { return name.starts_with(prefix); };
    return llvm::is_contained(names::GPU_EXTENT_MAKERS, name) ||
           (llvm::any_of(names::GPU_PREFIXES, startsName) && name.contains_insensitive(names::GPU_ALLOCATOR_PART));
  }

  bool isSize(const Expr* argument) const {
    const QualType type = argument->getType();
    return argument->isPRValue() && type->isIntegerType() && !type->isBooleanType() && context.getTypeSize(type) <= 64;
  }

  // Clang works out the size for a `pass_object_size` parameter from the form of its argument, which a marker changes.
  void findMeasured(const CallExpr* call) {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!callee || callee->getNumParams() > call->getNumArgs())
      return;
    const unsigned first = isa<CXXOperatorCallExpr>(call) ? call->getNumArgs() - callee->getNumParams() : 0;
    for (unsigned index = 0; index < callee->getNumParams(); index++)
      if (const Expr* argument = call->getArg(first + index);
          callee->getParamDecl(index)->hasAttr<PassObjectSizeAttr>() && !argument->HasSideEffects(context))
        measured.insert(argument);
  }

  void markArguments(CallExpr* call) {
    findMeasured(call);
    const FunctionDecl* callee = call->getDirectCallee();
    // The library aligns its own data with std::align, in blocks that keep their type.
    const bool aligns = callee && callee->isInStdNamespace() && nameOf(callee) == names::STD_ALIGN;
    if (Markers::isMarker(call) || isOtherBuiltin(call) || (aligns && inLibrary(call)) ||
        llvm::none_of(call->arguments(), [&](const Expr* argument) { return isSize(argument); }))
      return;
    const bool returnsPointer = call->isPRValue() && pointsToData(call->getType());
    bool mayAllocate = returnsPointer || sizesGpuMemory(callee) || nameOf(callee) == names::ID_OF;
    for (unsigned index = 0; index < call->getNumArgs(); index++) {
      Expr* argument = call->getArg(index);
      if (const QualType pointee = pointeeOfPunned(argument); !pointee.isNull() && !inLibrary(call)) {
        call->setArg(index, markers.markObject(argument, factsOf(names::MARKER_OUT, "any"), pointee));
        mayAllocate = true;
        continue;
      }
      const QualType pointer =
          Markers::isMarker(argument) ? QualType() : pointerBehind(argument, sizesGpuMemory(callee));
      if (pointer.isNull() || measured.contains(argument))
        continue;
      const bool isPlain = argument->getType()->isVoidPointerType();
      call->setArg(index, markers.mark(argument, factsOf(names::MARKER_OUT, isPlain ? "any" : "pointer"),
                                       {pointer->getPointeeType()}));
      mayAllocate = true;
    }
    for (unsigned index = 0; mayAllocate && index < call->getNumArgs(); index++) {
      Expr* argument = call->getArg(index);
      if (!isSize(argument) || Markers::isMarker(argument))
        continue;
      const Sizes::Formula formula = sizes.of(argument);
      if (!Sizes::hasSizeof(formula))
        continue;
      std::vector<QualType> types{returnsPointer ? call->getType()->getPointeeType() : context.VoidTy};
      const std::string facts = factsOf(names::MARKER_SIZE, Sizes::spell(formula, types));
      call->setArg(index, markers.mark(argument, facts, types));
    }
    if (returnsPointer && call->getType()->isVoidPointerType() && !call->getBuiltinCallee())
      markUntypedResult(call);
  }

  // Nothing else tells the pass that a function of another file returns `void*`, as a pool's does.
  void markUntypedResult(CallExpr* call) {
    if (llvm::any_of(call->arguments(), [&](const Expr* it) { return isSize(it) && Markers::isMarker(it); }))
      return;
    for (unsigned index = 0; index < call->getNumArgs(); index++)
      if (Expr* argument = call->getArg(index); isSize(argument))
        return call->setArg(index, markers.mark(argument, factsOf(names::MARKER_SIZE, "n"), {context.VoidTy}));
  }

  void markPlacement(CXXNewExpr* creation) {
    if (!creation->getOperatorNew() || !creation->getOperatorNew()->isReservedGlobalPlacementOperator())
      return;
    Expr*& address = creation->getPlacementArgs()[0];
    const QualType type = creation->getAllocatedType(), own = address->IgnoreParenCasts()->getType();
    const CXXRecordDecl* record = type->getAsCXXRecordDecl();
    const std::string bytes = std::to_string(context.getTypeSizeInChars(type).getQuantity());
    if (record && record->isInStdNamespace() && nameOf(record) == names::STD_SHARED_ARRAY_TRAILER)
      address = markers.mark(address, factsOf(names::MARKER_END, bytes), {});
    // Containers construct each element through a pointer that already has its type.
    if (Markers::isMarker(address) || inLibrary(creation) ||
        (own->isPointerType() && context.hasSameUnqualifiedType(own->getPointeeType(), type)))
      return;
    Expr* count = creation->getArraySize().value_or(nullptr);
    // The marker evaluates the count a second time. For `new (p) T[next()]` that would be wrong, so there the marker
    // gets 0, and a second marker around the count itself passes the value on.
    const bool hasEffects = count && count->HasSideEffects(context);
    if (hasEffects)
      *creation->raw_arg_begin() = markers.mark(count, factsOf(names::MARKER_COUNT, "of"), {});
    if (!count || hasEffects)
      count = number(count ? 0 : 1);
    address =
        markers.mark(address, factsOf(names::MARKER_PLACE, bytes + (hasEffects ? ".counted" : "")), {type}, count);
  }

  bool inLibrary(const Stmt* statement) const {
    const SourceManager& sources = context.getSourceManager();
    const auto* expression = dyn_cast<Expr>(statement);
    return sources.isInSystemHeader(
        sources.getExpansionLoc(expression ? expression->getExprLoc() : statement->getBeginLoc()));
  }

  // Whether the address of a temporary among the statement's operands may be seen, as in `f(Point{1, 2})`.
  static bool exposesAddresses(const Stmt* statement) {
    if (const auto* construction = dyn_cast<CXXConstructExpr>(statement))
      return !construction->isElidable();
    if (const auto* conversion = dyn_cast<CastExpr>(statement))
      return conversion->getCastKind() == CK_ArrayToPointerDecay;
    if (const auto* unary = dyn_cast<UnaryOperator>(statement))
      return unary->getOpcode() == UO_AddrOf && !isa<MaterializeTemporaryExpr>(unary->getSubExpr());
    if (const auto* call = dyn_cast<CallExpr>(statement))
      return !isOtherBuiltin(call);
    return isa<MemberExpr, InitListExpr, CXXStdInitializerListExpr>(statement);
  }

  static bool isUnnamedLocal(const Expr* object) {
    if (const auto* temporary = dyn_cast<MaterializeTemporaryExpr>(object))
      return temporary->getStorageDuration() <= SD_Automatic;
    if (const auto* literal = dyn_cast<CompoundLiteralExpr>(object))
      return !literal->isFileScope();
    if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(object)) {
      const Expr* value = argument->getExpr();
      if (const auto* full = dyn_cast<ExprWithCleanups>(value))
        value = full->getSubExpr();
      return isa<MaterializeTemporaryExpr>(value) && isUnnamedLocal(value);
    }
    // The object behind structured bindings.
    const auto* reference = dyn_cast<DeclRefExpr>(object);
    const auto* whole = reference ? dyn_cast<DecompositionDecl>(reference->getDecl()) : nullptr;
    return whole && whole->hasLocalStorage() && !whole->getType()->isReferenceType();
  }

  void markTemporary(Stmt*& slot) {
    auto* value = dyn_cast<Expr>(slot);
    if (!marksTemporaries || !value || !value->isGLValue())
      return;
    if (isa<ParenExpr, ExprWithCleanups, ImplicitCastExpr>(value))
      return markTemporary(*value->child_begin());
    const CXXRecordDecl* record = value->getType()->getAsCXXRecordDecl();
    if (isUnnamedLocal(value) && !(record && record->isEmpty()) && !value->getType()->isVariablyModifiedType() &&
        !inLibrary(value) && marked.insert(value).second)
      slot = markers.markObject(value, names::MARKER_TEMPORARY, value->getType());
  }

  ASTContext& context;
  Markers& markers;
  llvm::function_ref<void(FunctionDecl*)> reach;
  Sizes sizes;
  Held held;
  Witnesses witnesses;
  llvm::DenseSet<const Expr*> marked;
  llvm::DenseSet<const Stmt*> measured;
  QualType handedOut;
  bool marksTemporaries = true;
};

} // namespace typeart
