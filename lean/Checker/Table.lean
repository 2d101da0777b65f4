import Checker.Replay
import Lean.Elab.Deriving.FromToJson
/-!
Handing a table and its certificate straight to the kernel. Parsing a large table as source text would cost many
times more than checking it.

The planes file holds, for each action in turn, its successor planes and then its label planes, lowest bit first. Each
is `⌈size / 8⌉` bytes, a little-endian number whose bit `s` belongs to state `s`.
-/
namespace Checker
open Lean

structure Price where
  check : Option Int
  change : Int
  floor : Option Int
  deriving FromJson

structure Shape where
  size : Nat
  actions : Nat
  successorBits : Nat
  labelBits : Nat
  prices : List Price
  openings : List (Nat × Int)
  deriving FromJson

structure Seal where
  cap : Int
  opening : Nat
  route : List Nat
  deriving FromJson

structure TableJob where
  file : String
  shape : Shape
  /-- `Proofbook.Layers`: the lowest counter, and each layer's first state. -/
  least : Int
  firsts : List Nat
  /-- With none, the claim is that no budget wins. -/
  «seal» : Option Seal
  deriving FromJson

partial def natOfBytes (bytes : @& ByteArray) (start count : Nat) : Nat :=
  if count ≤ 7 then word count 0
  else
    let low := 7 * ((count + 6) / 7 / 2)
    natOfBytes bytes start low ||| natOfBytes bytes (start + low) (count - low) <<< (8 * low)
where
  word : Nat → UInt64 → Nat
    | 0, value => value.toNat
    | left + 1, value => word left (value <<< 8 ||| (bytes.get! (start + left)).toUInt64)

def nat := mkConst ``Nat

def listOf (type : Expr) (items : List Expr) : Expr :=
  items.foldr (mkApp3 (mkConst ``List.cons [.zero]) type) (mkApp (mkConst ``List.nil [.zero]) type)

def intOf : Int → Expr
  | .ofNat value => mkApp (mkConst ``Int.ofNat) (mkRawNatLit value)
  | .negSucc value => mkApp (mkConst ``Int.negSucc) (mkRawNatLit value)

/-- Builds up the checked environment. Each fact is its own theorem, so that the kernel frees its work in between. -/
abbrev BuildM := StateT Environment CheckM

def define (name type : Name) (value : Expr) : BuildM Expr := do
  let some env := declare (← get) (.defnDecl { name, levelParams := [], type := mkConst type, value, hints := .abbrev, safety := .safe })
    | throwThe IO.Error (.userError s!"{name} is ill-formed")
  set env
  return mkConst name

def establish (name : Name) (type proof : Expr) (code reason : String) : BuildM Expr := do
  let some env := prove (← get) name type proof | refuse code reason
  set env
  return mkConst name

def evaluate (name : Name) (test : Expr) (code reason : String) : BuildM Expr :=
  establish name (mkApp3 (mkConst ``Eq [.one]) (mkConst ``Bool) test (toExpr true))
    (mkApp2 (mkConst ``Eq.refl [.one]) (mkConst ``Bool) (toExpr true)) code reason

def loadTable (shape : Shape) (file : System.FilePath) : BuildM (Expr × List Expr) := do
  let handle ← IO.FS.Handle.mk file .read
  let width := (shape.size + 7) / 8
  let readColumn (bits : Nat) : IO Expr := listOf nat <$> (List.range bits).mapM fun _ => do
    let bytes ← handle.read width.toUSize
    unless bytes.size == width do throw (.userError s!"{file} is too short")
    return mkRawNatLit (natOfBytes bytes 0 width)
  let moves ← (List.range shape.actions).mapM fun action => do
    define (.num `move action) `Proofbook.Move
      (mkApp2 (mkConst `Proofbook.Move.mk) (← readColumn shape.successorBits) (← readColumn shape.labelBits))
  let prices := shape.prices.map fun price =>
    mkApp3 (mkConst `Proofbook.Price.mk) (toExpr price.check) (intOf price.change) (toExpr price.floor)
  let openings := shape.openings.map fun (state, used) =>
    mkApp3 (mkConst `Proofbook.Position.mk) nat (mkRawNatLit state) (intOf used)
  let table ← define `table `Proofbook.Table <| mkApp4 (mkConst `Proofbook.Table.mk) (mkRawNatLit shape.size)
    (listOf (mkConst `Proofbook.Move) moves) (listOf (mkConst `Proofbook.Price) prices)
    (listOf (mkApp (mkConst `Proofbook.Position) nat) openings)
  return (table, moves)

def certifyTable (job : TableJob) : BuildM Unit := do
  let (table, moves) ← loadTable job.shape job.file
  let packed := job.firsts.foldr (fun first higher => higher <<< 32 ||| first) 0
  let layers ← define `layers `Proofbook.Layers <|
    mkApp3 (mkConst `Proofbook.Layers.mk) (intOf job.least) (mkRawNatLit (job.firsts.length - 1)) (mkRawNatLit packed)
  let priced := if job.seal.isSome then table else mkApp (mkConst `Proofbook.Table.unpriced) table
  let setting := #[layers, intOf ((job.seal.map (·.cap)).getD 0), mkApp (mkConst `Proofbook.Table.prices) priced]
  let ends ← evaluate `ends (mkApp2 (mkConst `Proofbook.Layers.endsOk) layers priced)
    "escape" "The kernel finds that the layers do not hold the openings, or reach past the table."
  let mut rest := listOf (mkConst `Proofbook.Move) []
  let mut all := mkAppN (mkConst `Proofbook.Layers.noMoves) setting
  for (move, action) in moves.zipIdx.reverse do
    let checked ← evaluate (.num `moveOk action) (mkAppN (mkConst `Proofbook.Layers.moveOk) (setting.push move))
      "escape" s!"The kernel finds an edge of action {action} that reaches further than the certificate admits."
    all := mkAppN (mkConst `Proofbook.Layers.oneMore) (setting ++ #[move, rest, checked, all])
    rest := mkApp3 (mkConst ``List.cons [.zero]) (mkConst `Proofbook.Move) move rest
  let (statement, proof) ← match job.seal with
    | some { cap, opening, route } =>
      let claim := #[intOf cap, mkRawNatLit opening, listOf nat (route.map mkRawNatLit)]
      let wins ← evaluate `wins (mkAppN (mkApp (mkConst `Proofbook.Table.routeWins) table) claim)
        "route" s!"The kernel finds that the route does not win at cap {cap + 1}."
      pure (mkAppN (mkApp (mkConst `Proofbook.Table.SealedAt) table) claim,
        mkAppN (mkConst `Proofbook.Table.sealedAt) (#[table, layers] ++ claim ++ #[ends, all, wins]))
    | none =>
      let playable ← evaluate `playable (mkApp (mkConst `Proofbook.Table.playable) table)
        "vacuous" "No opening has a move that does not lose at once, so there is nothing to prove."
      pure (mkApp (mkConst `Proofbook.Table.Closed) table,
        mkAppN (mkConst `Proofbook.Table.closed) #[table, layers, ends, all, playable])
  discard <| establish `certified statement proof "kernel" "The kernel refuses the final theorem."

def certify (job : TableJob) : CheckM (List (String × Json)) := do
  let (_, env) ← (certifyTable job).run (← importTrusted #[`Proofbook])
  return [("axioms", toJson (← axiomsOf (closure env.toKernelEnv.find? #[`certified])))]

end Checker
