import errno
import socket
import time

import gymnasium as gym
import pytest
from soccer.recorded import transcript
from soccer.servers import Playback, Silent, StandIn, assert_plays_like_the_simulator

from wellworn import Library, WellwornError, learn
from wellworn.tasks.soccer import client, simulate


def drill_on(server, task=3):
    return gym.make("wellworn/SoccerDrill-v0", task=task, backend="server", port=server.port)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 0.3)


def test_the_client_sends_the_recorded_datagrams_and_reads_the_answers():
    script = transcript()
    script = script[: [line["data"] for line in script].index("(look)\0")]
    with Playback(script) as server:
        ours = client.Client("127.0.0.1", server.port)
        ours.move(4, -16.3, -16.5, 0, 0)
        for body, (x, y, degrees) in enumerate(
            [(-17, -16.5, 0), (16.5, -16.5, 180), (-1.5, 15, 0), (1.5, 15, 180)]
        ):
            ours.move(body, x, y, 0, 0, degrees)
        ours.refresh_players()
        ours.play()
        running = [("dash", 100, 0)] * 2
        for commands in ([("kick", 40, 45), ("turn", -30, 0)], [("turn", 45, 0), ("dash", 80, 90)]):
            ball, players = simulate(ours.ball_state, ours.player_states, commands + running)
            ours.play(commands + running)
            assert ours.ball_state == pytest.approx(ball, abs=3e-4)
            assert ours.player_states[:, :2] == pytest.approx(players[:, :2], abs=3e-4)
        ours.close()
    assert ours.cycle == 4
    assert server.heard == [(line["client"], line["data"]) for line in script if line["dir"] == "send"]


def test_the_client_gives_no_address_once_connected_as_macos_demands(monkeypatch):
    class Strict(socket.socket):
        joined = False

        def connect(self, address):
            super().connect(address)
            self.joined = True

        def sendto(self, *arguments):
            if self.joined:
                raise OSError(errno.EISCONN, "Socket is already connected")
            return super().sendto(*arguments)

    monkeypatch.setattr(socket, "socket", Strict)
    with StandIn() as server, drill_on(server) as env:
        assert_plays_like_the_simulator(env, 0)


def test_the_drill_is_the_same_on_a_server():
    with StandIn() as server, drill_on(server) as env:
        for seed in range(3):
            assert_plays_like_the_simulator(env, seed)
        assert env.unwrapped.total_cycles <= server.cycle


def test_a_library_from_the_simulator_serves_a_learner_on_a_server():
    library = Library()
    library.add(learn(gym.make("wellworn/SoccerDrill-v0", task=3), episodes=1000, seed=0))
    with StandIn() as server, drill_on(server) as env:
        run = learn(env, library=library, method="last", episodes=20, seed=0)
        assert server.cycle >= env.unwrapped.total_cycles > 500
    assert run.episodes["return"].mean() > 0.3  # from scratch it is about 0.09


def test_a_pause_in_an_episode_changes_nothing_and_keeps_the_server():
    with StandIn() as server, drill_on(server) as env:
        assert_plays_like_the_simulator(env, 0, lambda: time.sleep(2.8))
        assert server.thread.is_alive()


def test_a_stalled_process_joins_again_and_goes_on():
    with StandIn() as server, drill_on(server) as env:

        def stall():
            with env.unwrapped._match._lock:  # stops the heartbeat too
                time.sleep(1.5)

        assert_plays_like_the_simulator(env, 0, stall)


def test_envs_take_turns_on_one_server_and_a_later_one_joins_again():
    with StandIn() as server:
        with drill_on(server) as env, drill_on(server, task=0) as other:
            assert_plays_like_the_simulator(env, 0, lambda: assert_plays_like_the_simulator(other, 1))
        with pytest.raises(WellwornError, match="closed"):
            env.step(0)
        with drill_on(server) as later:
            assert_plays_like_the_simulator(later, 2)


def test_a_missing_server_is_named_with_the_command_that_starts_one(impatient):
    with Silent() as server, pytest.raises(WellwornError, match=r"does not answer.*rcssserver server::"):
        drill_on(server)


def test_a_server_that_dies_is_an_error(impatient):
    with StandIn() as server, drill_on(server) as env:
        env.reset(seed=0)
        env.step(2)
        server.running = False
        server.thread.join()
        with pytest.raises(WellwornError, match="does not answer"):
            env.step(2)


def test_a_missing_option_is_named():
    options = "(server_param (synch_mode 1)(coach 1)(coach_w_referee 0)(fullstate_l 0))"
    with StandIn(options) as server, pytest.raises(WellwornError, match="lacks fullstate_l=true"):
        drill_on(server)


def test_a_refusal_is_passed_on():
    script = transcript()[:3]
    script.append({"client": "trainer", "dir": "recv", "data": "(error illegal_mode)\0"})
    with Playback(script) as server, pytest.raises(WellwornError, match="illegal_mode"):
        drill_on(server)
