module
/-! What the theorems say. This is the only file of the library that a reader has to trust. -/
@[expose] public section
namespace Proofbook

/-! ## Budgets -/

/-- What one move does to the counter of spent budget. -/
structure Price where
  /-- The move loses if the counter plus this is over the cap. `none` if the game does not look. -/
  check : Option Int
  change : Int
  /-- A refund stops here. -/
  floor : Option Int := none
  deriving DecidableEq, Repr

def Price.allows (price : Price) (cap used : Int) : Bool :=
  match price.check with
  | none => true
  | some rise => used + rise ≤ cap

def Price.after (price : Price) (used : Int) : Int :=
  match price.floor with
  | none => used + price.change
  | some floor => max (used + price.change) floor

/-! ## Games -/

structure Game (State Action : Type) where
  /-- `none` if the move is illegal, or loses whatever the budget. -/
  step : State → Action → Option (State × Price)
  won : State → Bool

structure Position (State : Type) where
  state : State
  used : Int := 0
  deriving DecidableEq, Repr

section
variable {State Action View : Type} (game : Game State Action) (cap : Int)

def Game.move (here : Position State) (action : Action) : Option (Position State) :=
  match game.step here.state action with
  | none => none
  | some (state, price) => if price.allows cap here.used then some ⟨state, price.after here.used⟩ else none

/-- Some prefix of the plan is legal, passes every budget check, and wins. -/
def everWon (here : Position State) : List Action → Bool
  | [] => game.won here.state
  | action :: rest => game.won here.state || (game.move cap here action).any (everWon · rest)

def Winnable (start : Position State) : Prop := ∃ plan, everWon game cap start plan = true

def Unsolvable (start : Position State) : Prop := ∀ plan, everWon game cap start plan = false

/-- Every recorded action is allowed, and leads to a position that looks as recorded. -/
def traceOk [DecidableEq View] (view : Position State → View) (here : Position State) : List (Action × View) → Bool
  | [] => true
  | (action, seen) :: rest => (game.move cap here action).any fun next => view next = seen && traceOk view next rest

/-- The positions that a play can reach up to its first win. -/
inductive Reachable (start : Position State) : Position State → Prop
  | start : Reachable start start
  | move {here next} (action) :
    Reachable start here → game.won here.state = false → game.move cap here action = some next → Reachable start next

end

/-! ## Impossibility claims. Each carries the evidence that it is not vacuous. -/

/-- No opening can be won within the cap, and one can be won with one unit more. -/
structure Sealed {State Action : Type} (game : Game State Action) (openings : List (Position State)) (cap : Int) : Prop where
  unsolvable : ∀ start ∈ openings, Unsolvable game cap start
  tight : ∃ start ∈ openings, Winnable game (cap + 1) start

/-- No opening can be won at any cap, though there is an opening with a legal move. -/
structure Unwinnable {State Action : Type} (game : Game State Action) (openings : List (Position State)) : Prop where
  unsolvable : ∀ cap, ∀ start ∈ openings, Unsolvable game cap start
  playable : ∃ start ∈ openings, ∃ action, (game.step start.state action).isSome

/-! ## An engine's graph, as a table -/

/-- Entry `row` of a column of numbers. Plane `k` holds bit `k` of every entry. -/
def column : List Nat → Nat → Nat
  | [], _ => 0
  | plane :: planes, row => (plane.testBit row).toNat + 2 * column planes row

/-- One action's successor and price label, for every state. -/
structure Move where
  successor : List Nat
  label : List Nat

/-- States below `size` have rows. State `size` is the win, and any above it is unexplored. -/
structure Table where
  size : Nat
  moves : List Move
  /-- A label past the end of this list is a move that loses. -/
  prices : List Price
  openings : List (Position Nat)

def Table.game (table : Table) : Game Nat Nat where
  won state := state == table.size
  step state action :=
    if state < table.size then
      table.moves[action]?.bind fun move =>
        table.prices[column move.label state]?.map fun price => (column move.successor state, price)
    else none

/-- No play within the cap leaves the table's rows, so nothing unexplored could hide a win. -/
def Table.Confined (table : Table) (cap : Int) : Prop :=
  ∀ start ∈ table.openings, ∀ here, Reachable table.game cap start here → here.state < table.size

/-- What `certify` proves of a sealed level. -/
structure Table.SealedAt (table : Table) (cap : Int) (opening : Nat) (route : List Nat) : Prop where
  confined : table.Confined cap
  sealed : Sealed table.game table.openings cap
  wins : table.openings[opening]?.any (everWon table.game (cap + 1) · route) = true

/-- What `certify` proves of a level with no win. -/
structure Table.Closed (table : Table) : Prop where
  confined : ∀ cap, table.Confined cap
  unwinnable : Unwinnable table.game table.openings

end Proofbook
