// States what a lambda that may run on a GPU does with its captures, so that a launch can tell a host pointer that the
// kernel will follow from one that it only carries. The marker is `captures`, with the lambda's type. It has a letter
// of `CaptureUse` (layout/gpu.rs) and a name for each capture: `[=](int i) { if (i < n) x[i] = 0; }` is "un-ax".
#pragma once

#include "markers.h"

#include "clang/AST/StmtCXX.h"

namespace typeart {

class CaptureUses {
public:
  // Without a body, every use is unknown.
  explicit CaptureUses(const LambdaExpr* lambda) : function(lambda ? lambda->getCallOperator() : nullptr) {
    if (lambda)
      walk(lambda->getBody(), false);
  }

  // A null variable is `this`.
  std::string of(const ValueDecl* variable) const {
    const Count count = counts.lookup(variable);
    const char* letter = count.isAccessed ? "a" : count.measures != 0 && count.measures == count.mentions ? "m" : "u";
    return letter + (variable ? variable->getName().str() : "this");
  }

private:
  struct Count {
    unsigned mentions = 0, measures = 0;
    bool isAccessed = false;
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

  void count(const Stmt* statement, bool isOptional) {
    if (isa<DeclRefExpr, CXXThisExpr>(statement))
      counts[rootOf(cast<Expr>(statement)).value_or(nullptr)].mentions++;
    if (const Expr* pointer = accessedBy(statement); pointer && !isOptional && !mayHaveLeft)
      if (const auto root = rootOf(pointer))
        counts[*root].isAccessed = true;
    const auto* call = dyn_cast<CXXMemberCallExpr>(statement);
    const CXXMethodDecl* method = call ? call->getMethodDecl() : nullptr;
    if (method && method->getIdentifier() && llvm::is_contained(names::MEASURING_METHODS, method->getName()) &&
        !call->getImplicitObjectArgument()->getType()->isPointerType())
      if (const auto root = rootOf(call->getImplicitObjectArgument()))
        counts[*root].measures++;
  }

  // `isOptional` says that a flag may skip the statement.
  void walk(const Stmt* statement, bool isOptional) {
    if (!statement || isa<UnaryExprOrTypeTraitExpr>(statement))
      return;
    count(statement, isOptional);
    if (const auto* declarations = dyn_cast<DeclStmt>(statement))
      for (const Decl* declaration : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declaration);
            variable && (variable->getType()->isBooleanType() || variable->getType().isConstQualified()) &&
            !varies(variable->getInit()))
          flags.insert(variable);
    // `&p[i]` reads nothing.
    const auto* unary = dyn_cast<UnaryOperator>(statement);
    const bool skips = hasFlag(conditionOf(statement)) || (unary && unary->getOpcode() == UO_AddrOf);
    for (const Stmt* child : statement->children())
      walk(child, isOptional || skips);
    mayHaveLeft |= isOptional && isa<ReturnStmt, ContinueStmt, BreakStmt, GotoStmt>(statement);
  }

  const DeclContext* function;
  llvm::DenseMap<const ValueDecl*, Count> counts;
  // Locals such as `bool has_bias = bias != nullptr`.
  llvm::DenseSet<const ValueDecl*> flags;
  // A flag may have ended the body, as in `if (!has_bias) return;`.
  bool mayHaveLeft = false;
};

// nvcc's translation passes the captures to a wrapper, behind the lambda or a tag.
template <class Wrapping> std::vector<std::string> wrappedCaptures(const Wrapping* wrapping) {
  const CaptureUses uses(dyn_cast<LambdaExpr>(wrapping->getArg(0)->IgnoreUnlessSpelledInSource()));
  std::vector<std::string> texts;
  for (const Expr* argument : llvm::drop_begin(wrapping->arguments())) {
    const auto* reference = dyn_cast<DeclRefExpr>(argument->IgnoreUnlessSpelledInSource());
    // For a copy of `*this`, the uses of `this` say nothing.
    const bool isKnown = reference || isa<CXXThisExpr>(argument->IgnoreUnlessSpelledInSource());
    texts.push_back(isKnown ? uses.of(reference ? reference->getDecl() : nullptr) : "uthis");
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
      texts.push_back(capture.capturesVariable()             ? uses.of(capture.getCapturedVar())
                      : capture.getCaptureKind() == LCK_This ? uses.of(nullptr)
                                                             : "uthis");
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
