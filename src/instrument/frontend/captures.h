// States what a lambda that may run on a GPU does with its captures, so that a launch can tell a host pointer that the
// kernel will follow from one that it only carries. The marker is `captures`, with the lambda's type. It has a letter
// of `CaptureUse` (layout/gpu.rs) and a name for each capture: `[=](int i) { if (i < n) x[i] = 0; }` is "un-cx".
#pragma once

#include "markers.h"

#include "clang/AST/StmtCXX.h"

namespace typeart {

class CaptureUses {
public:
  // Without a body, every use is unknown.
  explicit CaptureUses(const LambdaExpr* lambda) : function(lambda ? lambda->getCallOperator() : nullptr) {
    if (lambda)
      walk(lambda->getBody(), Always);
  }

  // A null variable is `this`.
  std::string of(const ValueDecl* variable, LambdaCaptureKind kind) const {
    const Count count = counts.lookup(variable);
    const bool isCopy = kind == LCK_ByCopy || kind == LCK_StarThis;
    // Every member of a copy of `*this` is reached through `this`, so an access says nothing of any one.
    const Runs access = kind == LCK_StarThis ? Perhaps : count.access;
    const bool isMeasured = isCopy && count.measures != 0 && count.measures == count.mentions;
    const char* letter = access == Always ? "a" : access == InSomeThreads ? "c" : isMeasured ? "m" : "u";
    return letter + (variable ? variable->getName().str() : "this");
  }

private:
  // `Perhaps` is for a statement that a flag may skip.
  enum Runs { Always, InSomeThreads, Perhaps };

  struct Count {
    unsigned mentions = 0, measures = 0;
    // The surest one.
    Runs access = Perhaps;
  };

  // The variable that `x`, `x.member` or `x + i` starts from, or null for `this`.
  static std::optional<const ValueDecl*> rootOf(const Expr* value) {
    value = value->IgnoreParenCasts();
    if (const auto* reference = dyn_cast<DeclRefExpr>(value))
      return reference->getDecl();
    if (const auto* member = dyn_cast<MemberExpr>(value))
      return rootOf(member->getBase());
    if (const auto* sum = dyn_cast<BinaryOperator>(value); sum && sum->isAdditiveOp())
      return rootOf(sum->getLHS());
    if (Markers::isMarker(value))
      return rootOf(cast<CallExpr>(value)->getArg(0));
    return isa<CXXThisExpr>(value) ? std::optional<const ValueDecl*>(nullptr) : std::nullopt;
  }

  // What the expression reaches an element through: `p[i]`, `*p`, `p->member`, or `view(i)` that gives a reference.
  static const Expr* accessedBy(const Stmt* statement) {
    const Expr* pointer = nullptr;
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(statement))
      pointer = element->getBase();
    else if (const auto* unary = dyn_cast<UnaryOperator>(statement); unary && unary->getOpcode() == UO_Deref)
      pointer = unary->getSubExpr();
    else if (const auto* member = dyn_cast<MemberExpr>(statement); member && isa<FieldDecl>(member->getMemberDecl()))
      pointer = member->getBase();
    else if (const auto* call = dyn_cast<CXXOperatorCallExpr>(statement); call && call->isLValue())
      return llvm::is_contained({OO_Call, OO_Subscript}, call->getOperator()) ? call->getArg(0) : nullptr;
    // An array's elements are in the lambda itself.
    return pointer && pointer->IgnoreParenImpCasts()->getType()->isPointerType() ? pointer : nullptr;
  }

  // Whether the value can differ between threads, as `i < n` does. One that cannot is a flag of the launch.
  bool varies(const Stmt* value) const {
    if (const auto* reference = dyn_cast_or_null<DeclRefExpr>(value)) {
      const auto* variable = dyn_cast<VarDecl>(reference->getDecl());
      return variable && variable->getDeclContext() == function && !variable->isInitCapture() &&
             !flags.contains(variable);
    }
    return isa_and_nonnull<PseudoObjectExpr>(value) || isIndex(value) ||
           (value && llvm::any_of(value->children(), [&](const Stmt* part) { return varies(part); }));
  }

  // `threadIdx.x` as nvcc declares it. Clang's is a PseudoObjectExpr.
  static bool isIndex(const Stmt* value) {
    const auto* member = dyn_cast_or_null<MemberExpr>(value);
    const auto* whole = member ? dyn_cast<DeclRefExpr>(member->getBase()->IgnoreParenImpCasts()) : nullptr;
    return whole && whole->getDecl()->getIdentifier() && whole->getDecl()->getName().ends_with("Idx");
  }

  bool hasFlag(const Expr* condition) const {
    const auto* logic = dyn_cast_or_null<BinaryOperator>(condition ? condition->IgnoreParenImpCasts() : nullptr);
    if (logic && logic->isLogicalOp())
      return hasFlag(logic->getLHS()) || hasFlag(logic->getRHS());
    return condition && !varies(condition);
  }

  static const Expr* conditionOf(const Stmt* statement) {
    if (const auto* branch = dyn_cast<IfStmt>(statement))
      return branch->getCond();
    if (const auto* choice = dyn_cast<AbstractConditionalOperator>(statement))
      return choice->getCond();
    if (const auto* cases = dyn_cast<SwitchStmt>(statement))
      return cases->getCond();
    if (const auto* loop = dyn_cast<ForStmt>(statement))
      return loop->getCond();
    if (const auto* loop = dyn_cast<WhileStmt>(statement))
      return loop->getCond();
    const auto* logic = dyn_cast<BinaryOperator>(statement);
    return logic && logic->isLogicalOp() ? logic->getLHS() : nullptr;
  }

  // As `for (int k = 0; k < 3; k++)`.
  bool hasFixedRounds(const Stmt* statement) const {
    const auto* loop = dyn_cast<ForStmt>(statement);
    const auto* start = dyn_cast_or_null<DeclStmt>(loop ? loop->getInit() : nullptr);
    const auto* test = dyn_cast_or_null<BinaryOperator>(loop ? loop->getCond() : nullptr);
    const auto* counter = start && start->isSingleDecl() ? dyn_cast<VarDecl>(start->getSingleDecl()) : nullptr;
    if (!counter || !test || !llvm::is_contained({BO_LT, BO_LE}, test->getOpcode()) ||
        rootOf(test->getLHS()) != counter)
      return false;
    const auto number = [&](const Expr* it) {
      return it && !it->isValueDependent() ? it->getIntegerConstantExpr(counter->getASTContext()) : std::nullopt;
    };
    const auto first = number(counter->getInit()), end = number(test->getRHS());
    return first && end && llvm::APSInt::compareValues(*first, *end) < 0;
  }

  // How surely the parts of a statement run, if it does.
  Runs partsOf(const Stmt* statement) const {
    // `&p[i]` reads nothing.
    if (const auto* unary = dyn_cast<UnaryOperator>(statement); unary && unary->getOpcode() == UO_AddrOf)
      return Perhaps;
    const Expr* condition = conditionOf(statement);
    return !condition || hasFixedRounds(statement) ? Always : hasFlag(condition) ? Perhaps : InSomeThreads;
  }

  // Whether the object is a variable, `*this`, or a member of one, with no pointer on the way.
  static bool liesInRoot(const Expr* object) {
    object = object->IgnoreParenImpCasts();
    if (const auto* member = dyn_cast<MemberExpr>(object))
      return !member->getMemberDecl()->getType()->isReferenceType() && !member->getType()->isPointerType() &&
             liesInRoot(member->getBase());
    return isa<CXXThisExpr>(object) || (isa<DeclRefExpr>(object) && !object->getType()->isPointerType());
  }

  // The object that the expression only takes a number from: `grid.dx`, `grid.rows()` or `view.extent(0)`.
  static const Expr* measuredBy(const Stmt* statement) {
    const auto isNumber = [](const Expr* it) { return it->getType()->getBaseElementTypeUnsafe()->isArithmeticType(); };
    if (const auto* member = dyn_cast<MemberExpr>(statement))
      return isNumber(member) ? member : nullptr;
    const auto* call = dyn_cast<CXXMemberCallExpr>(statement);
    const CXXMethodDecl* method = call ? call->getMethodDecl() : nullptr;
    const bool measures = method && method->getIdentifier() &&
                          (llvm::is_contained(names::MEASURING_METHODS, method->getName()) ||
                           (call->getNumArgs() == 0 && call->isPRValue() && isNumber(call)));
    return measures ? call->getImplicitObjectArgument() : nullptr;
  }

  void count(const Stmt* statement, Runs runs) {
    if (isa<DeclRefExpr, CXXThisExpr>(statement))
      counts[rootOf(cast<Expr>(statement)).value_or(nullptr)].mentions++;
    if (const Expr* pointer = accessedBy(statement))
      if (const auto root = rootOf(pointer))
        counts[*root].access = std::min(counts[*root].access, std::max(runs, rest));
    if (const Expr* object = measuredBy(statement); object && liesInRoot(object))
      counts[rootOf(object).value_or(nullptr)].measures++;
  }

  void walk(const Stmt* statement, Runs runs) {
    if (!statement || isa<UnaryExprOrTypeTraitExpr>(statement))
      return;
    count(statement, runs);
    if (const auto* declarations = dyn_cast<DeclStmt>(statement))
      for (const Decl* declaration : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declaration)) {
          if (!varies(variable->getInit()))
            flags.insert(variable);
          // A lambda in a variable may never be called.
          if (const CXXRecordDecl* record = variable->getType()->getAsCXXRecordDecl(); record && record->isLambda())
            runs = Perhaps;
        }
    if (const auto* assignment = dyn_cast<BinaryOperator>(statement);
        assignment && assignment->isAssignmentOp() && varies(assignment->getRHS()))
      flags.erase(rootOf(assignment->getLHS()).value_or(nullptr));
    // An inner lambda's plain captures are no uses.
    if (const auto* inner = dyn_cast<LambdaExpr>(statement);
        inner && llvm::none_of(inner->captures(), [&](const LambdaCapture& it) { return inner->isInitCapture(&it); }))
      return walk(inner->getBody(), runs);
    // A loop's counter is known only after its first part.
    for (const Stmt* child : statement->children())
      walk(child, std::max(runs, partsOf(statement)));
    if (isa<ReturnStmt, ContinueStmt, BreakStmt, GotoStmt>(statement))
      rest = std::max(rest, runs);
  }

  const DeclContext* function;
  llvm::DenseMap<const ValueDecl*, Count> counts;
  // The locals that are equal in all threads, such as `bool has_bias = bias != nullptr`.
  llvm::DenseSet<const ValueDecl*> flags;
  // How surely the rest of the body runs, as after `if (!has_bias) return;`.
  Runs rest = Always;
};

// Whether this is a struct that cannot be indexed as a View can.
inline bool isPlainStruct(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  const auto lacksIndex = [](const CXXRecordDecl* it) {
    DeclarationNameTable& table = it->getASTContext().DeclarationNames;
    return it->lookup(table.getCXXOperatorName(OO_Call)).empty() &&
           it->lookup(table.getCXXOperatorName(OO_Subscript)).empty();
  };
  return record && record->hasDefinition() && lacksIndex(record) && record->forallBases(lacksIndex);
}

// nvcc's translation passes the captures to a wrapper, behind the lambda or a tag.
template <class Wrapping> std::vector<std::string> wrappedCaptures(const Wrapping* wrapping) {
  const auto* lambda = dyn_cast<LambdaExpr>(wrapping->getArg(0)->IgnoreUnlessSpelledInSource());
  const CaptureUses uses(lambda);
  std::vector<std::string> texts;
  for (const Expr* argument : llvm::drop_begin(wrapping->arguments())) {
    const auto* reference = dyn_cast<DeclRefExpr>(argument->IgnoreUnlessSpelledInSource());
    const LambdaCaptureKind kind = reference                              ? LCK_ByCopy
                                   : argument->getType()->isPointerType() ? LCK_This
                                                                          : LCK_StarThis;
    const auto* operand = dyn_cast<UnaryOperator>(argument->IgnoreUnlessSpelledInSource());
    const Expr* named = operand ? operand->getSubExpr() : argument;
    const bool isKnown = reference || isa<CXXThisExpr>(named->IgnoreUnlessSpelledInSource());
    texts.push_back(isKnown ? uses.of(reference ? reference->getDecl() : nullptr, kind) : "uthis");
    // With no body to read, a struct may be there for its numbers alone.
    if (!lambda && isPlainStruct(argument->getType()))
      texts.back().front() = 'm';
  }
  return texts;
}

// Does nothing unless the statement makes such a lambda. Call it before the statement's operands get markers.
inline void stateCaptures(const Stmt* statement, Markers& markers, const LangOptions& language) {
  const auto isNamed = [](const NamedDecl* it, StringRef name) {
    return it && it->getIdentifier() && it->getName() == name;
  };
  std::vector<std::string> texts;
  if (const auto* lambda = dyn_cast<LambdaExpr>(statement); lambda && language.CUDA && !language.CUDAIsDevice) {
    const CaptureUses uses(lambda);
    for (const LambdaCapture& capture : lambda->captures())
      texts.push_back(
          uses.of(capture.capturesVariable() ? capture.getCapturedVar() : nullptr, capture.getCaptureKind()));
    if (llvm::all_of(texts, [](const std::string& text) { return text.front() == 'u'; }))
      return;
  } else if (const auto* call = dyn_cast<CallExpr>(statement)) {
    if (isNamed(call->getDirectCallee(), names::NVCC_LAMBDA_MAKER) && call->getNumArgs() > 1)
      texts = wrappedCaptures(call);
  } else if (const auto* construction = dyn_cast<CXXConstructExpr>(statement)) {
    if (isNamed(construction->getConstructor()->getParent(), names::NVCC_DEVICE_LAMBDA) &&
        construction->getNumArgs() > 1)
      texts = wrappedCaptures(construction);
  }
  if (!texts.empty())
    markers.state(factsOf(names::MARKER_CAPTURES, llvm::join(texts, "-")), {cast<Expr>(statement)->getType()});
}

} // namespace typeart
