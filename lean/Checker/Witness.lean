import Checker.Statement
/-! The evidence that a statement is not vacuous: an example in which all its premises hold. -/
namespace Checker
open Lean

/-- A term and its type. -/
abbrev Fact := Expr × Expr

/-- A proof, then the objects and proofs inside its `∃` and `∧`. -/
partial def contents (env : Environment) (proof type : Expr) : List Fact :=
  (proof, type) :: match reduced env type with
    | .app (.app (.const ``Exists levels) kind) property =>
      let object := mkApp3 (mkConst ``Classical.choose levels) kind property proof
      let holds := mkApp3 (mkConst ``Classical.choose_spec levels) kind property proof
      (object, kind) :: contents env holds (property.beta #[object])
    | .app (.app (.const ``And _) left) right =>
      contents env (.proj ``And 0 proof) left ++ contents env (.proj ``And 1 proof) right
    | _ => []

/-- A value of `DecidableEq T` or the like, which is no premise, since everything is classically decidable. -/
def decider : Expr → Option Expr
  | .forallE name domain result _ => (decider result).map (mkLambda name .default domain)
  | .app (.const ``Decidable _) question => mkApp (mkConst ``Classical.propDecidable) question
  | _ => none

/-- The `default` of a type such as `Char`, under the names that Lean gives its instance. -/
def defaults (type : Name) : List (Option Expr) :=
  [type.str "instInhabited", .mkSimple s!"instInhabited{type}"].map fun name => some (.proj ``Inhabited 0 (mkConst name))

/-- Some value of `type`, if one is plain to see, so that `∀ n : Nat` needs no witness and `∀ n : Fin 0` does. -/
partial def sample (env : Environment) (depth : Nat) (type : Expr) : Option Expr := do
  guard (depth > 0)
  let type := reduced env type
  let candidates ← match type, type.getAppFn with
    | .sort level, _ => pure [some (mkConst ``PUnit [level])]
    | .forallE name domain result _, _ =>
      pure [if result.hasLooseBVars then decider type else (sample env (depth - 1) result).map (mkLambda name .default domain)]
    | .app (.const ``Decidable _) _, _ => pure [decider type]
    | .app (.app (.const ``Nat.le _) low) high, _ =>
      pure [some (mkApp3 (mkConst ``Nat.le_of_ble_eq_true) low high reflBoolTrue)]
    | _, .const name levels =>
      let some (.inductInfo info) := env.toKernelEnv.find? name | none
      let parameters := type.getAppArgs.extract 0 info.numParams
      pure (defaults name ++ info.ctors.map fun ctor => saturate (mkAppN (mkConst ctor levels) parameters))
    | _, _ => none
  candidates.reduceOption.find? fun value => (typeOf env value).any (Kernel.isDefEqGuarded env {} · type)
where
  saturate (value : Expr) : Option Expr := do
    let .forallE _ field _ _ := reduced env (← typeOf env value) | value
    saturate (value.app (← sample env (depth - 1) field))

/-- Unfold the spec's definitions. Those of the libraries, such as `¬` and `Unsolvable`, are conclusions. -/
partial def spelledOut (spec : Pool) (statement : Expr) : Expr :=
  match statement.getAppFn with
  | .const name levels => match spec[name]? with
    | some constant@(.defnInfo _) => spelledOut spec ((constant.instantiateValueLevelParams! levels).beta statement.getAppArgs)
    | _ => statement
  | .mdata _ head => spelledOut spec (mkAppN head statement.getAppArgs)
  | .letE _ _ value body _ => spelledOut spec (mkAppN (body.instantiate1 value) statement.getAppArgs)
  | _ => if statement.isHeadBetaTarget then spelledOut spec statement.headBeta else statement

/-- Whether every variable and premise of `statement` can be filled at once. What a final `→ False` denies is none. -/
partial def fills (env : Environment) (spec : Pool) (facts : List Fact) (statement : Expr) : Bool :=
  match spelledOut spec statement with
  | .app (.app (.const ``And _) left) right => fills env spec facts left && fills env spec facts right
  | .forallE _ premise rest _ =>
    -- The fact after the last one used is tried first, so a witness in the statement's order needs no search.
    let given (next : Nat) (value : Expr) := fills env spec (facts.rotateLeft next) (rest.instantiate1 value)
    rest.isConstOf ``False ||
      (facts.zipIdx 1).any (fun ((value, type), next) => Kernel.isDefEqGuarded env {} type premise && given next value) ||
      (sample env 6 premise).any (given 0) ||
      match reduced env premise with
      | .app (.app (.const ``And _) left) right =>
        !rest.hasLooseBVars && fills env spec facts (.forallE `_ left (.forallE `_ right rest .default) .default)
      | _ => false
  | _ => true

/-- Refuse unless the theorem `witness` gives an example in which all the premises of `statement` hold. -/
def checkWitness (env : Environment) (spec pool : Pool) (statement : Expr) (witness : Name) : CheckM Unit := do
  let (env, _) ← admit env pool #[witness]
  let some type := typeOf env (mkConst witness) | refuse "vacuous" s!"There is no witness named {witness}."
  unless fills env spec (contents env (mkConst witness) type) statement do
    refuse "vacuous" s!"{witness} does not give an example in which all the premises of the statement hold."

/-- The first `∃` theorem that is a witness, the spec's before the submission's. None if the statement needs none. -/
def findWitness (env : Environment) (spec pool : Pool) (statement : Expr) : CheckM (Option String) := do
  if fills env spec [] statement then return none
  let examples := pool.valuesArray.filter fun constant =>
    !constant.isUnsafe && (spelledOut pool constant.type).isAppOf ``Exists
  let examples := (examples.map (·.name)).qsort Name.lt
  for name in examples.filter spec.contains ++ examples.filter (!spec.contains ·) do
    if ← tryCatchThe Refusal (checkWitness env spec pool statement name *> pure true) fun _ => pure false then
      return some (toString name)
  refuse "vacuous" "The statement has premises, and no theorem `∃ ..., ... ∧ ...` shows that they can all hold at once."

end Checker
