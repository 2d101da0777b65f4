import Checker.Replay
import Lean.Elab.Deriving.FromToJson
/-!
Statements are built here as kernel terms, never as source text, so that no notation, macro or instance in a model can
change what they say.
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

end Checker
