import Lean.Replay
import Lean.Util.Path
/-! Taking untrusted declarations, read as data, into an environment that the kernel has checked. -/
namespace Checker
open Lean

structure Refusal where
  code : String
  reason : String
  axioms : Array String := #[]

abbrev CheckM := ExceptT Refusal IO

def refuse {α} (code reason : String) : CheckM α := throw { code, reason }

abbrev Pool := Std.HashMap Name ConstantInfo

def allowedAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

/-- The names that a constant mentions. Lean's `getUsedConstants` leaves out the structure of a projection. -/
def mentions (constant : ConstantInfo) : Array Name := Id.run do
  let mut names := match constant with
    | .inductInfo info => (info.all ++ info.ctors).toArray
    | .ctorInfo info => #[info.induct]
    | .recInfo info => info.all.toArray
    | _ => #[]
  let mut pending := #[constant.type] ++ (constant.value? (allowOpaque := true)).toArray
  let mut seen : Std.HashSet Expr := {}
  while !pending.isEmpty do
    let term := pending.back!
    pending := pending.pop
    let (known, more) := seen.containsThenInsert term
    seen := more
    if known then continue
    match term with
    | .const name _ => names := names.push name
    | .proj name _ body => names := names.push name; pending := pending.push body
    | .app a b | .lam _ a b _ | .forallE _ a b _ => pending := (pending.push a).push b
    | .letE _ a b c _ => pending := ((pending.push a).push b).push c
    | .mdata _ body => pending := pending.push body
    | _ => pure ()
  return names

/-- All that `roots` rest on, themselves included. -/
def closure (find : Name → Option ConstantInfo) (roots : Array Name) : Array ConstantInfo := Id.run do
  let mut pending := roots
  let mut seen : Std.HashSet Name := {}
  let mut found := #[]
  while !pending.isEmpty do
    let name := pending.back!
    pending := pending.pop
    let (known, more) := seen.containsThenInsert name
    seen := more
    if known then continue
    if let some constant := find name then
      found := found.push constant
      pending := pending ++ mentions constant
  return found

def listed (names : Array Name) : Array String := (names.map toString).qsort (· < ·)

/-- The axioms among `constants`, which must all be allowed ones. -/
def axiomsOf (constants : Array ConstantInfo) : CheckM (Array String) := do
  let axioms := (constants.filter (· matches .axiomInfo _)).map (·.name)
  let others := axioms.filter (!allowedAxioms.contains ·)
  unless others.isEmpty do
    let hint := if others.contains ``sorryAx then " (sorryAx stands for an unfinished proof)" else ""
    let reason := s!"It rests on an axiom that is not allowed: {", ".intercalate (listed others).toList}{hint}."
    throwThe Refusal { code := "axiom", reason, axioms := listed axioms }
  return listed axioms

/-- Only for the diagnosis. Where two constants share a name, the one already checked is the one in force. -/
def sameMeaning (a b : ConstantInfo) : Bool :=
  a.levelParams == b.levelParams && a.type == b.type && match a, b with
    | .thmInfo _, .thmInfo _ => true
    | .inductInfo a, .inductInfo b => a.ctors == b.ctors
    | _, _ => a.value? (allowOpaque := true) == b.value? (allowOpaque := true)

/-- Add to `env` what `roots` need from `pool`. Returns the new environment, and all that `roots` rest on. -/
def admit (env : Environment) (pool : Pool) (roots : Array Name) : CheckM (Environment × Array ConstantInfo) := do
  let checked := env.toKernelEnv.find?
  -- 1. Nothing is unsafe or partial, which `replay` would skip without a word,
  for constant in closure (pool[·]?) roots do
    if constant.isUnsafe || constant.isPartial then
      refuse "unsafe" s!"{constant.name} is unsafe or partial, so the kernel cannot check it."
    -- 2. nothing takes the name of something else,
    if (checked constant.name).any (!sameMeaning · constant) then
      refuse "redefined" s!"{constant.name} differs from the definition of that name in the statement or the libraries."
  -- 3. there is no other axiom. This comes before the kernel, which would run compiled code for `Lean.reduceBool`,
  let used := closure (fun name => checked name <|> pool[name]?) roots
  discard <| axiomsOf used
  -- 4. and the kernel accepts each new declaration.
  let fresh := used.foldl (init := {}) fun fresh constant =>
    if (checked constant.name).isSome then fresh else fresh.insert constant.name constant
  match ← (env.replay fresh).toBaseIO with
  | .ok env => return (env, used)
  | .error error => refuse "kernel" s!"The kernel found an error {error}"

def declare (env : Environment) (declaration : Declaration) : Option Environment :=
  (env.toKernelEnv.addDeclCore 0 0 declaration none).toOption.map .ofKernelEnv

def prove (env : Environment) (name : Name) (type value : Expr) : Option Environment :=
  declare env (.thmDecl { name, levelParams := [], type, value })

/-- A compiled module's declarations. A file that begins with `module` keeps its proofs in a third part. -/
def readModule (file : System.FilePath) : IO ModuleData := do
  let parts ← #[file, file.addExtension "server", file.addExtension "private"].filterM (·.pathExists)
  let some (data, _) := (← readModuleDataParts parts).back? | throw (.userError s!"{file} is missing")
  return data

def Pool.with (pool : Pool) (data : ModuleData) : Pool :=
  data.constants.foldl (init := pool) fun pool constant => pool.insert constant.name constant

/-- Import trusted modules as data: no initialiser or extension of theirs is run. -/
def importTrusted (modules : Array Name) : IO Environment :=
  importModules (modules.map ({ module := · })) {} (leakEnv := true) (loadExts := false)

end Checker
