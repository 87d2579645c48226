// Marks the two halves of an allocation that an object makes and a later conversion types:
//
//   Record record(n * sizeof(T));          the argument gets a `size` marker
//   T* items = (T*)record.data();          the operand gets a `held` marker, with T
//
// The call must make the object, since a method such as `reserve` belongs to a workspace, which holds one type after
// another. Sizes are passed to all kinds of constructor, so one is marked only once such a conversion has followed it.
#pragma once

#include "markers.h"
#include "sizes.h"

#include <deque>

namespace typeart {

class Held {
public:
  // `owner` is the function or the variable.
  Held(ASTContext& context, Markers& markers, const Sizes& sizes, const Decl* owner)
      : context(context), markers(markers), sizes(sizes), constructor(dyn_cast<CXXConstructorDecl>(owner)) {}

  // Call this for each statement, after its children. The arguments among `fixed` must stay as they are.
  void follow(Stmt* statement, const llvm::DenseSet<const Stmt*>& fixed) {
    if (!context.getLangOpts().CPlusPlus || context.getLangOpts().CUDAIsDevice)
      return;
    if (isa<CXXConstructExpr, CallExpr>(statement) && !Markers::isMarker(statement)) {
      const bool isMaker = makesObject(cast<Expr>(statement));
      // The size of what may be an allocator has its marker already.
      for (Stmt*& argument : statement->children())
        if (argument && !fixed.contains(argument) && (isMaker || Markers::isMarker(argument)))
          remember(argument, isMaker);
    } else if (auto* conversion = dyn_cast<CastExpr>(statement);
               conversion && retypes(conversion) && pointsToBytes(conversion->getSubExpr())) {
      mark(conversion);
    }
  }

private:
  static constexpr size_t maxArguments = 16;

  struct Argument {
    Stmt** slot;
    bool isOfMaker;
  };

  // A constructor, or a factory such as `make_shared<Record>`.
  static bool makesObject(const Expr* call) {
    const QualType type = call->getType();
    return call->isPRValue() && (type->isPointerType() ? type->getPointeeType() : type)->isRecordType();
  }

  // `make_shared<Record>(size)` takes a reference, to a temporary or to a variable.
  static Stmt** valueOf(Stmt*& argument) {
    if (auto* temporary = dyn_cast<MaterializeTemporaryExpr>(withoutMarker(argument)))
      return &*temporary->child_begin();
    auto* reference = dyn_cast<DeclRefExpr>(argument);
    auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    const bool isLocal = variable && variable->hasLocalStorage() && !isa<ParmVarDecl>(variable) &&
                         !reference->refersToEnclosingVariableOrCapture();
    return isLocal && variable->hasInit() && !variable->isConstexpr() ? variable->getInitAddress() : &argument;
  }

  void remember(Stmt*& argument, bool isOfMaker) {
    Stmt** slot = valueOf(argument);
    const auto* value = dyn_cast_or_null<Expr>(*slot);
    if (!value || !value->isPRValue() || !value->getType()->isIntegerType() || isa<CXXDefaultArgExpr>(value) ||
        !llvm::is_contained({32U, 64U}, context.getIntWidth(value->getType())))
      return;
    arguments.push_front({slot, isOfMaker});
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

  static bool pointsToBytes(const Expr* value) {
    const QualType pointee = value->getType()->getPointeeType();
    return !pointee.isNull() && (pointee->isVoidType() || pointee->isCharType() || pointee->isStdByteType());
  }

  static bool retypes(const CastExpr* conversion) {
    return conversion->getCastKind() == CK_BitCast && conversion->getType()->isObjectPointerType() &&
           !pointsToBytes(conversion);
  }

  static const Expr* bare(const Expr* value) {
    value = value->IgnoreParenCasts();
    return Markers::isMarker(value) ? bare(cast<CallExpr>(value)->getArg(0)) : value;
  }

  // As `record.data()` or `record->elements`. What a `vector<char>` holds stays characters.
  static bool isOfObject(const Expr* pointer) {
    const auto* call = dyn_cast<CXXMemberCallExpr>(pointer);
    const CXXRecordDecl* record = call ? call->getRecordDecl() : nullptr;
    return record ? call->getNumArgs() == 0 && (pointer->getType()->isVoidPointerType() || !record->isInStdNamespace())
                  : isa<MemberExpr>(pointer);
  }

  bool hasSizeOf(const Sizes::Formula& formula, QualType type) const {
    return llvm::any_of(formula, [&](const Sizes::Token& token) {
      return token.code == 's' && context.hasSameUnqualifiedType(token.type, type);
    });
  }

  // Whether the code converts a pointer to a type that the size has no room for, and so may be dividing the block.
  bool carves(const Stmt* code, const Sizes::Formula& formula) const {
    const auto* conversion = dyn_cast_or_null<CastExpr>(code);
    if (conversion && retypes(conversion) && !conversion->getType()->getPointeeType()->isPointerType() &&
        !hasSizeOf(formula, conversion->getType()->getPointeeType()))
      return true;
    return code && llvm::any_of(code->children(), [&](const Stmt* part) { return carves(part, formula); });
  }

  // Anywhere, the operand may be an object's `void*`. A constructor may also have characters, a variable or an offset.
  bool mayBeBlockOf(const Expr* operand, const Argument& argument, const Sizes::Formula& formula) const {
    if (isOfObject(operand) && operand->getType()->isVoidPointerType())
      return argument.isOfMaker;
    const auto* sum = dyn_cast<BinaryOperator>(operand);
    const bool hasOffset = sum && sum->getOpcode() == BO_Add;
    const Expr* start = hasOffset ? bare(sum->getLHS()) : operand;
    const auto isCarving = [&](const CXXCtorInitializer* it) { return carves(it->getInit(), formula); };
    return constructor && (argument.isOfMaker || hasOffset) && pointsToBytes(start) &&
           (isOfObject(start) || isa<DeclRefExpr>(start)) && llvm::none_of(constructor->inits(), isCarving) &&
           !carves(constructor->getBody(), formula);
  }

  void mark(CastExpr* conversion) {
    const QualType pointee = conversion->getType()->getPointeeType();
    for (const Argument& argument : arguments) {
      auto* size = cast<Expr>(*argument.slot);
      const Sizes::Formula formula = sizes.of(size);
      if (!hasSizeOf(formula, pointee) || !mayBeBlockOf(bare(conversion->getSubExpr()), argument, formula))
        continue;
      std::vector<QualType> types{context.VoidTy};
      if (const std::string facts = factsOf(names::MARKER_SIZE, Sizes::spell(formula, types)); !Markers::isMarker(size))
        *argument.slot = markers.mark(size, facts, types);
      return conversion->setSubExpr(markers.mark(conversion->getSubExpr(), names::MARKER_HELD, {pointee}));
    }
  }

  ASTContext& context;
  Markers& markers;
  const Sizes& sizes;
  // Null unless the code is a constructor's.
  const CXXConstructorDecl* constructor;
  // The latest comes first.
  std::deque<Argument> arguments;
};

} // namespace typeart
