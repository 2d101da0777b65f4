module
public import Proofbook.Definitions
/-!
Questions about every row of a column at once. A set of rows is a number with one bit for each.
The kernel hands `Nat.land` and its kin to GMP, and unfolds a bare recursor several times faster than a `match`.
-/
@[expose] public section
namespace Proofbook.Planes

def firstRows (count : Nat) : Nat := Nat.sub (Nat.shiftLeft 1 count) 1

/-- Rows `low` to `high - 1` of a column, renumbered from 0. -/
def slice (planes : List Nat) (low high : Nat) : List Nat :=
  planes.map fun plane => Nat.shiftRight (Nat.land plane (firstRows high)) low

/-- Holds the rows of `rows` whose entry is at least `bound`, and any other whose entry is greater. -/
noncomputable def atLeast (planes : List Nat) : (bound rows : Nat) → Nat :=
  planes.rec (fun bound rows => (Nat.beq bound 0).rec 0 rows) fun plane _ higher bound rows =>
    higher (Nat.div bound 2) ((Nat.beq (Nat.mod bound 2) 1).rec (Nat.lor plane rows) (Nat.land plane rows))

/-- Holds the rows of `rows` whose entry is `value`. -/
noncomputable def exactly (planes : List Nat) : (value rows : Nat) → Nat :=
  planes.rec (fun value rows => (Nat.beq value 0).rec 0 rows) fun plane _ higher value rows =>
    higher (Nat.div value 2) ((Nat.beq (Nat.mod value 2) 1).rec (Nat.xor rows (Nat.land rows plane)) (Nat.land rows plane))

/-- Each row of `rows` has an entry below `bound`. -/
noncomputable def allBelow (planes : List Nat) (bound rows : Nat) : Bool :=
  Nat.beq rows 0 || Nat.beq (Nat.land (atLeast planes bound rows) rows) 0

theorem testBit_firstRows {row count : Nat} (inside : row < count) : (firstRows count).testBit row = true := by
  show (1 <<< count - 1).testBit row = true
  simp [Nat.one_shiftLeft, inside]

theorem column_slice (planes : List Nat) {low high row : Nat} (above : low ≤ row) (below : row < high) :
    column (slice planes low high) (row - low) = column planes row := by
  induction planes with
  | nil => rfl
  | cons plane planes higher =>
    show (((plane &&& firstRows high) >>> low).testBit (row - low)).toNat + 2 * column (slice planes low high) _ = _
    simp [higher, column, Nat.add_sub_cancel' above, testBit_firstRows below]

private theorem rec_beq (a b no yes : Nat) : (Nat.beq a b).rec (motive := fun _ => Nat) no yes = if a = b then yes else no := by
  cases same : Nat.beq a b
  · simp [Nat.ne_of_beq_eq_false same]
  · simp [Nat.eq_of_beq_eq_true same]

theorem testBit_atLeast (planes : List Nat) (row bound rows : Nat)
    (large : bound < column planes row + (rows.testBit row).toNat) : (atLeast planes bound rows).testBit row = true := by
  induction planes generalizing bound rows with
  | nil => cases member : rows.testBit row <;> simp_all [column, atLeast]
  | cons plane planes higher =>
    apply higher
    rw [rec_beq]
    show bound / 2 < _ + ((if bound % 2 = 1 then plane &&& rows else plane ||| rows).testBit row).toNat
    split <;> cases bit : plane.testBit row <;> cases member : rows.testBit row <;>
      simp [column, bit, member] at large ⊢ <;> omega

theorem testBit_exactly (planes : List Nat) (row rows : Nat) (member : rows.testBit row = true) :
    (exactly planes (column planes row) rows).testBit row = true := by
  induction planes generalizing rows with
  | nil => exact member
  | cons plane planes higher =>
    have half : column (plane :: planes) row / 2 = column planes row := by
      cases bit : plane.testBit row <;> simp [column, bit] <;> omega
    show (exactly planes (column (plane :: planes) row / 2) _).testBit row = true
    rw [half, rec_beq]
    apply higher
    show (if column (plane :: planes) row % 2 = 1 then rows &&& plane else rows ^^^ (rows &&& plane)).testBit row = true
    cases bit : plane.testBit row <;> simp [column, bit, member]

theorem lt_of_allBelow {planes : List Nat} {bound rows row : Nat} (checked : allBelow planes bound rows = true)
    (member : rows.testBit row = true) : column planes row < bound := by
  simp only [allBelow, Bool.or_eq_true, Nat.beq_eq] at checked
  refine Nat.lt_of_not_le fun large => ?_
  have found := testBit_atLeast planes row bound rows (by rw [member]; exact Nat.lt_succ_of_le large)
  rcases checked with empty | (empty : atLeast planes bound rows &&& rows = 0) <;>
    simpa [found, member] using congrArg (·.testBit row) empty

end Proofbook.Planes
