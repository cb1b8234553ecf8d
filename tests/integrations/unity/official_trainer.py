"""Drives a player with mlagents-envs, and prints what it saw. Run it only under `unshare -n`."""

import fcntl
import json
import socket
import struct
import sys

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import (
    EngineConfig,
    EngineConfigurationChannel,
)
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

WALKER = "Walker?team=0"


def transcript(executable, arguments, seed, steps):
    engine, parameters = EngineConfigurationChannel(), EnvironmentParametersChannel()
    statistics = StatsSideChannel()
    engine.set_configuration(EngineConfig(80, 80, 1, 20.0, -1, 60))
    parameters.set_float_parameter("step_cost", 0.25)
    parameters.set_uniform_sampler_parameters("mass", 1, 2, seed + 1)
    parameters.set_gaussian_sampler_parameters("wind", 0, 0.5, seed + 2)
    parameters.set_multirangeuniform_sampler_parameters("size", [(1, 2), (4, 8)], seed + 3)
    channels = [engine, parameters, statistics]
    env = UnityEnvironment(executable, seed=seed, additional_args=arguments, side_channels=channels)
    # It stops its server with no grace, so on a busy machine its farewell would not always arrive.
    server = env._communicator.server
    server.stop = lambda _, stop=server.stop: stop(30)
    try:
        env.reset()
        while WALKER not in env.behavior_specs:
            env.step()
        env.reset()
        turns = [turn(env, step) for step in range(steps + 1)]
    finally:
        env.close()
    return {"turns": turns, "ticks": statistics.get_and_reset_stats()["Ticks"][-1][0]}


def turn(env, step):
    asking, ended = env.get_steps(WALKER)
    legal = [~mask for mask in asking.action_mask or []]
    if len(asking):
        picks = asking.agent_id + step // 2
        discrete = [
            [np.flatnonzero(x[row])[pick % x[row].sum()] for x in legal]
            for row, pick in enumerate(picks)
        ]
        size = env.behavior_specs[WALKER].action_spec.continuous_size
        continuous = np.repeat(picks[:, None] % 5 / 4, size, 1)
        env.set_actions(WALKER, ActionTuple(continuous, np.array(discrete)))
    env.step()
    arrays = [ended.agent_id, *ended.obs, ended.reward, ended.interrupted]
    return [x.tolist() for x in [*arrays, asking.agent_id, *asking.obs, asking.reward, *legal]]


def layout(message):
    """By field number: its type, whether it repeats, and the layout of what is inside."""
    return {
        x.number: [x.type, x.label == x.LABEL_REPEATED, x.message_type and layout(x.message_type)]
        for x in message.fields
    }


fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # brings loopback up
games = [transcript(**game) for game in json.loads(sys.argv[1])]
layouts = [layout(x.DESCRIPTOR) for x in (UnityMessageProto, DemonstrationMetaProto)]
print(json.dumps({"games": games, "layouts": layouts}))
