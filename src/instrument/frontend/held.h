// Marks the two halves of an allocation that an object makes and a later conversion types:
//
//   Record record(n * sizeof(T));          the argument gets a `size` marker
//   T* items = (T*)record.data();          the operand gets a `held` marker, with T
//
// Sizes are passed to all kinds of function, so one is marked only once such a conversion has followed it.
#pragma once

#include "markers.h"
#include "sizes.h"

#include <deque>

namespace typeart {

class Held {
public:
  Held(ASTContext& context, Markers& markers, const Sizes& sizes) : context(context), markers(markers), sizes(sizes) {}

  // Call this for each statement, after its children. The arguments among `fixed` must stay as they are.
  void follow(Stmt* statement, const llvm::DenseSet<const Stmt*>& fixed) {
    if (!context.getLangOpts().CPlusPlus || context.getLangOpts().CUDAIsDevice)
      return;
    const auto* call = dyn_cast<CallExpr>(statement);
    if (isa<CXXConstructExpr>(statement) || (call && !call->getBuiltinCallee() && !Markers::isMarker(call))) {
      for (Stmt*& argument : statement->children())
        if (!fixed.contains(argument))
          remember(argument);
    } else if (auto* conversion = dyn_cast<CastExpr>(statement); conversion && convertsHeld(conversion)) {
      mark(conversion);
    }
  }

private:
  static constexpr size_t maxArguments = 16;

  // `make_shared<Record>(size)` takes a reference.
  void remember(Stmt*& argument) {
    auto* temporary = dyn_cast_or_null<MaterializeTemporaryExpr>(withoutMarker(argument));
    Stmt*& slot = temporary ? *temporary->child_begin() : argument;
    const auto* value = dyn_cast_or_null<Expr>(slot);
    if (!value || !value->isPRValue() || !value->getType()->isIntegerType() || isa<CXXDefaultArgExpr>(value) ||
        !llvm::is_contained({32U, 64U}, context.getIntWidth(value->getType())))
      return;
    arguments.push_front(&slot);
    arguments.resize(std::min(arguments.size(), maxArguments));
  }

  // A temporary's marker is `*marker(&temporary)`.
  static Stmt* withoutMarker(Stmt* argument) {
    auto* object = dyn_cast_or_null<UnaryOperator>(argument);
    if (!object || !Markers::isMarker(object->getSubExpr()))
      return argument;
    auto* address = dyn_cast<UnaryOperator>(cast<CallExpr>(object->getSubExpr())->getArg(0));
    return address ? address->getSubExpr() : argument;
  }

  // Whether the operand is a `void*` such as `record.data()` or `record->elements`.
  static bool convertsHeld(const CastExpr* conversion) {
    const Expr* operand = conversion->getSubExpr();
    if (conversion->getCastKind() != CK_BitCast || !conversion->getType()->isObjectPointerType() ||
        !operand->getType()->isVoidPointerType())
      return false;
    if (Markers::isMarker(operand))
      operand = cast<CallExpr>(operand)->getArg(0);
    const auto* call = dyn_cast<CXXMemberCallExpr>(operand->IgnoreParenImpCasts());
    return call ? call->getNumArgs() == 0 : isa<MemberExpr>(operand->IgnoreParenImpCasts());
  }

  void mark(CastExpr* conversion) {
    const QualType pointee = conversion->getType()->getPointeeType();
    const auto isOfPointee = [&](const Sizes::Token& token) {
      return token.code == 's' && context.hasSameUnqualifiedType(token.type, pointee);
    };
    for (Stmt** slot : arguments) {
      auto* size = cast<Expr>(*slot);
      const Sizes::Formula formula = sizes.of(size);
      if (llvm::none_of(formula, isOfPointee))
        continue;
      std::vector<QualType> types{context.VoidTy};
      if (const std::string facts = factsOf(names::MARKER_SIZE, Sizes::spell(formula, types)); !Markers::isMarker(size))
        *slot = markers.mark(size, facts, types);
      return conversion->setSubExpr(markers.mark(conversion->getSubExpr(), names::MARKER_HELD, {pointee}));
    }
  }

  ASTContext& context;
  Markers& markers;
  const Sizes& sizes;
  // The latest comes first.
  std::deque<Stmt**> arguments;
};

} // namespace typeart
