"""How much a player or a recording may ask of us, and the error for what they get wrong."""

MAX_MESSAGE_BYTES = 2**26
MAX_DEMO_BYTES = 2**29
MAX_DEMO_ROWS = 10**6
MAX_PIXELS = 2048 * 2048  # of one picture
MAX_AGENT_VALUES = 2**24  # in all of one agent's sensors
MAX_ACTION_ENTRIES = 2**16  # continuous actions and the sizes of branches, added up
MAX_BATCH_VALUES = 2**29  # in a message or a recording, once decoded: 2 GiB of float32


class ProtocolError(ValueError):
    """Data breaks the protocol or a limit. Whoever read it says where it came from."""
