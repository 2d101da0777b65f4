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
system: 'You are playing a turn-based game on a board of 64 by 64 cells. Nobody will
  tell you its rules or its goal. Win as many levels as you can, in as few actions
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
