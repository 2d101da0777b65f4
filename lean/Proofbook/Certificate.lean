module
public import Proofbook.Planes
public import Proofbook.Soundness
/-!
The bit-plane certificate. States are numbered by the least counter that reaches them, so they fall into layers, and
"reachable having used `u`" becomes "numbered below `bound u`". Prices are monotone, so each state is checked only at
its layer's counter, and each edge is looked at once for each price.
-/
@[expose] public section
namespace Proofbook
open Planes

/-- Layer `i`, for `i` below `count`, holds the states from `first i` up to `first (i + 1)`, at counter `least + i`. -/
structure Layers where
  least : Int
  count : Nat
  /-- Each layer's first state, in 32 bits. -/
  packed : Nat

namespace Layers
variable (layers : Layers) (cap : Int)

def first (index : Nat) : Nat := Nat.land (Nat.shiftRight layers.packed (Nat.mul 32 index)) 0xffffffff

def bound (used : Int) : Nat := layers.first (min layers.count (used - layers.least + 1).toNat)

noncomputable def layerOk (prices : List Price) (move : Move) (index : Nat) : Bool :=
  let low := layers.first index
  let high := layers.first (index + 1)
  let used := layers.least + index
  Nat.ble high low || prices.zipIdx.all fun (price, label) =>
    let rows := exactly (slice move.label low high) label (firstRows (high - low))
    Nat.beq rows 0 || !price.allows cap used ||
      allBelow (slice move.successor low high) (layers.bound (price.after used)) rows

/-- No allowed use of this move leads to a state in a later layer than its counter admits. -/
noncomputable def moveOk (prices : List Price) (move : Move) : Bool :=
  (List.range layers.count).all (layers.layerOk cap prices move)

/-- The layers begin at state 0, stay within the table, and hold the openings. -/
def endsOk (table : Table) : Bool :=
  layers.first 0 == 0 && (List.range layers.count).all (fun index => layers.first (index + 1) ≤ table.size) &&
    table.openings.all fun start => start.state < layers.bound start.used

def Holds (here : Position Nat) : Prop :=
  ∃ index < layers.count,
    layers.first index ≤ here.state ∧ here.state < layers.first (index + 1) ∧ layers.least + index ≤ here.used

variable {layers cap}

theorem holds_of_lt_bound (zero : layers.first 0 = 0) {here : Position Nat} {used : Int}
    (below : here.state < layers.bound used) (le : used ≤ here.used) : layers.Holds here := by
  have find : ∀ stop, here.state < layers.first stop →
      ∃ index < stop, layers.first index ≤ here.state ∧ here.state < layers.first (index + 1) := by
    intro stop
    induction stop <;> grind
  obtain ⟨index, early, low, high⟩ := find _ below
  exact ⟨index, by omega, low, high, by omega⟩

theorem holds_after_move {table : Table} (zero : layers.first 0 = 0)
    (moves : ∀ move ∈ table.moves, layers.moveOk cap table.prices move = true) {here next : Position Nat} {action : Nat}
    (moved : table.game.move cap here action = some next) : layers.Holds here → layers.Holds next
  | ⟨index, early, low, high, least⟩ => by
    obtain ⟨price, stepped, allowed, paid⟩ := Game.move_eq_some.1 moved
    simp only [Table.game, Option.ite_none_right_eq_some, Option.bind_eq_some_iff, Option.map_eq_some_iff,
      Prod.mk.injEq] at stepped
    obtain ⟨-, move, listed, _, labelled, successor, rfl⟩ := stepped
    have checked := List.all_eq_true.1 (moves move (List.mem_of_getElem? listed)) index (List.mem_range.2 early)
    simp only [layerOk, Bool.or_eq_true, Nat.ble_eq, List.all_eq_true] at checked
    have checked := checked.resolve_left (by omega) (_, _) (List.mem_zipIdx_iff_getElem?.2 labelled)
    have member := testBit_exactly (slice move.label (layers.first index) (layers.first (index + 1))) _ _
      (testBit_firstRows (Nat.sub_lt_sub_right low high))
    rw [column_slice _ low high] at member
    rcases checked with (empty | refused) | below
    · simp [Nat.eq_of_beq_eq_true empty] at member
    · simp [Price.allows_mono allowed (cap' := cap) (used' := layers.least + index) (by omega)] at refused
    · have below := lt_of_allBelow below member
      rw [column_slice _ low high, successor] at below
      exact holds_of_lt_bound zero below (paid ▸ Price.after_mono _ least)

theorem confined {table : Table} (ends : layers.endsOk table = true)
    (moves : ∀ move ∈ table.moves, layers.moveOk cap table.prices move = true) : table.Confined cap := by
  simp only [endsOk, Bool.and_eq_true, beq_iff_eq, List.all_eq_true, List.mem_range, decide_eq_true_eq] at ends
  obtain ⟨⟨zero, within⟩, openings⟩ := ends
  intro start opening here reached
  have ⟨index, early, _, high, _⟩ : layers.Holds here := by
    induction reached with
    | start => exact holds_of_lt_bound zero (openings start opening) (Int.le_refl _)
    | move _ _ _ moved earlier => exact holds_after_move zero moves moved earlier
  exact Nat.lt_of_lt_of_le high (within index early)

end Layers

namespace Table
variable (table : Table) (layers : Layers)

theorem Confined.unsolvable {table : Table} {cap : Int} (confined : table.Confined cap) :
    ∀ start ∈ table.openings, Unsolvable table.game cap start := fun start opening =>
  unsolvable_iff_no_reachable_win.2 fun here reached =>
    beq_false_of_ne (Nat.ne_of_lt (confined start opening here reached))

def routeWins (cap : Int) (opening : Nat) (route : List Nat) : Bool :=
  table.openings[opening]?.any (everWon table.game (cap + 1) · route)

theorem sealedAt (cap : Int) (opening : Nat) (route : List Nat) (ends : layers.endsOk table = true)
    (moves : ∀ move ∈ table.moves, layers.moveOk cap table.prices move = true)
    (wins : table.routeWins cap opening route = true) : table.SealedAt cap opening route :=
  have confined := Layers.confined ends moves
  have ⟨start, listed, won⟩ := (Option.any_eq_true _ _).1 wins
  ⟨confined, ⟨confined.unsolvable, start, List.mem_of_getElem? listed, route, won⟩, wins⟩

/-- The same graph with no budget. -/
def unpriced : Table :=
  { table with prices := table.prices.map fun _ => .free, openings := table.openings.map ({ state := ·.state }) }

def playable : Bool :=
  table.openings.any fun start => (List.range table.moves.length).any fun action => (table.game.step start.state action).isSome

theorem reachable_unpriced {table : Table} {cap : Int} {start here : Position Nat}
    (reached : Reachable table.game cap start here) : Reachable table.unpriced.game 0 ⟨start.state, 0⟩ ⟨here.state, 0⟩ := by
  induction reached with
  | start => exact .start
  | move action _ going moved earlier =>
    obtain ⟨price, stepped, -⟩ := Game.move_eq_some.1 moved
    refine .move action earlier going (Game.move_eq_some.2 ⟨.free, ?_, rfl, rfl⟩)
    simp only [game, Option.ite_none_right_eq_some, Option.bind_eq_some_iff, Option.map_eq_some_iff,
      Prod.mk.injEq] at stepped
    obtain ⟨inside, move, listed, _, labelled, successor, -⟩ := stepped
    simp [game, unpriced, inside, listed, labelled, successor]

theorem closed (ends : layers.endsOk table.unpriced = true)
    (moves : ∀ move ∈ table.moves, layers.moveOk 0 table.unpriced.prices move = true)
    (playable : table.playable = true) : table.Closed := by
  have confined (cap) : table.Confined cap := fun start opening here reached =>
    Layers.confined ends moves _ (List.mem_map_of_mem opening) ⟨here.state, 0⟩ (reachable_unpriced reached)
  simp only [Table.playable, List.any_eq_true] at playable
  obtain ⟨start, opening, action, -, legal⟩ := playable
  exact ⟨confined, fun cap => (confined cap).unsolvable, start, opening, action, legal⟩

end Table

theorem Layers.noMoves (layers : Layers) (cap : Int) (prices : List Price) :
    ∀ move ∈ [], layers.moveOk cap prices move = true := nofun

theorem Layers.oneMore {layers : Layers} {cap : Int} {prices : List Price} {move : Move} {rest : List Move}
    (head : layers.moveOk cap prices move = true) (tail : ∀ move ∈ rest, layers.moveOk cap prices move = true) :
    ∀ other ∈ move :: rest, layers.moveOk cap prices other = true := List.forall_mem_cons.2 ⟨head, tail⟩

end Proofbook
