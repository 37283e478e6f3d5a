"""Who is running a command, as the audit trail names them."""

import getpass
import os
import socket


def actor() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"
