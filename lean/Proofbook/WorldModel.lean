module
public import Proofbook.Soundness
/-! The Lean half of a world model, a certificate that it cannot be won, and its comparison with the Python half. -/
@[expose] public section
namespace Proofbook

structure WorldModel (World : Type) where
  /-- A world's actions are the numbers below this. -/
  actions : World → Nat
  /-- `none` if the action loses whatever the budget. -/
  step : World → Nat → Option (World × Price)
  won : World → Bool

variable {World : Type} (model : WorldModel World)

def WorldModel.game : Game World Nat where
  step world action := if action < model.actions world then model.step world action else none
  won := model.won

theorem WorldModel.step_of_move {cap : Int} {here next : Position World} {action : Nat}
    (moved : model.game.move cap here action = some next) :
    action < model.actions here.state ∧ ∃ price, model.step here.state action = some (next.state, price) ∧
      price.allows cap here.used = true ∧ next.used = price.after here.used := by
  obtain ⟨price, stepped, rest⟩ := Game.move_eq_some.1 moved
  simp only [game] at stepped
  split at stepped
  · exact ⟨‹_›, price, stepped, rest⟩
  · cases stepped

/-- The plan is allowed, passes through these positions, and its last action wins. -/
def WorldModel.Replays [DecidableEq World] (cap : Int) (start : Position World) (seen : List (Nat × Position World))
    (last : Nat) : Prop :=
  traceOk model.game cap id start seen = true ∧ Winnable model.game cap start ∧
    everWon model.game cap start (seen.map (·.1) ++ [last]) = true

theorem WorldModel.replays [DecidableEq World] {cap start seen last}
    (ok : (traceOk model.game cap id start seen && everWon model.game cap start (seen.map (·.1) ++ [last])) = true) :
    model.Replays cap start seen last :=
  have ⟨traced, wins⟩ := Bool.and_eq_true_iff.1 ok
  ⟨traced, ⟨_, wins⟩, wins⟩

/-! ## A closed table of worlds -/

structure Row (World : Type) where
  world : World
  /-- No play is in this world with less used. -/
  least : Int
  /-- The row that each action leads to. -/
  next : List Nat

/-- In pages of 32, because the kernel walks a list to index it. -/
abbrev Rows (World : Type) := List (List (Row World))

variable [DecidableEq World]

/-- With no cap, prices play no part. -/
def Rows.has (rows : Rows World) (cap : Option Int) (number : Nat) (world : World) (used : Int) : Bool :=
  (rows[number / 32]?.bind (·[number % 32]?)).any fun row => (cap.isNone || row.least ≤ used) && row.world = world

def WorldModel.closes (cap : Option Int) (rows : Rows World) (page : List (Row World)) : Bool :=
  page.all fun row =>
    !model.won row.world && (List.range (model.actions row.world)).all fun action =>
      (model.step row.world action).all fun (world, price) =>
        cap.any (!price.allows · row.least) || rows.has cap (row.next.getD action 0) world (price.after row.least)

theorem WorldModel.unsolvable_of_rows (bound : Option Int) (rows : Rows World) (openings : List (Position World))
    (closed : rows.all (model.closes bound rows) = true)
    (initial : (openings.all fun start => (List.range openings.length).any (rows.has bound · start.state start.used)) = true)
    (cap : Int) (capped : ∀ most ∈ bound, cap = most) : ∀ start ∈ openings, Unsolvable model.game cap start := by
  have row_of {number world used} (has : rows.has bound number world used = true) :
      ∃ row : Row World, model.closes bound rows [row] = true ∧ (bound = none ∨ row.least ≤ used) ∧ row.world = world := by
    simp only [Rows.has, Option.any_eq_true, Option.bind_eq_some_iff] at has
    obtain ⟨row, ⟨page, paged, found⟩, fits⟩ := has
    have := List.all_eq_true.1 (List.all_eq_true.1 closed page (List.mem_of_getElem? paged)) row (List.mem_of_getElem? found)
    exact ⟨row, by simpa only [closes, List.all_cons, List.all_nil, Bool.and_true] using this, by simpa using fits⟩
  intro start listed
  obtain ⟨_, _, first⟩ := List.any_eq_true.1 (List.all_eq_true.1 initial start listed)
  refine unsolvable_of_invariant
    (fun here => ∃ row : Row World, model.closes bound rows [row] = true ∧ (bound = none ∨ row.least ≤ here.used) ∧ row.world = here.state)
    (row_of first) ?_ ?_
  · intro here action next ⟨row, ok, low, same⟩ moved
    obtain ⟨legal, price, stepped, allowed, paid⟩ := model.step_of_move moved
    simp only [closes, List.all_cons, List.all_nil, Bool.and_true, Bool.and_eq_true, List.all_eq_true, same] at ok
    have edge := ok.2 action (List.mem_range.2 legal)
    simp only [stepped, Option.all_some, Bool.or_eq_true] at edge
    rcases edge with refused | has
    · obtain ⟨most, rfl, over⟩ := (Option.any_eq_true _ _).1 refused
      obtain rfl := capped most rfl
      have := Price.allows_mono (cap' := cap) (used' := row.least) allowed (by simp at low; omega)
      simp [this] at over
    · obtain ⟨after, ok, lower, same⟩ := row_of has
      refine ⟨after, ok, ?_, same⟩
      rcases low with none | low
      · exact .inl none
      · exact lower.imp id fun lower => by have := price.after_mono low; omega
  · intro here ⟨row, ok, _, same⟩
    simp only [closes, List.all_cons, Bool.and_eq_true, same] at ok
    simpa [game] using ok.1.1

/-! ## Comparing with Python. This is run, not proved. -/

/-- How a value is read from the numbers that the harness writes for it. -/
class Wire (α : Type) where
  read : StateT (List Int) Option α

instance : Wire Int := ⟨fun | [] => none | number :: rest => some (number, rest)⟩
instance : Wire Nat := ⟨do (← Wire.read (α := Int)).toNat?⟩
instance : Wire Bool := ⟨(fun number : Int => number != 0) <$> Wire.read⟩
instance {α} [Wire α] : Wire (List α) := ⟨do (List.range (← Wire.read)).mapM fun _ => Wire.read⟩
instance {α} [Wire α] : Wire (Option α) := ⟨List.head? <$> Wire.read⟩
instance {α β} [Wire α] [Wire β] : Wire (α × β) := ⟨return (← Wire.read, ← Wire.read)⟩
instance : Wire Price := ⟨return ⟨← Wire.read, ← Wire.read, ← Wire.read⟩⟩

def Wire.parse {α} [Wire α] (data : String) : Option α := (Wire.read.run ((data.splitOn " ").map String.toInt!)).map (·.1)

/-- Each distinct record is written once, and is then read by its number. -/
def Wire.records {α} (fields : StateT (List Int) Option α) (data : String) : Array α :=
  let _ : Wire α := ⟨fields⟩
  ((Wire.parse data).map List.toArray).getD #[]

def Wire.numbered {α} (records : Array α) : StateT (List Int) Option α := do records[← Wire.read (α := Nat)]?

/-- Each case is a world, an action, and Python's count of actions and its outcome. Gives those on which Lean differs. -/
def WorldModel.disagreements [Wire World] (data : String) : Option (List Nat) := do
  let cases : List (World × Nat × Nat × Option (World × Bool × Price)) ← Wire.parse data
  return cases.zipIdx.filterMap fun ((world, action, actions, outcome), number) =>
    let found := (model.step world action).map fun (next, price) => (next, model.won next, price)
    if model.actions world = actions ∧ found = outcome then none else some number

/-- Makes a table again from its openings, and gives the first row that differs. `head` has the openings and the prices.
A row is a world's number and then, for each action, 0 for a loss or `1 + (2 * next + won) * prices + price`. -/
def WorldModel.departure [Wire World] (head rows : String) : Option (List Nat) := do
  let (openings, prices) : List World × List Price ← Wire.parse head
  let prices := prices.toArray
  let mut worlds := openings.toArray
  for row in rows.splitOn ";" do
    let number :: edges := (row.splitOn " ").map String.toNat! | none
    let world ← worlds[number]?
    if model.won world || model.actions world != edges.length then return [number]
    for (edge, action) in edges.zipIdx do
      match model.step world action, edge with
      | none, 0 => pure ()
      | some (next, price), code + 1 =>
        let target := code / prices.size
        if target / 2 = worlds.size then worlds := worlds.push next
        else if worlds[target / 2]? ≠ some next then return [number]
        if prices[code % prices.size]? ≠ some price || (model.won next).toNat != target % 2 then return [number]
      | _, _ => return [number]
  return []

end Proofbook
