import Checker.Witness
/-! Judging a compiled submission against a compiled spec, without running the code of either. -/
namespace Checker
open Lean

structure Compiled where
  name : Array String
  file : String
  deriving FromJson

structure ProofJob where
  /-- Both lists are in import order. -/
  spec : Array Compiled
  submission : Array Compiled
  statement : Statement
  «theorem» : String
  witness : Option String
  deriving FromJson

def isTrusted (module : Name) : Bool := [`Init, `Std, `Lean, `Proofbook].contains module.getRoot

def readAll (modules : Array Compiled) : IO (Array (Name × ModuleData)) :=
  modules.mapM fun module => return (module.name.foldl .str .anonymous, ← readModule module.file)

def poolOf (modules : Array (Name × ModuleData)) (pool : Pool := {}) : Pool := modules.foldl (·.with ·.2) pool

/-- The last module that declares `name`, and those that it imports. Unrelated files may reuse each other's names. -/
def needed (modules : Array (Name × ModuleData)) (name : Name) : Array (Name × ModuleData) :=
  Array.reverse <| modules.foldr (init := #[]) fun (module, data) kept =>
    let wanted := if kept.isEmpty then data.constants.any (·.name == name)
      else kept.any (·.2.imports.any (·.module == module))
    if wanted then kept.push (module, data) else kept

/-- A definition that someone wrote, and not one of those that Lean makes for each inductive type. -/
def isDefinition (constant : ConstantInfo) : Bool :=
  let generated := [`casesOn, `recOn, `brecOn, `below, `noConfusion, `noConfusionType, `ctorIdx, `ctorElim, `ctorElimType]
  constant matches .defnInfo _ | .opaqueInfo _ | .inductInfo _ && !constant.name.components.any generated.contains

def judge (job : ProofJob) : CheckM (List (String × Json)) := do
  let theoremName := job.theorem.toName
  let spec ← readAll job.spec
  let submitted ← readAll job.submission
  let submission := needed submitted theoremName
  let imported := (spec ++ submission).flatMap (·.2.imports.map (·.module))
  let library := if job.statement matches .impossible .. then #[`Proofbook] else #[]
  let env ← importTrusted (#[`Init] ++ library ++ imported.filter isTrusted)
  -- 1. The statement is fixed from the spec alone, before anything submitted is looked at.
  let specPool := poolOf spec
  for name in job.statement.names do
    unless specPool.contains name do refuse "spec" s!"The spec does not define {name}."
  let (env, stated) ← admit env specPool job.statement.names
  let meant := stated.foldl (init := ({} : Pool)) fun meant constant => meant.insert constant.name constant
  for (module, data) in spec do
    for constant in data.constants do
      if meant[constant.name]?.any (!sameMeaning · constant) then
        refuse "spec" s!"The spec has two definitions of {constant.name}, one of them in {module}."
  let statement ← job.statement.term env
  -- 2. The theorem exists, and the kernel accepts all that it rests on.
  if submission.isEmpty then refuse "missing" s!"No submitted file declares {theoremName}."
  let pool := poolOf submission specPool
  let (env, used) ← admit env pool #[theoremName]
  -- 3. It proves the statement. An unfolded or renamed copy will do.
  let levels := ((env.toKernelEnv.find? theoremName).map (·.levelParams)).getD []
  let some env := prove env (.num `judged 0) statement (mkConst theoremName (levels.map fun _ => .zero))
    | refuse "statement" s!"{theoremName} proves something other than the statement."
  -- 4. The premises can hold.
  let witness ← match job.witness with
    | some name => checkWitness env specPool pool statement name.toName *> pure (some name)
    | none => findWitness env specPool pool statement
  let own (constants : Array ConstantInfo) (kind : ConstantInfo → Bool) :=
    listed <| (constants.filter fun constant => pool.contains constant.name && kind constant).map (privateToUserName ·.name)
      |>.filter fun name => !name.isInternalDetail
  return [("axioms", toJson ((← axiomsOf (stated ++ used)).eraseReps)), ("stated_with", toJson (own stated isDefinition)),
    ("definitions", toJson (own used isDefinition)), ("lemmas", toJson (own used (· matches .thmInfo _))),
    ("witness", toJson witness)]

/-- Replay every safe declaration of the given modules, which is how the library itself is checked. -/
def survey (modules : Array Compiled) : CheckM (List (String × Json)) := do
  let pool := poolOf (← readAll modules)
  let safe := pool.valuesArray.filter fun constant => !constant.isUnsafe && !constant.isPartial
  let (_, used) ← admit (← importTrusted #[`Init]) pool (safe.map (·.name))
  return [("axioms", toJson (← axiomsOf used)), ("lemmas", toJson (listed ((safe.filter (· matches .thmInfo _)).map (·.name))))]

end Checker
