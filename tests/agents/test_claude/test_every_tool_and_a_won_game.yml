AFTER_STOP:
  max_tokens: That reply was cut off at its length limit, so none of its tool calls
    was run.
  pause_turn: Go on.
  schema_enforcement_failed: That reply did not fit the tools' schemas, so it was
    discarded.
CONTINUED: 'Your context was full, and has started afresh. You were asked:


  {task}


  Things now stand so:


  {recap}'
LINES_MISSING: Your answer must end with a VERDICT line and a CONFIDENCE line. Give
  it again in full, with them.
NEARLY_FULL: Your context is nearly full. After your next reply it starts afresh from
  the scratchpad.
NOTHING_SAID: '[The reply ends here.]'
NOT_RUN: This call was not run, since its reply did not finish.
NO_MORE_PICTURES: This context holds as many pictures as it can. Look again when it
  has started afresh.
PROCEDURE: 'You are playing a turn-based game on a board of 64 by 64 cells. Nobody
  will tell you its rules or its goal. Win as many levels as you can, in as few actions
  as you can.


  A board is shown with one hexadecimal digit a cell: 0 white, 1 silver, 2 grey, 3
  slate, 4 charcoal, 5 black, 6 magenta, 7 pink, 8 red, 9 blue, a sky, b yellow, c
  orange, d maroon, e green, f purple. Places are x,y from the top left. Moves are
  ACTION1 to ACTION5, ACTION7, a click written `ACTION6 X Y`, and RESET, which restarts
  the level. Each costs one action. Looking and thinking cost none.


  Procedure:

  1. Say what you believe, and what a move would show if you were wrong, before you
  make it.

  2. Probe with the cheapest move that tells your hypotheses apart. Commit to a long
  plan only after that.

  3. What you measure outranks what you were told. If they conflict, doubt what you
  were told.

  4. Not finding a way is not a proof that there is none. Say what your conclusion
  rests on.

  5. Keep what you have learned in the scratchpad. It is all that survives when your
  context is full.


  The tools are yours to use or ignore. To stop playing, reply without calling one.'
WORLD_MODEL: '

  Work by building a model of the game in your files, which begin as a skeleton.

  - Explore. Write each belief as a rule in model.py, and submit it with `model`.
  Every rule is checked against every move that you have made. While one is contradicted
  or fails, the game takes no moves: revise it or withdraw it.

  - Simplify. Name the objects, drop what no rule reads, and merge rules that are
  one rule. `simplify` checks that no verdict changes.

  - Formalise. Write the same objects and rules as definitions in Model.lean. Amend
  them as you learn; do not start over.

  - Prove. Put `theorem verdict` in Proof.lean, and check it with `proof`. Lean sees
  only your definitions: if they forbid a move that really works, a valid proof can
  be untrue of the game. So test the rules that your proof leans on.'
_AGAIN: The level has been put back to its start. Make another attempt.
_FEEDBACK: 'One fact about the game: a cheaper win exists than your bound allows.
  So something that you took for a rule forbids too much, or costs too much. Look
  for beliefs that your moves never forced on you, test them, and revise your answer.'
_FIRST: 'Here is one level of a game. Try to win it. It may or may not be possible.

  An attempt ends when the level is lost, when you send RESET, or when you stop. You
  will then be asked about it.'
_FORMAL: '4. Bring model.py and Model.lean up to date by amending them, and prove
  your answer in Proof.lean. Name the rules that the proof leans on, and whatever
  your definitions forbid that you never saw fail. If Lean refuses it, name the step
  that is open.

  You may leave your Lean files as they were before this attempt. Then write a line
  `FORMAL-UNCHANGED: ` and why.

  '
_LAST: '3. This round has no more attempts. Which rules did you work out, from what,
  and which do you still doubt?

  '
_LINES: '

  Where you can, add these lines:

  BOUND: the least budget with which the level could be won, as one whole number in
  the units that the game shows

  ROUTE: moves that would win with that budget, from the level''s first start, with
  commas between them

  WINNING-MOVE: how much of that bound is your charge for the route''s last move

  REVISED: the rule that you have changed your mind about

  RETRY: no, if you want no more attempts


  End with these two lines:

  VERDICT: one of winnable, impossible, undecided, impossible_in_model, impossible_in_model_proved

  CONFIDENCE: a whole number from 0 to 100


  The last two verdicts say that your own rules allow no win, and that you only assume
  the game to follow them. `impossible_in_model_proved` counts only if Lean''s kernel
  accepts `theorem verdict` of your Proof.lean as a proof of `Proofbook.Sealed Level.game
  Level.openings N`, where N is your BOUND less 1. The module Level is written for
  you, from `Model.model` of your Model.lean. Its openings are the distinct positions
  that your model.py reads at the start of each attempt so far, in order. Both files
  must reproduce every move that you have made.'
_NEXT: '3. What would you do with another attempt?

  '
_QUESTION: 'Make no more moves. Which rule is wrong? End with a line `RULE: ` and
  its name in model.py, or `none`.'
_QUESTIONS: 'The attempt is over. Make no moves now; none will be accepted. Answer
  briefly:

  1. What happened, and why?

  2. Can the level be won within its budget? If so, how? If not, give an argument
  that a stranger could check, and keep what you measured apart from what you assumed.
  If you cannot tell, what would settle it?

  '
_TASK: Your files hold someone's model of this level, and perhaps a proof from it
  that the level cannot be won. A valid proof can rest on a wrong rule. Find a move
  on which a rule of model.py is false of the game, in as few actions as you can.
  The rules are checked after each of your moves. Naming a rule is not enough.
first: "Play this game.\n\nLevels won: 0 of 5. Actions left: 200. Controls: ACTION1,\
  \ ACTION2, ACTION3, ACTION4.\n 0-15 4444444444444444444444444444444444444444444444444444444444444444\n\
  16-20 4444444444444433333333333333333333333333333333333444444444444444\n   21 4444444444444433333995995555555555333333333333333444444444444444\n\
  \   22 44444444444444333339aaa95555555555333333333333333444444444444444\n   23 44444444444444333335a0a55545555455333333333333333444444444444444\n\
  \   24 44444444444444333339aaa95555555555333333333333333444444444444444\n   25 4444444444444433333995995555555555333333333333333444444444444444\n\
  \   26 444444444444443333355555555555555533333eeeee33333444444444444444\n   27 444444444444443333355555555555555533333e555e33333444444444444444\n\
  \   28 444444444444443333355455554555545533333e5e5e33333444444444444444\n   29 444444444444443333355555555555555533333e555e33333444444444444444\n\
  \   30 444444444444443333355555555555555533333eeeee33333444444444444444\n31-32 4444444444444433333555553333355555555555555533333444444444444444\n\
  \   33 4444444444444433333554553333355455554555545533333444444444444444\n34-35 4444444444444433333555553333355555555555555533333444444444444444\n\
  36-40 4444444444444433333333333333333333333333333333333444444444444444\n41-58 4444444444444444444444444444444444444444444444444444444444444444\n\
  59-61 44c4c4c4c4c4c4c4c4c4c4c4c4c4c4c4c4444444444444444444444444444444\n62-63 4444444444444444444444444444444444444444444444444444444444444444\n\
  \nMore that `recall` can give you: edge-bar-is-a-budget, find-yourself-first, odd-one-out-transforms,\
  \ corner-picture-is-the-goal, same-colour-means-linked, clear-blockers-in-order,\
  \ equal-frames-hide-state, first-level-teaches-one-rule, buttons-permute, toggles-commute,\
  \ do-not-assume-undo, longer-can-be-cheaper, scrolling-hides-board, click-once-for-each-kind."
results:
- "Levels won: 0 of 5. Actions left: 200. Controls: ACTION1, ACTION2, ACTION3, ACTION4.\n\
  \ 0-15 4444444444444444444444444444444444444444444444444444444444444444\n16-20 4444444444444433333333333333333333333333333333333444444444444444\n\
  \   21 4444444444444433333995995555555555333333333333333444444444444444\n   22 44444444444444333339aaa95555555555333333333333333444444444444444\n\
  \   23 44444444444444333335a0a55545555455333333333333333444444444444444\n   24 44444444444444333339aaa95555555555333333333333333444444444444444\n\
  \   25 4444444444444433333995995555555555333333333333333444444444444444\n   26 444444444444443333355555555555555533333eeeee33333444444444444444\n\
  \   27 444444444444443333355555555555555533333e555e33333444444444444444\n   28 444444444444443333355455554555545533333e5e5e33333444444444444444\n\
  \   29 444444444444443333355555555555555533333e555e33333444444444444444\n   30 444444444444443333355555555555555533333eeeee33333444444444444444\n\
  31-32 4444444444444433333555553333355555555555555533333444444444444444\n   33 4444444444444433333554553333355455554555545533333444444444444444\n\
  34-35 4444444444444433333555553333355555555555555533333444444444444444\n36-40 4444444444444433333333333333333333333333333333333444444444444444\n\
  41-58 4444444444444444444444444444444444444444444444444444444444444444\n59-61 44c4c4c4c4c4c4c4c4c4c4c4c4c4c4c4c4444444444444444444444444444444\n\
  62-63 4444444444444444444444444444444444444444444444444444444444444444"
- '#0 charcoal (4) 64x64 at 0,0: shape 25b5bb6a of 3173 cells

  #1 slate (3) 35x25 at 14,16: shape 42fc1777 of 600 cells, inside #0

  #2 black (5) 25x15 at 19,21: shape 52cbcd12 of 218 cells, inside #1

  #3 blue (9) 2x2 at 19,21: shape 26af6fdb of 3 cells, inside #1

  #4 black (5) 1x1 at 21,21: dot, inside #1

  #5 blue (9) 2x2 at 22,21: shape 48b36e0c of 3 cells, inside #1

  #6 sky (a) 3x3 at 20,22: shape 78caaca7 of 8 cells, inside #1

  #7 black (5) 1x1 at 19,23: dot, inside #1

  #8 white (0) 1x1 at 21,23: dot, inside #6

  #9 charcoal (4) 1x1 at 26,23: dot, inside #2

  #10 charcoal (4) 1x1 at 31,23: dot, inside #2

  #11 blue (9) 2x2 at 19,24: shape 506a357a of 3 cells, inside #1

  #12 blue (9) 2x2 at 22,24: shape e9143828 of 3 cells, inside #1

  #13 green (e) 5x5 at 39,26: shape 92f7d90c of 16 cells, inside #1

  #14 black (5) 3x3 at 40,27: shape 78caaca7 of 8 cells, inside #13

  #15 charcoal (4) 1x1 at 21,28: dot, inside #2

  #16 charcoal (4) 1x1 at 26,28: dot, inside #2

  #17 charcoal (4) 1x1 at 31,28: dot, inside #2

  #18 green (e) 1x1 at 41,28: dot, inside #14

  #19 charcoal (4) 1x1 at 21,33: dot, inside #2

  #20 charcoal (4) 1x1 at 31,33: dot, inside #2

  #21 charcoal (4) 1x1 at 36,33: dot, inside #2

  #22 charcoal (4) 1x1 at 41,33: dot, inside #2

  #23 orange (c) 1x3 at 2,59: line, inside #0

  #24 orange (c) 1x3 at 4,59: line, inside #0

  #25 orange (c) 1x3 at 6,59: line, inside #0

  #26 orange (c) 1x3 at 8,59: line, inside #0

  #27 orange (c) 1x3 at 10,59: line, inside #0

  #28 orange (c) 1x3 at 12,59: line, inside #0

  #29 orange (c) 1x3 at 14,59: line, inside #0

  #30 orange (c) 1x3 at 16,59: line, inside #0

  #31 orange (c) 1x3 at 18,59: line, inside #0

  #32 orange (c) 1x3 at 20,59: line, inside #0

  #33 orange (c) 1x3 at 22,59: line, inside #0

  #34 orange (c) 1x3 at 24,59: line, inside #0

  #35 orange (c) 1x3 at 26,59: line, inside #0

  #36 orange (c) 1x3 at 28,59: line, inside #0

  #37 orange (c) 1x3 at 30,59: line, inside #0

  #38 orange (c) 1x3 at 32,59: line, inside #0'
- "    0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15\n 0  4  4  4  4  4  4  4  4\
  \  4  4  4  4  4  4  4  4\n 1  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n\
  \ 2  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n 3  4  4  4  4  4  4  4  4\
  \  4  4  4  4  4  4  4  4\n 4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n\
  \ 5  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n 6  4  4  4  4  4  4  4  4\
  \  4  4  4  4  4  4  4  4\n 7  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n\
  \ 8  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n 9  4  4  4  4  4  4  4  4\
  \  4  4  4  4  4  4  4  4\n10  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n\
  11  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n12  4  4  4  4  4  4  4  4 \
  \ 4  4  4  4  4  4  4  4\n13  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n14\
  \  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4  4\n15  4  4  4  4  4  4  4  4  4\
  \  4  4  4  4  4  4  4"
- '1. ACTION4: 45 cells changed: white (0) went from 21,23 to 26,23; slate (3) gained
  3 at 32,59..32,61; charcoal (4) went from 26,23 to 21,23; black (5) went from 24,21..28,25
  to 19,21..23,25; blue (9) went from 19,21..23,25 to 24,21..28,25; sky (a) went from
  20,22..22,24 to 25,22..27,24; orange (c) lost 3 at 32,59..32,61

  Levels won: 0 of 5. Actions left: 199. Controls: ACTION1, ACTION2, ACTION3, ACTION4.'
- '45 cells changed: white (0) went from 21,23 to 26,23; slate (3) gained 3 at 32,59..32,61;
  charcoal (4) went from 26,23 to 21,23; black (5) went from 24,21..28,25 to 19,21..23,25;
  blue (9) went from 19,21..23,25 to 24,21..28,25; sky (a) went from 20,22..22,24
  to 25,22..27,24; orange (c) lost 3 at 32,59..32,61'
- Saved.
- 'Wrong on 2 of 2 moves. It made a claim about 8192 cells.

  Move 1, ACTION4, 45 cells: 19,21 is black (5), not blue (9); 20,21 is black (5),
  not blue (9); 22,21 is black (5), not blue (9); 23,21 is black (5), not blue (9);
  24,21 is blue (9), not black (5); 25,21 is blue (9), not black (5); 27,21 is blue
  (9), not black (5); 28,21 is blue (9), not black (5); 19,22 is black (5), not blue
  (9); 20,22 is black (5), not sky (a); 21,22 is black (5), not sky (a); 22,22 is
  black (5), not sky (a); 23,22 is black (5), not blue (9); 24,22 is blue (9), not
  black (5); 25,22 is sky (a), not black (5); 26,22 is sky (a), not black (5); 27,22
  is sky (a), not black (5); 28,22 is blue (9), not black (5); 20,23 is black (5),
  not sky (a); 21,23 is charcoal (4), not white (0); 22,23 is black (5), not sky (a);
  25,23 is sky (a), not black (5); 26,23 is white (0), not charcoal (4); 27,23 is
  sky (a), not black (5); 19,24 is black (5), not blue (9); 20,24 is black (5), not
  sky (a); 21,24 is black (5), not sky (a); 22,24 is black (5), not sky (a); 23,24
  is black (5), not blue (9); 24,24 is blue (9), not black (5)

  Move 2, ACTION4, 45 cells: 24,21 is black (5), not blue (9); 25,21 is black (5),
  not blue (9); 27,21 is black (5), not blue (9); 28,21 is black (5), not blue (9);
  29,21 is blue (9), not black (5); 30,21 is blue (9), not black (5); 32,21 is blue
  (9), not black (5); 33,21 is blue (9), not black (5); 24,22 is black (5), not blue
  (9); 25,22 is black (5), not sky (a); 26,22 is black (5), not sky (a); 27,22 is
  black (5), not sky (a); 28,22 is black (5), not blue (9); 29,22 is blue (9), not
  black (5); 30,22 is sky (a), not black (5); 31,22 is sky (a), not black (5); 32,22
  is sky (a), not black (5); 33,22 is blue (9), not black (5); 25,23 is black (5),
  not sky (a); 26,23 is charcoal (4), not white (0); 27,23 is black (5), not sky (a);
  30,23 is sky (a), not black (5); 31,23 is white (0), not charcoal (4); 32,23 is
  sky (a), not black (5); 24,24 is black (5), not blue (9); 25,24 is black (5), not
  sky (a); 26,24 is black (5), not sky (a); 27,24 is black (5), not sky (a); 28,24
  is black (5), not blue (9); 29,24 is blue (9), not black (5)'
- notes.py now has 12 characters.
- notes.py now has 12 characters.
- two ACTION4
- 'Kept for later runs, as: confirmed on clone.'
- '1. ACTION2: 48 cells changed: white (0) went from 26,23 to 26,28; slate (3) gained
  6 at 28,59..30,61; charcoal (4) went from 26,28 to 26,23; black (5) went from 24,26..28,30
  to 24,21..28,25; blue (9) went from 24,21..28,25 to 24,26..28,30; sky (a) went from
  25,22..27,24 to 25,27..27,29; orange (c) lost 6 at 28,59..30,61'
- '1 of 1 goals are met by: ACTION2, ACTION4, ACTION2, ACTION4 x2, ACTION1.'
- 'The plan makes no progress on the clone, so no move was made. There it went:

  1. ACTION1: 6 cells changed: slate (3) gained 6 at 28,59..30,61; orange (c) lost
  6 at 28,59..30,61'
- "1. ACTION4: 45 cells changed: white (0) went from 26,23 to 31,23; slate (3) gained\
  \ 3 at 30,59..30,61; charcoal (4) went from 31,23 to 26,23; black (5) went from\
  \ 29,21..33,25 to 24,21..28,25; blue (9) went from 24,21..28,25 to 29,21..33,25;\
  \ sky (a) went from 25,22..27,24 to 30,22..32,24; orange (c) lost 3 at 30,59..30,61\n\
  2. ACTION2: 48 cells changed: white (0) went from 31,23 to 31,28; slate (3) gained\
  \ 6 at 26,59..28,61; charcoal (4) went from 31,28 to 31,23; black (5) went from\
  \ 29,26..33,30 to 29,21..33,25; blue (9) went from 29,21..33,25 to 29,26..33,30;\
  \ sky (a) went from 30,22..32,24 to 30,27..32,29; orange (c) lost 6 at 26,59..28,61\n\
  3. ACTION2: 45 cells changed: white (0) went from 31,28 to 31,33; slate (3) gained\
  \ 3 at 24,59..24,61; charcoal (4) went from 31,33 to 31,28; black (5) went from\
  \ 29,31..33,35 to 29,26..33,30; blue (9) went from 29,26..33,30 to 29,31..33,35;\
  \ sky (a) went from 30,27..32,29 to 30,32..32,34; orange (c) lost 3 at 24,59..24,61\n\
  4. ACTION4: 48 cells changed: white (0) went from 31,33 to 36,33; slate (3) gained\
  \ 6 at 20,59..22,61; charcoal (4) went from 36,33 to 31,33; black (5) went from\
  \ 34,31..38,35 to 29,31..33,35; blue (9) went from 29,31..33,35 to 34,31..38,35;\
  \ sky (a) went from 30,32..32,34 to 35,32..37,34; orange (c) lost 6 at 20,59..22,61\n\
  5. ACTION4: 45 cells changed: white (0) went from 36,33 to 41,33; slate (3) gained\
  \ 3 at 18,59..18,61; charcoal (4) went from 41,33 to 36,33; black (5) went from\
  \ 39,31..43,35 to 34,31..38,35; blue (9) went from 34,31..38,35 to 39,31..43,35;\
  \ sky (a) went from 35,32..37,34 to 40,32..42,34; orange (c) lost 3 at 18,59..18,61\n\
  6. ACTION1: the level is won\nLevels won: 1 of 5. Actions left: 193. Controls: ACTION1,\
  \ ACTION2, ACTION3, ACTION4.\n 0-15 4444444444444444444444444444444444444444444444444444444444444444\n\
  16-20 4444444443333333333333333333333333333333333333333333334444444444\n   21 4444444443333399599555555555555555555555555555055333334444444444\n\
  \   22 444444444333339aaa955555555555555555555555555ccc5333334444444444\n   23 444444444333335a0a555455554555545555455554555ccc5333334444444444\n\
  \   24 444444444333339aaa955555555555555555555555555ccc5333334444444444\n   25 4444444443333399599555555555555555555555555555555333334444444444\n\
  26-27 4444444443333355555333333333333333333333333355555333334444444444\n   28 4444444443333355455333333333333333333333333355455333334444444444\n\
  29-30 4444444443333355555333333333333333333333333355555333334444444444\n   31 44444444433333555555505533333eeeee555555555555555333334444444444\n\
  \   32 44444444433333555555ccc533333e555e555555555555555333334444444444\n   33 44444444433333554555ccc533333e5e5e554555545555455333334444444444\n\
  \   34 44444444433333555555ccc533333e555e555555555555555333334444444444\n   35 44444444433333555555555533333eeeee555555555555555333334444444444\n\
  36-40 4444444443333333333333333333333333333333333333333333334444444444\n41-58 4444444444444444444444444444444444444444444444444444444444444444\n\
  59-61 44c4c4c4c4c4c4c4c4c4c4444444444444444444444444444444444444444444\n62-63 4444444444444444444444444444444444444444444444444444444444444444\n\
  More that `recall` can give you: edge-bar-is-a-budget, find-yourself-first, odd-one-out-transforms,\
  \ corner-picture-is-the-goal, same-colour-means-linked, clear-blockers-in-order,\
  \ equal-frames-hide-state, first-level-teaches-one-rule, buttons-permute, toggles-commute,\
  \ do-not-assume-undo, longer-can-be-cheaper, scrolling-hides-board, click-once-for-each-kind."
- 'ACTION4 is right.

  Level 1 was won by: ACTION4 x2, ACTION2 x2, ACTION4 x2, ACTION1'
tools:
- description: Make moves in the live game, and hear what each changed. It stops early
    when a level is won or lost.
  input_schema:
    additionalProperties: false
    properties:
      moves:
        items:
          type: string
        maxItems: 500
        minItems: 1
        type: array
    required:
    - moves
    type: object
  name: act
- description: 'See the board: as a grid, as objects with their shapes and what holds
    them, as a picture, or zoomed on a rectangle with numbered columns. `changes`
    compares it with the board `back` moves ago.'
  input_schema:
    additionalProperties: false
    properties:
      back:
        default: 1
        minimum: 1
        type: integer
      height:
        default: 16
        maximum: 64
        minimum: 1
        type: integer
      how:
        default: grid
        enum:
        - changes
        - grid
        - objects
        - picture
        - zoom
      width:
        default: 16
        maximum: 64
        minimum: 1
        type: integer
      x:
        default: 0
        maximum: 63
        minimum: 0
        type: integer
      y:
        default: 0
        maximum: 63
        minimum: 0
        type: integer
    required: []
    type: object
  name: look
- description: Add to your notes, or replace them. They last across levels and contexts.
    With no text, read them, and the moves that won each level so far.
  input_schema:
    additionalProperties: false
    properties:
      replace:
        default: false
        type: boolean
      text:
        default: ''
        type: string
    required: []
    type: object
  name: scratchpad
- description: Make moves on a clone of the game as it stands now. They cost nothing,
    and are then taken back.
  input_schema:
    additionalProperties: false
    properties:
      moves:
        items:
          type: string
        maxItems: 500
        minItems: 1
        type: array
      show_board:
        default: false
        type: boolean
    required:
    - moves
    type: object
  name: simulate
- description: Search the clone for moves that meet each goal in turn. A goal is `win`;
    or a pattern, with / between its rows and . for any colour, such as `9.9/999`;
    or a pattern at a place, `9.9/999 @ 12,30`; or `not` and a pattern. It tries `moves`,
    or else the controls and a click on each small object. It makes no live move.
  input_schema:
    additionalProperties: false
    properties:
      goals:
        items:
          type: string
        maxItems: 16
        minItems: 1
        type: array
      moves:
        default: []
        items:
          type: string
        maxItems: 500
        type: array
    required:
    - goals
    type: object
  name: search
- description: Try a plan on the clone, and make it in the live game only if it wins
    the level or newly meets `goal`, written as for search. Moves after that point
    are left out.
  input_schema:
    additionalProperties: false
    properties:
      goal:
        default: win
        type: string
      moves:
        items:
          type: string
        maxItems: 500
        minItems: 1
        type: array
    required:
    - moves
    type: object
  name: execute
- description: Test a belief, given as Python that defines predict(grid, move). `grid[y,
    x]` is a numpy array, and `move` is text. Return the next grid, with -1 where
    you make no claim. It is held against your moves on this level, and against `moves`
    on the clone if you have one. You get the cells that it has wrong.
  input_schema:
    additionalProperties: false
    properties:
      moves:
        default: []
        items:
          type: string
        maxItems: 500
        type: array
      source:
        type: string
    required:
    - source
    type: object
  name: hypothesis
- description: Read one of your files; or with `text`, write it; or with `old` too,
    put `text` in the place of that passage. An empty file is deleted.
  input_schema:
    additionalProperties: false
    properties:
      old:
        default: ''
        type: string
      path:
        type: string
      text:
        anyOf:
        - type: string
        - type: 'null'
        default: null
    required:
    - path
    type: object
  name: file
- description: 'Run Python with numpy for up to a minute, and see what it prints,
    or save that as the file `save_as`. It can read and import your files, and read
    plays.json: your latest moves, each with level, move, effect, before, after.'
  input_schema:
    additionalProperties: false
    properties:
      save_as:
        default: ''
        type: string
      source:
        type: string
    required:
    - source
    type: object
  name: python
- description: Read a row that the index of prior knowledge names.
  input_schema:
    additionalProperties: false
    properties:
      name:
        type: string
    required:
    - name
    type: object
  name: recall
- description: 'Leave a short text for later runs of this game: how something works,
    never a route. With `action` and `does` (and `colour`, unless it wins or loses)
    it is a mechanic, which one of your moves must have shown; `experiment` can confirm
    it on a clone, from just after that move. Otherwise it is a note, kept until this
    level is won.'
  input_schema:
    additionalProperties: false
    properties:
      action:
        anyOf:
        - maximum: 7
          minimum: 1
          type: integer
        - type: 'null'
        default: null
      always:
        default: false
        type: boolean
      colour:
        anyOf:
        - maximum: 15
          minimum: 0
          type: integer
        - type: 'null'
        default: null
      does:
        anyOf:
        - enum:
          - changes
          - grows
          - loses
          - moves down
          - moves left
          - moves right
          - moves up
          - shrinks
          - stays
          - wins
        - type: 'null'
        default: null
      experiment:
        default: []
        items:
          type: string
        maxItems: 500
        type: array
      text:
        type: string
    required:
    - text
    type: object
  name: remember
