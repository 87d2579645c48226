// Spells out what a size expression is made of, in postfix notation, for memory/heap/size.rs to judge:
//
//   1 to 8  sizeof that type        A  sum or difference    D  quotient or mask
//   c       a constant              P  product              F  passed through a function
//   n       any other number        E  either of the two    x  too long to spell
//
// So `n * sizeof(double) + 8` is "n1PcA". A local variable stands for what was assigned to it earlier in the source.
#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"

#include <string>
#include <vector>

namespace typeart {
using namespace clang;

class Sizes {
public:
  struct Token {
    char code;
    QualType type;
  };
  using Formula = std::vector<Token>;

  static bool hasSizeof(const Formula& formula) {
    return llvm::any_of(formula, [](const Token& token) { return token.code == 's' || token.code == 'x'; });
  }

  // Appends the formula's types to `types`, and numbers them by their position there.
  static std::string spell(const Formula& formula, std::vector<QualType>& types) {
    std::string text;
    for (const Token& token : formula) {
      if (token.code == 's' && !llvm::is_contained(types, token.type))
        types.push_back(token.type);
      text += token.code == 's' ? static_cast<char>('0' + (llvm::find(types, token.type) - types.begin())) : token.code;
    }
    if (types.size() <= maxTypes)
      return text;
    types.resize(1);
    return "x";
  }

  Formula of(const Expr* expression, unsigned depth = 0) const {
    expression = expression->IgnoreParenCasts();
    if (depth > maxDepth)
      return {{'n', {}}};
    const auto part = [&](const Expr* operand) { return of(operand, depth + 1); };
    if (const auto* trait = dyn_cast<UnaryExprOrTypeTraitExpr>(expression); trait && trait->getKind() == UETT_SizeOf) {
      const Formula size{{'s', trait->getTypeOfArgument().getNonReferenceType()}};
      return size.front().type->isArrayType() ? join(size, {{'n', {}}}, 'P') : size;
    }
    if (const auto* offset = dyn_cast<OffsetOfExpr>(expression))
      return join({{'s', offset->getTypeSourceInfo()->getType()}}, {{'n', {}}}, 'A');
    if (const auto* choice = dyn_cast<AbstractConditionalOperator>(expression))
      return join(part(choice->getTrueExpr()), part(choice->getFalseExpr()), 'E');
    if (const auto* unary = dyn_cast<UnaryOperator>(expression); unary && unary->isArithmeticOp())
      return unary->getOpcode() == UO_LNot ? Formula{{'n', {}}} : part(unary->getSubExpr());
    if (const auto* binary = dyn_cast<BinaryOperator>(expression)) {
      if (binary->isCommaOp() || binary->getOpcode() == BO_Assign)
        return part(binary->getRHS());
      if (isPadding(binary))
        return {{'c', {}}};
      if (const char code = codeOf(binary))
        return join(part(binary->getLHS()), part(binary->getRHS()), code);
    }
    if (const auto* call = dyn_cast<CallExpr>(expression))
      return ofCall(call, depth + 4);
    if (const auto* reference = dyn_cast<DeclRefExpr>(expression))
      return ofName(reference->getDecl(), depth + 4);
    if (const auto* member = dyn_cast<MemberExpr>(expression))
      return ofName(member->getMemberDecl(), depth + 4);
    return {{isa<IntegerLiteral>(expression) ? 'c' : 'n', {}}};
  }

  // Call this for each statement, after its children.
  void follow(const Stmt* statement) {
    if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
      for (const Decl* declaration : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declaration); isTracked(variable))
          values[variable] = variable->hasInit() ? of(variable->getInit()) : Formula{{'c', {}}};
    } else if (const auto* binary = dyn_cast<BinaryOperator>(statement); binary && binary->isAssignmentOp()) {
      if (const VarDecl* variable = tracked(binary->getLHS()))
        assign(variable, of(binary));
    } else if (const auto* unary = dyn_cast<UnaryOperator>(statement); unary && unary->getOpcode() == UO_AddrOf) {
      lose(unary->getSubExpr());
    } else if (const auto* call = dyn_cast<CallExpr>(statement)) {
      for (const Expr* argument : call->arguments())
        lose(argument);
    }
  }

  // After code that may not run, or not all of it, a variable may hold any value that it had there.
  size_t enterBranch() const { return overwritten.size(); }
  void leaveBranch(size_t entered) {
    for (const auto& [variable, earlier] : ArrayRef(overwritten).drop_front(entered))
      values[variable] = join(values[variable], earlier, 'E');
    // An enclosing branch needs only the oldest value of each variable, since the others are joined now.
    llvm::DenseSet<const VarDecl*> kept;
    overwritten.erase(std::remove_if(overwritten.begin() + static_cast<ptrdiff_t>(entered), overwritten.end(),
                                     [&](const auto& entry) { return !kept.insert(entry.first).second; }),
                      overwritten.end());
  }

private:
  static constexpr size_t maxTokens = 96, maxTypes = 9, maxDepth = 32;

  static char codeOf(const BinaryOperator* binary) {
    const BinaryOperatorKind kind = binary->getOpcode();
    switch (binary->isCompoundAssignmentOp() ? BinaryOperator::getOpForCompoundAssignment(kind) : kind) {
    case BO_Add:
    case BO_Sub:
    case BO_Or:
      return 'A';
    case BO_Mul:
    case BO_Shl:
      return 'P';
    case BO_Div:
    case BO_Shr:
    case BO_And:
      return 'D';
    default:
      return 0;
    }
  }

  // `size % alignment` and `alignment - size % alignment` are as small as a constant.
  static bool isPadding(const BinaryOperator* binary) {
    const auto* right = dyn_cast<BinaryOperator>(binary->getRHS()->IgnoreParenCasts());
    return binary->getOpcode() == BO_Rem || (binary->getOpcode() == BO_Sub && right && right->getOpcode() == BO_Rem &&
                                             Expr::isSameComparisonOperand(binary->getLHS(), right->getRHS()));
  }

  static Formula join(Formula left, const Formula& right, char code) {
    if (!hasSizeof(left) && !hasSizeof(right))
      return {{left.front().code == 'c' && right.front().code == 'c' ? 'c' : 'n', {}}};
    if (left.size() + right.size() >= maxTokens)
      return {{'x', {}}};
    llvm::append_range(left, right);
    left.push_back({code, {}});
    return left;
  }

  // For `round_up(n * sizeof(T))`: joins the integer arguments and, if the body is in sight, its last `return`.
  Formula ofCall(const CallExpr* call, unsigned depth) const {
    Formula result{{'n', {}}};
    const FunctionDecl* callee = call->getDirectCallee();
    if (const auto* body = dyn_cast_or_null<CompoundStmt>(callee ? callee->getBody() : nullptr))
      if (const auto* last = dyn_cast_or_null<ReturnStmt>(body->body_back()); last && last->getRetValue())
        result = join(result, of(last->getRetValue(), depth), 'F');
    for (const Expr* argument : call->arguments())
      if (argument->getType()->isIntegerType())
        result = join(result, of(argument, depth), 'F');
    return result;
  }

  Formula ofName(const ValueDecl* name, unsigned depth) const {
    if (const auto* enumerator = dyn_cast<EnumConstantDecl>(name))
      return enumerator->getInitExpr() ? of(enumerator->getInitExpr(), depth) : Formula{{'c', {}}};
    const auto* variable = dyn_cast<VarDecl>(name);
    if (const auto known = values.find(variable); known != values.end())
      return known->second;
    if (variable && variable->getType().isConstQualified() && !isa<ParmVarDecl>(variable) &&
        variable->getAnyInitializer())
      return of(variable->getAnyInitializer(), depth);
    return {{'n', {}}};
  }

  static bool isTracked(const VarDecl* variable) {
    return variable && variable->hasLocalStorage() && variable->getType()->isIntegerType();
  }

  static const VarDecl* tracked(const Expr* expression) {
    const auto* reference = dyn_cast<DeclRefExpr>(expression->IgnoreParens());
    const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    return isTracked(variable) ? variable : nullptr;
  }

  void assign(const VarDecl* variable, Formula value) {
    overwritten.emplace_back(variable, ofName(variable, 0));
    values[variable] = std::move(value);
  }

  // After `f(&size)`, the variable may still hold its formula, or anything else.
  void lose(const Expr* object) {
    if (const VarDecl* variable = tracked(object))
      assign(variable, join({{'n', {}}}, ofName(variable, 0), 'F'));
  }

  llvm::DenseMap<const VarDecl*, Formula> values;
  std::vector<std::pair<const VarDecl*, Formula>> overwritten;
};

} // namespace typeart
