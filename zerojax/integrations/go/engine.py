"""`gtp`: an agent as a Go engine. Each command is a method, named as the protocol names it."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy

import numpy as np

import zerojax
from zerojax.errors import InputError
from zerojax.evaluation.timed_search import SearchReport, TimedSearch, log_report
from zerojax.integrations.go import analysis, handicap, notation, protocol, records, writing
from zerojax.integrations.go.board import Board, IllegalMoveError
from zerojax.integrations.go.clock import Clock
from zerojax.integrations.go.protocol import CommandError, Handler
from zerojax.integrations.go.records import Move, SetUp
from zerojax.runtime.machine import use_compile_cache
from zerojax.runtime.runs.saved_agents import AgentSource, load_agent
from zerojax.runtime.trained_agent import TrainedAgent

_COMMANDS = """
    protocol_version name version known_command list_commands quit boardsize clear_board komi
    play genmove reg_genmove undo showboard final_score final_status_list loadsgf printsgf
    fixed_handicap place_free_handicap set_free_handicap time_settings time_left
    lz-analyze lz-genmove_analyze
"""


def gtp(agent: AgentSource, *, simulations: int | None = None, verbose: bool = False) -> None:
    """Speaks GTP on standard input and output, until `quit` or the end of the input.

    Args:
        agent: one for Go, in any form that `load_agent` takes.
        simulations: for each move. By default the agent's `play.simulations`; 0 is the network
            alone.
        verbose: logs each move's visits, choice, time and memory.
    """
    use_compile_cache()
    lines = protocol.Lines(sys.stdin.fileno())
    engine = Engine(load_agent(agent), simulations, verbose, lines.wait)
    with suppress(BrokenPipeError):  # the controller has gone
        for line in lines:
            for piece in protocol.respond(engine.handlers, line):
                print(piece, end="", flush=True)
            if engine.finished:
                return


class Engine:
    """`wait(seconds)` says whether a new command, which ends an analysis, comes in that time."""

    def __init__(
        self,
        trained: TrainedAgent,
        simulations: int | None,
        verbose: bool,
        wait: Callable[[float | None], bool],
    ) -> None:
        self._env = env = notation.go_of(trained.agent.env)
        self._verbose, self._wait, self.finished = verbose, wait, False
        self.handlers: dict[str, Handler] = {
            name: getattr(self, name.replace("-", "_")) for name in _COMMANDS.split()
        }
        self._komi = env.komi  # the controller's, for a record that has none
        self._board, self._new_clock = Board(env.size, env.komi), Clock()
        self.clear_board()
        # In the background, since a GUI waits only seconds for the engine's name.
        self._compiled = ThreadPoolExecutor(1).submit(
            self._compile, TimedSearch(trained, simulations)
        )

    def _compile(self, searcher: TimedSearch) -> TimedSearch:
        board = Board(self._env.size, self._env.komi)
        board.add(Move(0, 0))
        searcher.warm_up(board.state_for(self._env, 1))
        return searcher

    @property
    def _searcher(self) -> TimedSearch:
        return self._compiled.result()

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "zerojax"

    def version(self) -> str:
        """Lizzie reads the first word as Leela Zero's version, and objects to one below 0.15."""
        return f"0.17 (zerojax {zerojax.__version__})"

    def known_command(self, name: str) -> str:
        return "true" if name.lower() in self.handlers else "false"

    def list_commands(self) -> str:
        return "\n".join(self.handlers)

    def quit(self) -> None:
        self.finished = True

    def boardsize(self, size: str) -> None:
        if protocol.integer(size) != self._env.size:
            raise CommandError("unacceptable size")
        self.clear_board()

    def clear_board(self) -> None:
        self._board = Board(self._env.size, self._board.komi)
        self._clocks = [copy(self._new_clock) for _ in notation.COLOURS]

    def komi(self, points: str) -> None:
        self._komi = self._board.komi = protocol.number(points)
        notation.warn_of_komi(self._env, self._komi)

    def play(self, colour: str, vertex: str) -> None:
        player = protocol.colour(colour)
        if vertex.lower() == "resign":  # some controllers pass it on
            return
        try:
            self._board.add(Move(player, protocol.vertex(self._env.size, vertex)))
        except IllegalMoveError as error:
            raise CommandError("illegal move") from error

    def genmove(self, colour: str) -> str:
        *_, thought = self._move(analysis.plain(self._board, protocol.colour(colour)))
        return self._board.name(thought.action)

    def reg_genmove(self, colour: str) -> str:
        state = self._board.state_for(self._env, protocol.colour(colour))
        return self._board.name(self._searcher.choose(state).action)

    def undo(self) -> None:
        if not self._board.events or isinstance(self._board.events[-1], SetUp):
            raise CommandError("cannot undo")
        self._board.undo()

    def showboard(self) -> str:
        return "\n" + self._env.render(self._board.states[-1])

    def final_score(self) -> str:
        return notation.result(self._board.area_score - self._board.komi)

    def final_status_list(self, status: str) -> str:
        """Under our rules, every stone that stands is alive."""
        if status.lower() not in ("alive", "dead", "seki"):
            raise CommandError("syntax error: a status is alive, dead or seki")
        alive = np.flatnonzero(self._board.stones.any(0)).tolist()
        return " ".join(map(self._board.name, alive)) if status.lower() == "alive" else ""

    def loadsgf(self, file: str, *more: str) -> None:
        words = [file, *more]
        before = max(1, protocol.integer(words.pop())) if more and more[-1].isdigit() else 0
        try:
            record = records.read_records(" ".join(words))[0]
            if record.size != self._env.size:
                raise CommandError(f"unacceptable size {record.size}; I play {self._env.size}")
            self._board = Board.replay(record, self._komi, repeats=False, before=before)
        except InputError as error:
            raise CommandError(f"cannot load file: {error}") from error
        notation.warn_of_komi(self._env, self._board.komi)

    def printsgf(self, *file: str) -> str | None:
        board = self._board
        player = "BW"[board.states[-1].player]
        data = records.new_record(self._env.size, board.komi, board.events, PL=player)
        if file in ((), ("-",)):
            return data.decode().strip()
        writing.write_records(" ".join(file), data)
        return None

    def fixed_handicap(self, stones: str) -> str:
        count = self._handicap_count(protocol.integer(stones), handicap.most_fixed(self._env.size))
        return self._place_handicap(handicap.fixed(self._env.size, count))

    def place_free_handicap(self, stones: str) -> str:
        """The fixed points first, and then the agent's first thoughts."""
        count = self._handicap_count(protocol.integer(stones), self._env.pass_action - 1)
        size = self._env.size
        actions, board = handicap.fixed(size, min(count, handicap.most_fixed(size))), Board(size, 0)
        for action in actions:
            board.add(Move(0, action))
        points = np.arange(self._env.num_actions) != self._env.pass_action
        while len(actions) < count:
            (thought,) = self._searcher.think(
                board.state_for(self._env, 0), seconds=0, allowed=points
            )
            actions.append(thought.action)
            board.add(Move(0, thought.action))
        return self._place_handicap(actions)

    def set_free_handicap(self, *vertices: str) -> None:
        actions = [protocol.vertex(self._env.size, x, "bad vertex list") for x in vertices]
        self._handicap_count(len(actions), self._env.pass_action - 1, "bad vertex list")
        if len(set(actions) - {self._env.pass_action}) < len(actions):
            raise CommandError("bad vertex list")
        self._place_handicap(actions)

    def time_settings(self, main: str, period: str, moves: str) -> None:
        seconds = [protocol.number(text) for text in (main, period)]
        if min(seconds) < 0:
            raise CommandError("syntax error: a time is not negative")
        self._new_clock = Clock.start(seconds[0], seconds[1], protocol.integer(moves))
        self._clocks = [copy(self._new_clock) for _ in notation.COLOURS]
        self._compiled.result()  # before the clock runs

    def time_left(self, colour: str, seconds: str, moves: str) -> None:
        clock = self._clocks[protocol.colour(colour)]
        clock.left, clock.moves_due = protocol.number(seconds), protocol.integer(moves)

    def lz_analyze(self, *arguments: str) -> Iterator[str]:
        return self._analyse(analysis.request(self._board, arguments))

    def lz_genmove_analyze(self, *arguments: str) -> Iterator[str]:
        return self._move_aloud(analysis.request(self._board, arguments))

    def _analyse(self, request: analysis.Request) -> Iterator[str]:
        state, due = self._board.state_for(self._env, request.player), request.every
        # Short steps, whatever the interval, so that a new command is soon seen.
        every = min(request.every, 0.05)
        fill = self._searcher.capacity
        for thought in self._searcher.think(
            state, every=every, simulations=fill, allowed=request.allowed
        ):
            if self._wait(0):
                break
            if thought.seconds >= due:
                due = thought.seconds + request.every
                yield analysis.info(self._board, thought, request.least_moves)
        yield analysis.info(self._board, thought, request.least_moves)
        self._wait(None)

    def _move_aloud(self, request: analysis.Request) -> Iterator[str]:
        for thought in self._move(request):
            yield analysis.info(self._board, thought, request.least_moves)
        yield f"play {self._board.name(thought.action)}"

    def _move(self, request: analysis.Request) -> Iterator[SearchReport]:
        """Searches within the clock, and then plays."""
        began, clock = time.monotonic(), self._clocks[request.player]
        state = self._board.state_for(self._env, request.player)
        # Games are played until dead stones are captured, which takes most of the empty points.
        seconds = clock.allowance(moves_to_go=8 + 0.6 * np.sum(~self._board.stones.any(0)))
        for thought in self._searcher.think(
            state, seconds=seconds, every=request.every, allowed=request.allowed
        ):
            yield thought
        self._board.add(Move(request.player, thought.action))
        clock.spend(time.monotonic() - began)
        if self._verbose:
            log_report(self._env, state, thought)

    def _handicap_count(
        self, count: int, most: int, error: str = "invalid number of stones"
    ) -> int:
        if self._board.stones.any():
            raise CommandError("board not empty")
        if not 2 <= count <= most:
            raise CommandError(error)
        return count

    def _place_handicap(self, actions: list[int]) -> str:
        size = self._env.size
        marks = np.zeros((3, size * size), bool)
        marks[0, actions] = True
        self._board = Board(size, self._board.komi)
        self._board.add(SetUp(marks.reshape(3, size, size), player=1))
        return " ".join(map(self._board.name, actions))
