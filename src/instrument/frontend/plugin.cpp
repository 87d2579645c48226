// The Clang plugin. It has Clang emit the debug information that the pass takes types from, and forwards
// as markers what that information lacks. It decides which expressions get a marker, and leaves to the pass
// which type a block gets.
//
// A function is rewritten just before code is generated for it: at once if it must be emitted, and
// otherwise at the end of the unit, when Sema has no more use for it.
#include "names.h"
#include "rewriter.h"

#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "llvm/Support/Path.h"

namespace typeart {
namespace {

bool isHost(const LangOptions& language) {
  return !language.OpenMPIsTargetDevice && !language.CUDAIsDevice && !language.SYCLIsDevice && !language.OpenCL &&
         !language.HLSL;
}

class Consumer : public ASTConsumer {
public:
  Consumer(CompilerInstance& compiler, std::vector<std::string> unitFacts, bool ownsTypes)
      : compiler(compiler), unitFacts(std::move(unitFacts)), longNames(compiler.getCodeGenOpts()),
        ownsTypes(ownsTypes) {}

  ASTMutationListener* GetASTMutationListener() override { return ownsTypes ? &longNames : nullptr; }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl* declaration : group)
      consider(declaration);
    return true;
  }

  void HandleInlineFunctionDefinition(FunctionDecl* function) override { consider(function); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl* variable) override { consider(variable); }

  void HandleTranslationUnit(ASTContext& /*context*/) override {
    if (failed())
      return;
    for (const std::string& facts : unitFacts)
      markers().state(facts, {});
    while (!deferred.empty())
      if (FunctionDecl* function = deferred.pop_back_val(); function->isUsed() || function->isVirtualAsWritten())
        rewrite(function);
  }

private:
  bool failed() const { return compiler.getDiagnostics().hasErrorOccurred(); }

  Markers& markers() {
    if (!allMarkers)
      allMarkers.emplace(compiler.getASTContext(), compiler.getASTConsumer(), compiler.getLangOpts().CurrentModule);
    return *allMarkers;
  }

  // Device code needs markers only to type its heap blocks, so only in CUDA and HIP, and only if it has included
  // typeart_device.h.
  bool needsMarkers() const {
    const IdentifierTable& identifiers = compiler.getASTContext().Idents;
    return isHost(compiler.getLangOpts()) ||
           (compiler.getLangOpts().CUDAIsDevice && identifiers.find(names::KERNEL_FIND) != identifiers.end());
  }

  // A request may outlive a local's scope. At -O0, Clang marks where that ends only for this option, which does nothing
  // else without a sanitizer.
  void markEndsOfScopes() {
    if (isHost(compiler.getLangOpts()) && compiler.getLangOpts().Sanitize.empty())
      compiler.getCodeGenOpts().SanitizeAddressUseAfterScope = true;
  }

  void consider(Decl* declaration) {
    if (failed() || declaration->isTemplated() || !needsMarkers())
      return;
    if (auto* function = dyn_cast<FunctionDecl>(declaration)) {
      if (function->getIdentifier() && function->getName() == names::MPI_WAIT)
        markEndsOfScopes();
      if (!function->doesThisDeclarationHaveABody() || Markers::isMarker(function))
        return;
      // HIP gives a kernel's stub no debug information, and launches are checked against its parameters.
      if (const auto* hidden = function->getAttr<NoDebugAttr>();
          hidden && hidden->isImplicit() && function->hasAttr<CUDAGlobalAttr>())
        function->dropAttr<NoDebugAttr>();
      // The linkage of a member is not settled before its class has a name.
      if (!function->isInlined() || function->isTemplateInstantiation() || !isa<CXXMethodDecl>(function))
        if (compiler.getASTContext().DeclMustBeEmitted(function))
          return rewrite(function);
      deferred.push_back(function);
    } else if (auto* variable = dyn_cast<VarDecl>(declaration)) {
      if (variable->isThisDeclarationADefinition() != VarDecl::DeclarationOnly || variable->hasAttr<CUDASharedAttr>())
        withRewriter(variable, [&](Rewriter& rewriter) { rewriter.rewriteVariable(variable); });
    } else if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(declaration)) {
      for (Decl* inner : cast<DeclContext>(declaration)->noload_decls())
        consider(inner);
    }
  }

  // Clang never shows a consumer implicit members, or the functions of precompiled headers and modules. They are
  // found by following the references in the code that is rewritten.
  void withRewriter(const Decl* owner, llvm::function_ref<void(Rewriter&)> work) {
    const auto reach = [&](FunctionDecl* function) {
      if (function && !Markers::isMarker(function) && reached.insert(function).second)
        deferred.push_back(function);
    };
    Rewriter rewriter(compiler.getASTContext(), markers(), owner, reach);
    work(rewriter);
  }

  void rewrite(FunctionDecl* declared) {
    FunctionDecl* function = declared->getDefinition();
    if (!function || function->isTemplated() || function->isConsteval() || !rewritten.insert(function).second)
      return;
    withRewriter(function, [&](Rewriter& rewriter) {
      for (const ParmVarDecl* parameter : function->parameters())
        markers().stateVirtualBases(parameter->getType());
      if (auto* constructor = dyn_cast<CXXConstructorDecl>(function)) {
        for (CXXCtorInitializer*& initialiser : constructor->inits())
          rewriter.rewriteInitialiser(initialiser);
        // Other files may hold this class by a declaration.
        markers().stateVirtualBases(constructor->getFunctionObjectParameterType());
        for (CXXMethodDecl* method : constructor->getParent()->methods())
          if (method->isVirtual() && reached.insert(method).second)
            deferred.push_back(method);
      }
      rewriter.rewriteBody(function);
    });
  }

  CompilerInstance& compiler;
  std::vector<std::string> unitFacts;
  LongNames longNames;
  // Whether the types in the debug information are only for the pass.
  bool ownsTypes;
  std::optional<Markers> allMarkers;
  SmallVector<FunctionDecl*> deferred;
  llvm::DenseSet<const FunctionDecl*> reached, rewritten;
};

// Whether the pass will run, and strip the debug information again. With -save-temps it does in a later job.
bool isDescribedDevice(const CompilerInstance& compiler) {
  const LangOptions& language = compiler.getLangOpts();
  const llvm::Triple& triple = compiler.getTarget().getTriple();
  return (language.CUDAIsDevice || language.OpenCL) &&
         (triple.isNVPTX() || triple.isAMDGCN() || (triple.isSPIRV() && !compiler.getCodeGenOpts().DisableLLVMPasses));
}

bool generatesCode(const CompilerInstance& compiler) {
  return llvm::is_contained({frontend::EmitAssembly, frontend::EmitBC, frontend::EmitLLVM, frontend::EmitLLVMOnly,
                             frontend::EmitCodeGenOnly, frontend::EmitObj},
                            compiler.getFrontendOpts().ProgramAction);
}

// As debug information would have it: after -ffile-compilation-dir, and the last -ffile-prefix-map that applies.
std::string compileDirectory(const CodeGenOptions& options) {
  SmallString<256> directory(options.DebugCompilationDir);
  for (const auto& [from, to] : llvm::reverse(options.DebugPrefixMap))
    if (llvm::sys::path::replace_path_prefix(directory, from, to))
      break;
  return directory.str().str();
}

// Returns the name of what the user asked for, for the pass to strip down to.
StringRef raiseDebugInfo(CodeGenOptions& options) {
  using namespace llvm::codegenoptions;
  const DebugInfoKind asked = options.getDebugInfo();
  if (options.hasReducedDebugInfo())
    return "types";
  options.setDebugInfo(FullDebugInfo);
  options.setAssignmentTrackingMode(CodeGenOptions::AssignmentTrackingOpts::Disabled);
  options.MacroDebugInfo = false;
  // The pass reads no list of methods, and making them is half the cost of describing a C++ class.
  options.DebugOmitUnreferencedMethods = true;
  version::omitLinkageNamesOfStructors(options);
  if (asked != NoDebugInfo)
    return asked == LocTrackingOnly ? "locations" : asked == DebugDirectivesOnly ? "directives" : "lines";
  // gcov reads positions, whatever the level.
  if (!options.CoverageNotesFile.empty() || !options.CoverageDataFile.empty())
    return "locations";
  // Without this, the folder of the build would decide how file names are split.
  options.DebugCompilationDir = ".";
  return "none";
}

class Action : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef /*file*/) override {
    if (!generatesCode(compiler) || !(isHost(compiler.getLangOpts()) || isDescribedDevice(compiler)))
      return std::make_unique<ASTConsumer>();
    CodeGenOptions& options = compiler.getCodeGenOpts();
    const std::string directory = factsOf(names::MARKER_DIRECTORY, llvm::toHex(compileDirectory(options)));
    const bool ownsTypes = !options.hasReducedDebugInfo();
    const std::string facts = factsOf(names::MARKER_UNIT, raiseDebugInfo(options)) +
                              (options.DataSections ? "_sections" : "") +
                              (compiler.getLangOpts().GPURelocatableDeviceCode ? "_relocatable" : "");
    return std::make_unique<Consumer>(compiler, std::vector{facts, directory}, ownsTypes);
  }

  bool ParseArgs(const CompilerInstance& /*compiler*/, const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<Action> registration("typeart", "forwards types to the typeart pass");

} // namespace
} // namespace typeart
