"""The errors that end the launcher with a message and no traceback."""


class LaunchError(Exception):
    exit_code = 1


class InputError(LaunchError):
    """The request cannot be met as it stands."""

    exit_code = 2


class GcloudError(LaunchError):
    """A call of gcloud failed, or the command that it ran on the workers did."""

    @property
    def gist(self) -> str:
        return str(self).splitlines()[-1]


class UnavailableError(GcloudError):
    """No TPU is ready, but waiting may bring one."""


class LoginError(GcloudError):
    """gcloud's login has ended, and only the user can renew it."""
