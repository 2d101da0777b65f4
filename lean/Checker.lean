import Checker.Proof
import Checker.Table
/-!
`checker JOB.json` prints one JSON object and exits with 0. Its `code` is `ok`, or names a refusal that `reason`
explains. Any other ending is a crash, and says nothing about the job. `LEAN_PATH` names the trusted modules.
-/
open Lean Checker

inductive Job where
  | proof (job : ProofJob)
  | table (job : TableJob)
  | survey (modules : Array Compiled)
  deriving FromJson

def Job.run : Job → CheckM (List (String × Json))
  | .proof job => judge job
  | .table job => certify job
  | .survey modules => Checker.survey modules

def main (arguments : List String) : IO Unit := do
  let [file] := arguments | throw (.userError "usage: checker JOB.json")
  searchPathRef.set (← addSearchPathFromEnv [])
  let job : Job ← .ofExcept (Json.parse (← IO.FS.readFile file) >>= fromJson?)
  let fields := match ← job.run.run with
    | .ok fields => ("code", "ok") :: fields
    | .error { code, reason, axioms } => [("code", code), ("reason", reason), ("axioms", toJson axioms)]
  IO.println (Json.mkObj fields).compress
