module
/-! Limits and colimits of types, and what it takes to accept a simplification. No model imports this. -/
@[expose] public section
namespace Proofbook

/-- A diagram over a quiver. Its cones are those over the category that the quiver generates. -/
structure Diagram where
  Node : Type
  Arrow : Node → Node → Type
  value : Node → Type
  map : {i j : Node} → Arrow i j → value i → value j

structure Cone (diagram : Diagram) (Tip : Type) where
  leg : (node : diagram.Node) → Tip → diagram.value node
  commutes : ∀ {i j} (arrow : diagram.Arrow i j) x, diagram.map arrow (leg i x) = leg j x

structure Cocone (diagram : Diagram) (Tip : Type) where
  leg : (node : diagram.Node) → diagram.value node → Tip
  commutes : ∀ {i j} (arrow : diagram.Arrow i j) x, leg j (diagram.map arrow x) = leg i x

variable {diagram : Diagram} {Tip A B C Index : Type}

/-- Every cone factors through this one in exactly one way. -/
def IsLimit (cone : Cone diagram Tip) : Prop :=
  ∀ (Other : Type) (other : Cone diagram Other), ∃ through : Other → Tip,
    ∀ map, (∀ node x, cone.leg node (map x) = other.leg node x) ↔ map = through

/-- Every cocone factors through this one in exactly one way. -/
def IsColimit (cocone : Cocone diagram Tip) : Prop :=
  ∀ (Other : Type) (other : Cocone diagram Other), ∃ through : Tip → Other,
    ∀ map : Tip → Other, (∀ node x, map (cocone.leg node x) = other.leg node x) ↔ map = through

def Diagram.Compatible (diagram : Diagram) (family : (node : diagram.Node) → diagram.value node) : Prop :=
  ∀ {i j} (arrow : diagram.Arrow i j), diagram.map arrow (family i) = family j

/-- A value is determined by its parts, and compatible parts can be joined. -/
theorem Cone.isLimit (cone : Cone diagram Tip) (determined : ∀ x y, (∀ node, cone.leg node x = cone.leg node y) → x = y)
    (joins : ∀ family, diagram.Compatible family → ∃ x, ∀ node, cone.leg node x = family node) : IsLimit cone := by
  intro Other other
  have joined (x : Other) := joins (other.leg · x) fun arrow => other.commutes arrow x
  refine ⟨fun x => (joined x).choose, fun map => ⟨fun factors => funext fun x => determined _ _ fun node => ?_, ?_⟩⟩
  · rw [factors, (joined x).choose_spec]
  · rintro rfl node x
    exact (joined x).choose_spec node

/-- Every value comes from a part, and two are glued only where every cocone glues them. -/
theorem Cocone.isColimit (cocone : Cocone diagram Tip) (covers : ∀ y, ∃ node x, cocone.leg node x = y)
    (glues : ∀ Other (other : Cocone diagram Other) i x j y, cocone.leg i x = cocone.leg j y → other.leg i x = other.leg j y) :
    IsColimit cocone := by
  intro Other other
  have back (y : Tip) := (covers y).choose_spec.choose_spec
  refine ⟨fun y => other.leg _ (covers y).choose_spec.choose, fun map => ⟨fun factors => funext fun y => ?_, ?_⟩⟩
  · rw [← factors, back]
  · rintro rfl node x
    exact glues _ other _ _ _ _ (back _)

/-! ## The common constructions -/

def Diagram.limit (diagram : Diagram) : Cone diagram { family // diagram.Compatible family } :=
  ⟨fun node family => family.1 node, fun arrow family => family.2 arrow⟩

theorem Diagram.limit_isLimit : IsLimit diagram.limit :=
  Cone.isLimit _ (fun _ _ same => Subtype.ext (funext same)) fun family compatible => ⟨⟨family, compatible⟩, fun _ => rfl⟩

def Diagram.Glued (diagram : Diagram) (x y : Σ node, diagram.value node) : Prop :=
  ∃ arrow : diagram.Arrow x.1 y.1, diagram.map arrow x.2 = y.2

def Diagram.colimit (diagram : Diagram) : Cocone diagram (Quot diagram.Glued) :=
  ⟨fun node x => Quot.mk _ ⟨node, x⟩, fun {i j} arrow x =>
    (Quot.sound (r := diagram.Glued) (a := ⟨i, x⟩) (b := ⟨j, _⟩) ⟨arrow, rfl⟩).symm⟩

theorem Diagram.colimit_isColimit : IsColimit diagram.colimit :=
  Cocone.isColimit _ (Quot.ind fun x => ⟨x.1, x.2, rfl⟩) fun _ other _ _ _ _ same =>
    congrArg (Quot.lift (r := diagram.Glued) (fun x => other.leg x.1 x.2)
      fun x _ ⟨arrow, mapped⟩ => mapped ▸ (other.commutes arrow x.2).symm) same

abbrev Diagram.discrete (value : Index → Type) : Diagram := ⟨Index, fun _ _ => Empty, value, Empty.elim⟩

def product (A B : Type) : Cone (.discrete fun first => bif first then A else B) (A × B) :=
  ⟨fun | true => Prod.fst | false => Prod.snd, fun arrow => arrow.elim⟩

theorem product_isLimit : IsLimit (product A B) :=
  Cone.isLimit _ (fun _ _ same => Prod.ext (same true) (same false)) fun family _ =>
    ⟨(family true, family false), fun | true => rfl | false => rfl⟩

def coproduct (value : Index → Type) : Cocone (.discrete value) (Σ index, value index) :=
  ⟨Sigma.mk, fun arrow => arrow.elim⟩

theorem coproduct_isColimit {value : Index → Type} : IsColimit (coproduct value) :=
  Cocone.isColimit _ (fun y => ⟨y.1, y.2, rfl⟩) fun _ other _ _ _ _ same => congrArg (fun y => other.leg y.1 y.2) same

/-- An arrow from each part to the base, which is the node `none`. -/
inductive ToBase : Option Index → Option Index → Type
  | of (index : Index) : ToBase (some index) none

abbrev Diagram.over (Base : Type) (part : Index → Type) (down : ∀ index, part index → Base) : Diagram :=
  ⟨Option Index, ToBase, fun | none => Base | some index => part index, fun | .of index => down index⟩

def pullback (f : A → C) (g : B → C) :
    Cone (.over C (fun first => bif first then A else B) fun | true => f | false => g) { pair : A × B // f pair.1 = g pair.2 } :=
  ⟨fun | none, x => f x.1.1 | some true, x => x.1.1 | some false, x => x.1.2, fun | .of true, _ => rfl | .of false, x => x.2.symm⟩

theorem pullback_isLimit (f : A → C) (g : B → C) : IsLimit (pullback f g) :=
  Cone.isLimit _ (fun _ _ same => Subtype.ext (Prod.ext (same (some true)) (same (some false)))) fun family compatible =>
    ⟨⟨(family (some true), family (some false)), (compatible (.of true)).trans (compatible (.of false)).symm⟩,
      fun | none => compatible (.of true) | some true => rfl | some false => rfl⟩

/-- Two arrows from the node `true` to the node `false`. -/
inductive Parallel : Bool → Bool → Type
  | first : Parallel true false
  | second : Parallel true false

abbrev Diagram.parallel (f g : A → B) : Diagram :=
  ⟨Bool, Parallel, fun source => bif source then A else B, fun | .first => f | .second => g⟩

def equalizer (f g : A → B) : Cone (.parallel f g) { x // f x = g x } :=
  ⟨fun | true, x => x.1 | false, x => f x.1, fun | .first, _ => rfl | .second, x => x.2.symm⟩

theorem equalizer_isLimit (f g : A → B) : IsLimit (equalizer f g) :=
  Cone.isLimit _ (fun _ _ same => Subtype.ext (same true)) fun family compatible =>
    ⟨⟨family true, (compatible .first).trans (compatible .second).symm⟩, fun | true => rfl | false => compatible .first⟩

def coequalizer (f g : A → B) : Cocone (.parallel f g) (Quot fun x y => ∃ a, f a = x ∧ g a = y) :=
  ⟨fun | true, a => Quot.mk _ (f a) | false, b => Quot.mk _ b,
    fun | .first, _ => rfl | .second, a => (Quot.sound ⟨a, rfl, rfl⟩).symm⟩

theorem coequalizer_isColimit (f g : A → B) : IsColimit (coequalizer f g) := by
  refine Cocone.isColimit _ (Quot.ind fun b => ⟨false, b, rfl⟩) fun _ other i x j y same => ?_
  let down := Quot.lift (r := fun x y => ∃ a, f a = x ∧ g a = y) (other.leg false) fun _ _ ⟨a, first, second⟩ =>
    first ▸ second ▸ (other.commutes .first a).trans (other.commutes .second a).symm
  have factors : ∀ node x, down ((coequalizer f g).leg node x) = other.leg node x
    | true, a => other.commutes .first a
    | false, _ => rfl
  rw [← factors, same, factors]

/-! ## The four transformations. `model simplify` asks for a proof of `Universal`. -/

structure Decomposition where
  Whole : Type
  diagram : Diagram
  cone : Cone diagram Whole

def Decomposition.Universal (change : Decomposition) : Prop := IsLimit change.cone

structure Composition where
  Base : Type
  Index : Type
  part : Index → Base → Prop
  whole : Base → Prop

def Composition.cone (change : Composition) (within : ∀ x, change.whole x → ∀ index, change.part index x) :
    Cone (.over change.Base (fun index => { x // change.part index x }) fun _ => Subtype.val) { x // change.whole x } :=
  ⟨fun | none, x => x.1 | some index, x => ⟨x.1, within x.1 x.2 index⟩, fun | .of _, _ => rfl⟩

/-- The whole is the limit of the inclusions of its parts. -/
def Composition.Universal (change : Composition) : Prop := ∃ within, IsLimit (change.cone within)

theorem Composition.universal (change : Composition) (meets : ∀ x, change.whole x ↔ ∀ index, change.part index x) :
    change.Universal :=
  ⟨fun x => (meets x).1, Cone.isLimit _ (fun _ _ same => Subtype.ext (same none)) fun family compatible =>
    ⟨⟨family none, (meets _).2 fun index => compatible (.of index) ▸ (family (some index)).2⟩,
      fun | none => rfl | some index => Subtype.ext (compatible (.of index)).symm⟩⟩

/-- A rule and its cases: a generalisation goes from `part` to `whole`, and a specialisation back. -/
structure CaseTable where
  Scope : Type
  Value : Type
  Case : Type
  applies : Case → Scope → Prop
  part : Case → Scope → Value
  whole : Scope → Value

def CaseTable.cocone (table : CaseTable) : Cocone (.discrete fun case => { x // table.applies case x }) table.Scope :=
  ⟨fun _ => Subtype.val, fun arrow => arrow.elim⟩

/-- The scope is the coproduct of the cases, each of which occurs, and the whole is the copairing of the parts. -/
def CaseTable.Universal (table : CaseTable) : Prop :=
  IsColimit table.cocone ∧ (∀ case, ∃ x, table.applies case x) ∧
    ∀ case x, table.applies case x → table.whole x = table.part case x

theorem CaseTable.isColimit (table : CaseTable) (covers : ∀ x, ∃ case, table.applies case x)
    (disjoint : ∀ x i j, table.applies i x → table.applies j x → i = j) : IsColimit table.cocone := by
  refine Cocone.isColimit _ (fun x => (covers x).elim fun case applies => ⟨case, ⟨x, applies⟩, rfl⟩) ?_
  rintro _ other i ⟨x, first⟩ j ⟨_, second⟩ (rfl : x = _)
  obtain rfl := disjoint x i j first second
  rfl

end Proofbook
