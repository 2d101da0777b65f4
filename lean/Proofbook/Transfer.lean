module
public import Proofbook.Soundness
/-! When a model's impossibility proof also holds for the real game. -/
@[expose] public section
namespace Proofbook

variable {State Action ModelState ModelAction : Type}
  {real : Game State Action} {model : Game ModelState ModelAction} {cap modelCap : Int}
  {start : Position State} {modelStart : Position ModelState}

/-- The positions that a plan passes through, if all of it is allowed. -/
def Game.path (game : Game State Action) (cap : Int) (here : Position State) : List Action → Option (List (Position State))
  | [] => some []
  | action :: rest => (game.move cap here action).bind fun next => (game.path cap next rest).map (next :: ·)

/-- A plan that wins, and that no winning plan beats under `measure`, such as its length or its cost. -/
def Optimal (game : Game State Action) (cap : Int) (measure : List Action → Nat) (start : Position State)
    (plan : List Action) : Prop :=
  everWon game cap start plan = true ∧ ∀ other, everWon game cap start other = true → measure plan ≤ measure other

theorem Winnable.optimal (measure : List Action → Nat) : Winnable real cap start → ∃ plan, Optimal real cap measure start plan
  | ⟨plan, wins⟩ => by
    induction size : measure plan using Nat.strongRecOn generalizing plan with
    | ind _ smaller =>
      by_cases beaten : ∃ other, everWon real cap start other = true ∧ measure other < measure plan
      · obtain ⟨other, otherWins, less⟩ := beaten
        exact smaller _ (size ▸ less) other otherWins rfl
      · exact ⟨plan, wins, fun other otherWins => Nat.le_of_not_lt fun less => beaten ⟨other, otherWins, less⟩⟩

/-- The model reproduces each optimal win: it passes through the images of the real positions, and wins too. -/
def SufficientCover (real : Game State Action) (model : Game ModelState Action) (cap modelCap : Int)
    (measure : List Action → Nat) (image : Position State → Position ModelState) (start : Position State) : Prop :=
  ∀ plan, Optimal real cap measure start plan →
    (∀ path, real.path cap start plan = some path → model.path modelCap (image start) plan = some (path.map image)) ∧
      everWon model modelCap (image start) plan = true

/-- Theorem A.1: a model need only cover the optimal wins. -/
theorem transfer_of_cover {model : Game ModelState Action} {measure image}
    (cover : SufficientCover real model cap modelCap measure image start)
    (unsolvable : Unsolvable model modelCap (image start)) : Unsolvable real cap start :=
  unsolvable_iff_not_winnable.2 fun winnable =>
    have ⟨plan, optimal⟩ := winnable.optimal measure
    unsolvable_iff_not_winnable.1 unsolvable ⟨plan, (cover plan optimal).2⟩

/-- Lemma A.2: any translation of plans that keeps wins will do, with macro actions and other cost units. -/
theorem transfer_of_executions (translate : List Action → List ModelAction)
    (keepsWins : ∀ plan, everWon real cap start plan = true → everWon model modelCap modelStart (translate plan) = true)
    (unsolvable : Unsolvable model modelCap modelStart) : Unsolvable real cap start :=
  unsolvable_iff_not_winnable.2 fun ⟨plan, wins⟩ => unsolvable_iff_not_winnable.1 unsolvable ⟨_, keepsWins plan wins⟩

/-- Lemma A.3: an invariant need only be checked on a `domain` that holds all that the budget can reach. -/
theorem transfer_of_invariant (domain holds : Position State → Prop)
    (covers : ∀ here, Reachable real cap start here → domain here) (initial : holds start)
    (kept : ∀ here action next, domain here → holds here → real.move cap here action = some next → holds next)
    (safe : ∀ here, domain here → holds here → real.won here.state = false) : Unsolvable real cap start :=
  unsolvable_iff_no_reachable_win.2 fun here reached => safe here (covers here reached) <| by
    induction reached with
    | start => exact initial
    | move action before _ moved earlier => exact kept _ action _ (covers _ before) earlier moved

/-- The model can answer each real move with one of its own, or by standing still, and keep `related`. -/
theorem transfer_of_simulation (related : Position State → Position ModelState → Prop) (initial : related start modelStart)
    (follows : ∀ here image action next, related here image → real.move cap here action = some next →
      related next image ∨ ∃ answer image', model.move modelCap image answer = some image' ∧ related next image')
    (keepsWins : ∀ here image, related here image → real.won here.state = true → model.won image.state = true)
    (unsolvable : Unsolvable model modelCap modelStart) : Unsolvable real cap start := by
  rw [unsolvable_iff_not_winnable] at unsolvable
  refine unsolvable_of_invariant (fun here => ∃ image, related here image ∧ ¬Winnable model modelCap image)
    ⟨_, initial, unsolvable⟩ ?_ ?_
  · intro here action next ⟨image, alike, lost⟩ moved
    rcases follows _ _ _ _ alike moved with still | ⟨_, image', answered, alike⟩
    · exact ⟨image, still, lost⟩
    · exact ⟨image', alike, fun win => lost (win.of_move answered)⟩
  · intro here ⟨image, alike, lost⟩
    exact Bool.eq_false_iff.2 fun won => lost (.of_won (keepsWins _ _ alike won))

/-- A lower cap wins no more, so one above a sealed cap is the least that wins. -/
theorem Unsolvable.lower {lower : Int} (unsolvable : Unsolvable real cap start) (le : lower ≤ cap) :
    Unsolvable real lower start := by
  refine transfer_of_simulation Eq rfl ?_ (fun _ _ same won => same ▸ won) unsolvable
  rintro here _ action next rfl moved
  obtain ⟨price, stepped, allowed, paid⟩ := Game.move_eq_some.1 moved
  exact .inr ⟨action, next, Game.move_eq_some.2 ⟨price, stepped, Price.allows_mono allowed (by omega), paid⟩, rfl⟩

end Proofbook
