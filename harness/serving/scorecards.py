"""Scorecards in the toolkit's shape, for the agent to read. No claim rests on them. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from harness.games.moves import RESET, Move
from harness.games.scoring import LEVEL_CAP, play_score
from harness.games.verdict import Effect, State

Json = dict[str, Any]


@dataclass
class Play:
    levels: int = 0
    actions: int = 0
    resets: int = 0
    state: State = "NOT_FINISHED"
    """As in the toolkit, a play that was lost stays so until it is won."""
    after_reset: bool = True
    marks: list[tuple[int, int]] = field(default_factory=list)
    """Each level reached, with the actions up to there."""

    def level_actions(self) -> list[int]:
        return [after - before for before, after in pairwise([0, *(actions for _, actions in self.marks)])]


def count(plays: list[Play], move: Move, effect: Effect, state: State, levels: int) -> None:
    play = plays[-1]
    if effect is Effect.RESTARTED:
        plays.append(Play())
    elif effect.counted:
        # The toolkit counts a held RESET as the move before it, whose reply it repeats.
        play.after_reset = play.after_reset if effect is Effect.HELD else move == RESET
        play.actions, play.resets = play.actions + 1, play.resets + play.after_reset
        play.state = state if state in ("WIN", "GAME_OVER") else play.state
        if levels != play.levels:
            play.levels = levels
            play.marks.append((levels, play.actions))


@dataclass(frozen=True)
class Played:
    guid: str
    plays: Sequence[Play]
    baselines: Sequence[int]
    tags: Sequence[str]

    @property
    def best(self) -> Play:
        return max(self.plays, key=lambda play: play.levels)


def scorecard(games: Mapping[str, Played]) -> Json:
    listed = [_environment(name, game) for name, game in games.items()]
    tags = dict.fromkeys(tag for game in games.values() if game.baselines for tag in game.tags)
    return {
        "score": sum(entry["score"] for entry in listed) / len(listed) if listed else 0.0,
        "environments": listed,
        "tags_scores": [_tag(tag, [g for g in games.values() if tag in g.tags and g.baselines]) for tag in tags],
        "total_environments_completed": sum(entry["completed"] for entry in listed),
        "total_environments": len(listed),
        "total_levels_completed": sum(entry["levels_completed"] for entry in listed),
        "total_levels": sum(entry["level_count"] for entry in listed),
        "total_actions": sum(entry["actions"] for entry in listed),
    }


def game_card(games: Mapping[str, Played], name: str) -> Json:
    cards = {}
    if game := games.get(name):
        cards[name] = {
            "game_id": name,
            "total_plays": len(game.plays),
            "guids": [game.guid] * len(game.plays),
            "levels_completed": [play.levels for play in game.plays],
            "states": [play.state for play in game.plays],
            "actions": [play.actions for play in game.plays],
            "actions_by_level": [play.marks for play in game.plays],
            "resets": [play.resets for play in game.plays],
            "total_actions": sum(play.actions for play in game.plays),
        }
    return {
        "won": sum(any(play.state == "WIN" for play in game.plays) for game in games.values()),
        "played": len(games),
        "total_actions": sum(play.actions for game in games.values() for play in game.plays),
        "levels_completed": sum(game.best.levels for game in games.values()),
        "cards": cards,
    }


def _environment(name: str, game: Played) -> Json:
    runs = [_run(game, play) for play in game.plays]
    return {
        "id": name,
        "runs": runs,
        "score": max(run["score"] for run in runs),
        "actions": sum(play.actions for play in game.plays),
        "levels_completed": game.best.levels,
        "completed": any(run["completed"] for run in runs),
        "level_count": max(len(run["level_scores"]) for run in runs),
        "resets": sum(play.resets for play in game.plays),
    }


def _run(game: Played, play: Play) -> Json:
    done = play.level_actions()
    levels = len(game.baselines) or len(done) + (play.state != "WIN")
    return {
        "guid": game.guid,
        "score": float(play_score(done, game.baselines)),
        "levels_completed": play.levels,
        "actions": play.actions,
        "resets": play.resets,
        "state": play.state,
        "completed": play.state == "WIN",
        "level_scores": [*_level_scores(game, play), *[0.0] * levels][:levels],
        "level_actions": [*done, play.actions - sum(done), *[0] * levels][:levels],
        "level_baseline_actions": list(game.baselines) or [-1] * levels,
    }


def _level_scores(game: Played, play: Play) -> list[float]:
    pairs = zip(play.level_actions(), game.baselines, strict=False)
    return [min(float(LEVEL_CAP), (baseline / actions) ** 2 * 100) if actions else 0.0 for actions, baseline in pairs]


def _tag(tag: str, games: Sequence[Played]) -> Json:
    scores = [pair for game in games for pair in enumerate(_level_scores(game, game.best), 1)]
    earned = min(sum(weight * score for weight, score in scores), sum(100 * weight for weight, s in scores if s))
    return {
        "id": tag,
        "score": earned / sum(sum(range(len(game.baselines) + 1)) for game in games),
        "levels_completed": len(scores),
        "actions": sum(game.best.actions for game in games),
        "number_of_levels": sum(len(game.baselines) for game in games),
        "number_of_environments": len(games),
    }
