"""Makes the real server behave like `physics.advance`: a state and four commands in, the next state out."""

import os
import threading
import time
from contextlib import suppress
from functools import cache

from wellworn.arrays import Array
from wellworn.errors import WellwornError
from wellworn.tasks.soccer.client import Client
from wellworn.tasks.soccer.physics import BALL, COMMANDS, PLAYERS, read_state, write_state

# The server plays on alone after 1.25 s without commands, and quits after 21 such cycles.
HEARTBEAT, PATIENCE = 0.25, 1.2
ATTEMPTS = 3
CENTRE_Y = 17.5  # the drill's y at the middle of the server's pitch
PARKING_X = 45.0  # clear of the drill and of the goal posts


class Match:
    """This process's connection to one server. The server takes one trainer, so all envs share it.

    A thread plays empty cycles through any pause. When the server's state is not the caller's, because of
    a pause, a reset or another env, the trainer first puts everything back, which takes no cycle.
    """

    def __init__(self, host: str, port: int) -> None:
        self.host, self.port = host, port
        self._lock = threading.Lock()
        self._users = 0
        self._client: Client | None = None
        self._shown = b""  # the positions that the server holds, if a caller knows them

    def join(self) -> None:
        with self._lock:
            self._connected()
            self._users += 1

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._disconnect()

    def advance(self, bodies: Array) -> None:
        """Play the commands in these `physics.BODY` records, and write the result to them."""
        with self._lock:
            for _ in range(ATTEMPTS):
                played = False
                try:
                    played = self._play(bodies)
                finally:
                    # After a late or interrupted cycle, only a new connection is surely in step.
                    if not played:
                        self._disconnect()
                if played:
                    return
        raise WellwornError(
            f"The soccer server at {self.host}:{self.port} waited over {PATIENCE:g} s for commands "
            f"{ATTEMPTS} times in a row. Run it on this machine, with less load."
        )

    def _play(self, bodies: Array) -> bool:
        """False if the server may have played on before the commands arrived."""
        client = self._connected()
        if self._shown != bodies["position"].tobytes():
            _place(client, bodies)
        cycle, asked_at = client.cycle, client.asked_at
        client.play([(COMMANDS[p["command"]], p["amount"], p["direction"]) for p in bodies[:PLAYERS]])
        if client.cycle != cycle + 1 or client.asked_at - asked_at > PATIENCE:
            return False
        write_state(bodies, client.ball_state, client.player_states)
        bodies["position"] += CENTRE_Y * 1j
        self._shown = bodies["position"].tobytes()
        return True

    def _connected(self) -> Client:
        if self._client is not None and time.monotonic() - self._client.asked_at > PATIENCE:
            self._disconnect()
        if self._client is None:
            self._client = Client(self.host, self.port)
            threading.Thread(target=self._keep_alive, args=(self._client,), daemon=True).start()
        return self._client

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client, self._shown = None, b""

    def _keep_alive(self, client: Client) -> None:
        while self._client is client:
            time.sleep(HEARTBEAT)
            with self._lock:
                silence = time.monotonic() - client.asked_at
                if self._client is client and silence > HEARTBEAT:
                    self._shown = b""
                    # A lost server is reported by the next `advance`, which tries to connect again.
                    with suppress(WellwornError):
                        if silence <= PATIENCE:
                            client.play()
                            continue
                    self._disconnect()


def _place(client: Client, bodies: Array) -> None:
    ball, players = read_state(bodies)
    # Parked first, so that nobody is put down on a body that has yet to move.
    for body in (BALL, *range(PLAYERS)):
        client.move(body, PARKING_X, 2.0 * body, 0.0, 0.0)
    for body, (x, y, *motion) in enumerate([*players[:, :5], ball]):
        client.move(body, x, y - CENTRE_Y, *motion)
    client.refresh_players()


def match_at(host: str, port: int) -> Match:
    # A forked child must not use its parent's sockets.
    return _match_of_process(host, port, os.getpid())


@cache
def _match_of_process(host: str, port: int, process: int) -> Match:
    return Match(host, port)
