module
public import Proofbook.Definitions
/-! The usual prices, and three ways to prove `Unsolvable`: an invariant, a closed list, a potential. -/
@[expose] public section
namespace Proofbook

/-- Pay `amount`, then check the cap. -/
def Price.cost (amount : Int) : Price := { check := some amount, change := amount }

/-- Neither paid for nor checked, as a winning move often is. -/
def Price.free : Price := { check := none, change := 0 }

/-- Pay `amount`, check the cap, then get `back` back, down to `floor` if there is one. -/
def Price.refund (amount back : Int) (floor : Option Int := some 0) : Price :=
  { check := some amount, change := amount - back, floor }

theorem Price.allows_mono {price : Price} {cap cap' used used' : Int} (allowed : price.allows cap used = true)
    (room : cap - used ≤ cap' - used') : price.allows cap' used' = true := by
  unfold allows at *
  split <;> simp_all <;> omega

theorem Price.after_mono (price : Price) {used used' : Int} (le : used ≤ used') :
    price.after used ≤ price.after used' := by
  unfold after
  split <;> omega

theorem Price.le_after (price : Price) (used : Int) : used + price.change ≤ price.after used := by
  unfold after
  split <;> omega

variable {State Action : Type} {game : Game State Action} {cap : Int} {start here next : Position State}

theorem Game.move_eq_some {action : Action} :
    game.move cap here action = some next ↔
      ∃ price, game.step here.state action = some (next.state, price) ∧
        price.allows cap here.used = true ∧ next.used = price.after here.used := by
  cases next
  unfold move
  split <;> grind

theorem unsolvable_iff_not_winnable : Unsolvable game cap start ↔ ¬Winnable game cap start := by
  simp [Unsolvable, Winnable]

theorem Winnable.of_won (won : game.won here.state = true) : Winnable game cap here := ⟨[], won⟩

theorem Winnable.of_move {action : Action} (moved : game.move cap here action = some next) :
    Winnable game cap next → Winnable game cap here
  | ⟨plan, wins⟩ => ⟨action :: plan, by simp [everWon, moved, wins]⟩

theorem Reachable.winnable (reached : Reachable game cap start here) (win : Winnable game cap here) :
    Winnable game cap start := by
  induction reached with
  | start => exact win
  | move _ _ _ moved earlier => exact earlier (win.of_move moved)

theorem unsolvable_iff_no_reachable_win :
    Unsolvable game cap start ↔ ∀ here, Reachable game cap start here → game.won here.state = false := by
  constructor
  · intro unsolvable here reached
    exact Bool.eq_false_iff.2 fun won => unsolvable_iff_not_winnable.1 unsolvable (reached.winnable (.of_won won))
  · intro safe plan
    suffices ∀ here, Reachable game cap start here → everWon game cap here plan = false from this _ .start
    induction plan with
    | nil => exact safe
    | cons action rest later =>
      intro here reached
      cases moved : game.move cap here action with
      | none => simp [everWon, moved, safe here reached]
      | some next => simp [everWon, moved, safe here reached, later next (.move action reached (safe here reached) moved)]

/-- A property that holds at the start, is kept by every allowed move, and excludes a win. -/
theorem unsolvable_of_invariant (holds : Position State → Prop) (initial : holds start)
    (kept : ∀ here action next, holds here → game.move cap here action = some next → holds next)
    (safe : ∀ here, holds here → game.won here.state = false) : Unsolvable game cap start :=
  unsolvable_iff_no_reachable_win.2 fun here reached => safe here <| by
    induction reached with
    | start => exact initial
    | move action _ _ moved earlier => exact kept _ action _ earlier moved

/-- The list has no win, and no allowed move leaves it. -/
def closedUnder [DecidableEq State] (game : Game State Action) (cap : Int) (actions : List Action)
    (positions : List (Position State)) : Bool :=
  positions.all fun here =>
    !game.won here.state && actions.all fun action => (game.move cap here action).all (· ∈ positions)

theorem unsolvable_of_closure [DecidableEq State] (actions : List Action) (positions : List (Position State))
    (complete : ∀ action, action ∈ actions) (initial : start ∈ positions)
    (closed : closedUnder game cap actions positions = true) : Unsolvable game cap start := by
  simp only [closedUnder, List.all_eq_true, Bool.and_eq_true, Bool.not_eq_true'] at closed
  refine unsolvable_of_invariant (· ∈ positions) initial ?_ fun here listed => (closed here listed).1
  intro here action next listed moved
  simpa [moved] using (closed here listed).2 action (complete action)

/-- `need` is a lower bound on the budget that must be left to win from a state of `domain`: each move either
checks for that much, or does not win and lowers `need` by no more than it costs. -/
theorem unsolvable_of_potential (domain : State → Prop) (need : State → Int)
    (initial : domain start.state) (short : cap < start.used + need start.state)
    (safe : ∀ state, domain state → game.won state = false)
    (bounded : ∀ state action next price, domain state → game.step state action = some (next, price) →
      price.check.any (need state ≤ ·) ∨ domain next ∧ need state ≤ price.change + need next) :
    Unsolvable game cap start := by
  refine unsolvable_of_invariant (fun here => domain here.state ∧ cap < here.used + need here.state)
    ⟨initial, short⟩ ?_ fun here holds => safe _ holds.1
  intro here action next ⟨inside, short⟩ moved
  obtain ⟨price, stepped, allowed, paid⟩ := Game.move_eq_some.1 moved
  rcases bounded _ _ _ _ inside stepped with checked | ⟨inside, lowered⟩
  · unfold Price.allows at allowed
    split at allowed <;> simp_all <;> omega
  · have := price.le_after here.used
    exact ⟨inside, by omega⟩

end Proofbook
