import Checker.Replay
import Lean.Elab.Deriving.FromToJson
/-!
The statement, and the evidence that it is not vacuous. Statements are built here as kernel terms, never as source
text, so that no notation, macro or instance in a model can change what they say.
-/
namespace Checker
open Lean

inductive Statement where
  /-- A `def name : Prop` of the spec. -/
  | named (name : String)
  /-- `Proofbook.Sealed game openings cap`, or with no cap `Proofbook.Unwinnable game openings`. -/
  | impossible (game openings : String) (cap : Option Int)
  deriving FromJson

def Statement.names : Statement → Array Name
  | .named name => #[name.toName]
  | .impossible game openings _ => #[game.toName, openings.toName]

def reduced (env : Environment) (term : Expr) : Expr := (Kernel.whnf env {} term).toOption.getD term

def typeOf (env : Environment) (term : Expr) : Option Expr := (Kernel.check env {} term).toOption

def Statement.term (env : Environment) (statement : Statement) : CheckM Expr := do
  let (term, expected) ← match statement with
    | .named name => pure (mkConst name.toName, s!"{name} is not a `Prop` with no parameters.")
    | .impossible game openings cap =>
      let types := ((typeOf env (mkConst game.toName)).map (reduced env · |>.getAppArgs)).getD #[]
      let claim := mkConst (if cap.isSome then `Proofbook.Sealed else `Proofbook.Unwinnable)
      pure (mkAppN claim (types ++ #[mkConst game.toName, mkConst openings.toName] ++ (cap.map toExpr).toArray),
        s!"{game} must be a `Proofbook.Game`, and {openings} a list of its positions.")
  unless (typeOf env term).any (reduced env · |>.isProp) do refuse "spec" expected
  return term

/-- A proof, then the objects and proofs inside its `∃` and `∧`. -/
partial def contents (env : Environment) (proof type : Expr) : List (Expr × Expr) :=
  (proof, type) :: match reduced env type with
    | .app (.app (.const ``Exists levels) kind) property =>
      let object := mkApp3 (mkConst ``Classical.choose levels) kind property proof
      let holds := mkApp3 (mkConst ``Classical.choose_spec levels) kind property proof
      (object, kind) :: contents env holds (property.beta #[object])
    | .app (.app (.const ``And _) left) right =>
      contents env (.proj ``And 0 proof) left ++ contents env (.proj ``And 1 proof) right
    | _ => []

/-- The first thing that `statement` assumes, and what is left. What a final `¬` denies is no premise. -/
def premise? (env : Environment) (statement : Expr) : Option (Expr × Expr) :=
  match reduced env statement with
  | .forallE _ premise rest _ => if rest.isConstOf ``False then none else some (premise, rest)
  | _ => none

/-- Whether every variable and premise of `statement` can be filled at once from `facts`. -/
partial def fills (env : Environment) (facts : List (Expr × Expr)) (statement : Expr) : Bool :=
  match premise? env statement with
  | none => true
  | some (premise, rest) =>
    (facts.any fun (term, type) => Kernel.isDefEqGuarded env {} type premise && fills env facts (rest.instantiate1 term)) ||
      match reduced env premise with
      | .app (.app (.const ``And _) left) right =>
        !rest.hasLooseBVars && fills env facts (.forallE `_ left (.forallE `_ right rest .default) .default)
      | _ => false

/-- Refuse unless the theorem `witness` gives an example in which all the premises of `statement` hold. -/
def checkWitness (env : Environment) (pool : Pool) (statement : Expr) (witness : Name) : CheckM Unit := do
  let (env, _) ← admit env pool #[witness]
  let some type := typeOf env (mkConst witness) | refuse "vacuous" s!"There is no witness named {witness}."
  unless fills env (contents env (mkConst witness) type) statement do
    refuse "vacuous" s!"{witness} does not give an example in which all the premises of the statement hold."

end Checker
