"""A trainer and four players on rcssserver, over UDP. Positions are in the server's own frame."""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

from wellworn.errors import WellwornError
from wellworn.tasks.soccer.messages import SHIRTS, parse, read_fullstate, write, write_command

TIMEOUT = 3.0  # seconds without an answer before the server counts as gone
TEAMS = {"l": "Att", "r": "Def"}
BODIES = (*(f"(player {TEAMS[side]} {shirt})" for side, shirt in SHIRTS), "(ball)")
NEEDED_OPTIONS = {"synch_mode": "true", "coach": "true", "fullstate_l": "true", "coach_w_referee": "false"}
# Without clients the server plays on at full speed, and its logs would fill the disk.
OPTIONS = NEEDED_OPTIONS | {"text_logging": "false", "game_logging": "false"}
START = "rcssserver " + " ".join(f"server::{name}={value}" for name, value in OPTIONS.items())

Command = tuple[str, float, float]


class Refusal(WellwornError):
    """The server answered with `(error ...)`."""


class Channel:
    """The socket of one player or of the trainer."""

    def __init__(self, host: str, port: int) -> None:
        self.name = f"soccer server at {host}:{port}"
        try:
            self.address = (socket.gethostbyname(host), port)
        except (OSError, UnicodeError) as error:
            raise WellwornError(
                f"host={host!r} is not usable ({error}): give the server's address."
            ) from error
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._connected = False
        self.socket.bind(("127.0.0.1" if ip_address(self.address[0]).is_loopback else "", 0))

    def introduce(self, message: str, answer: str) -> str:
        """Send a first message. The answer comes from a new port, which takes all later ones."""
        self.send(message)
        reply, self.address = self._receive(answer)
        self.socket.connect(self.address)
        self._connected = True
        return reply

    def send(self, message: str) -> None:
        data = message.encode() + b"\0"
        try:
            if self._connected:  # macOS then refuses an address
                self.socket.send(data)
            else:
                self.socket.sendto(data, self.address)
        except OSError as error:
            raise self._gone(error) from error

    def wait_for(self, start: str) -> str:
        """The next message that begins with `start`. Those before it are dropped."""
        return self._receive(start)[0]

    def ask(self, message: str) -> None:
        self.send(message)
        self.wait_for("(ok ")

    def close(self, last_message: str) -> None:
        with self.socket, suppress(OSError):  # raised if it never joined, or the server is gone
            self.socket.send(last_message.encode() + b"\0")

    def _receive(self, start: str) -> tuple[str, tuple[str, int]]:
        deadline = time.monotonic() + TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            try:
                self.socket.settimeout(left)
                data, sender = self.socket.recvfrom(8192)
            except TimeoutError:
                break
            except OSError as error:
                raise self._gone(error) from error
            message = data.decode("latin-1").rstrip("\0")
            if message.startswith(start):
                return message, sender
            if message.startswith("(error "):
                raise Refusal(
                    f"The {self.name} answered {message[:80]!r}. It serves one process at a time. "
                    f"Close any other that uses it, or start a fresh server with: {START}"
                )
        raise self._gone(f"no {start.strip('( )')!r} message in {TIMEOUT:g} s")

    def _gone(self, cause: object) -> WellwornError:
        return WellwornError(f"The {self.name} does not answer ({cause}). Start it with: {START}")


class Client:
    """Between calls, the server waits for this client's commands for the cycle numbered `cycle`."""

    def __init__(self, host: str, port: int) -> None:
        self.trainer = Channel(host, port + 1)
        self.players = [Channel(host, port) for _ in SHIRTS]
        try:
            self._join()
        except BaseException:
            self.close()
            raise

    def move(self, body: int, x: float, y: float, vx: float, vy: float, degrees: float = 0.0) -> None:
        """Put a player (0 to 3) or the ball (4) somewhere. Moving a player resolves all overlaps at once."""
        self.trainer.ask(write(f"move {BODIES[body]}", x, y, degrees, vx, vy))

    def refresh_players(self) -> None:
        self.trainer.ask("(recover)")

    def play(self, commands: Sequence[Command] = (("", 0.0, 0.0),) * 4) -> None:
        """Play one cycle, which updates `cycle`, `ball_state` and `player_states`."""
        for player, command in zip(self.players, commands, strict=True):
            player.send(write_command(*command) + "(done)")
        self._finish_cycle()

    def close(self) -> None:
        # A trainer cannot say goodbye: the server drops it when a message to it bounces.
        self.trainer.close("(done)")
        for player in self.players:
            player.close("(bye)")

    def _join(self) -> None:
        self._join_as_trainer()
        self.trainer.send("(eye on)")
        self._check_options(self.trainer.wait_for("(server_param "))
        self.trainer.wait_for("(ok eye on)")
        used_before = not self.trainer.wait_for("(see_global ").startswith("(see_global 0 ")
        self.trainer.wait_for("(think)")
        if used_before:
            # Shirts are never handed out twice, and can be taken back only while play is stopped.
            self.trainer.ask("(change_mode before_kick_off)")
        for player, (side, shirt) in zip(self.players, SHIRTS, strict=True):
            if used_before:
                player.introduce(f"(reconnect {TEAMS[side]} {shirt})", "(reconnect ")
            elif parse(player.introduce(f"(init {TEAMS[side]} (version 18))", "(init "))[1:3] != [
                side,
                shirt,
            ]:
                raise WellwornError(f"The {player.name} has other players. Start a fresh one with: {START}")
        self.trainer.ask("(change_mode play_on)")
        self._finish_cycle()

    def _join_as_trainer(self) -> None:
        # The server can take one missed cycle to notice that the last trainer has left.
        deadline = time.monotonic() + TIMEOUT
        while True:
            try:
                self.trainer.introduce("(init (version 18))", "(init ok)")
                return
            except Refusal:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _check_options(self, message: str) -> None:
        options = parse(message)
        for name, value in NEEDED_OPTIONS.items():
            if [name, "1" if value == "true" else "0"] not in options:
                raise WellwornError(f"The {self.trainer.name} lacks {name}={value}. Start it with: {START}")

    def _finish_cycle(self) -> None:
        self.asked_at = time.monotonic()  # the server starts to wait for the next commands after this
        self.trainer.send("(done)")
        state = self.players[0].wait_for("(fullstate ")
        for channel in (*self.players, self.trainer):
            channel.wait_for("(think)")
        self.cycle, self.ball_state, self.player_states = read_fullstate(state)
